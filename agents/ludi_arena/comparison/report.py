"""A comparison's results: as plain data, in words, and as its three files."""

import json
import math
import shlex
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from ludi_arena.comparison.differences import real_differences
from ludi_arena.comparison.measures import MEASURES, Samples
from ludi_arena.comparison.request import Request, RuleSet, as_typed
from ludi_arena.output.pages import csv_text, render_page
from ludi_arena.output.text import count
from ludi_envs.io.storage import atomic_write

COMPARISON_FORMAT = 1
PAGE_FILE = "comparison.html"

Results = dict[str, Any]


class _Axis(NamedTuple):
    """A chart's scale. Each row's plot goes `reach` to either side of its centre."""

    centres: list[float]
    reach: float
    labels: list[str]


def summarise(request: Request, rule_sets: Sequence[RuleSet], samples: list[Samples]) -> Results:
    return {
        "format": COMPARISON_FORMAT,
        "ludi": version("ludi-envs"),
        "game": request.game,
        "agent": request.agent,
        "games": request.games,
        "seed": request.seed,
        "rows": [_row(*pair) for pair in zip(rule_sets, samples, strict=True)],
        "differences": [
            {"measure": key, "higher": higher, "lower": lower}
            for key in MEASURES
            for higher, lower in real_differences([each.measures[key] for each in samples])
        ],
        "command": _command(request),
    }


def write_files(results: Results, folder: Path) -> None:
    words = {"headline": headline, "finding": finding, "warnings": warnings, "spell": spell}
    page = render_page(
        "comparison.html.jinja", results=results, measures=MEASURES, axis_of=_axis, **words
    )
    contents = {
        "comparison.json": json.dumps(results, indent=2) + "\n",
        PAGE_FILE: page,
        "comparison.csv": csv_text(_sheet(results["rows"])),
    }
    for name, content in contents.items():
        with atomic_write(folder / name) as file:
            file.write(content.encode(errors="backslashreplace"))


def headline(results: Results) -> str:
    return (
        f"{results['game']}, {count(len(results['rows']), 'rule set')}: {results['agent']} plays "
        f"{count(results['games'], 'game')} of each against itself, and as many against "
        f"heuristic. Seed {results['seed']}."
    )


def spell(figure: dict[str, Any], is_rate: bool = True) -> tuple[str, str]:
    """A figure's value, and its interval or the reason that it has none."""
    if figure["value"] is None:
        return "-", "no cases"
    scale, unit = (100, "%") if is_rate else (1, "")
    value, low, high = (f"{scale * figure[key]:.1f}" for key in ("value", "low", "high"))
    return value + unit, "exact" if figure["exact"] else f"{low} to {high}"


def finding(results: Results, measure: str) -> str:
    """Which differences in one measure are real. Rule sets are numbered from 1."""
    lower: dict[int, list[str]] = {}
    for pair in results["differences"]:
        if pair["measure"] == measure:
            lower.setdefault(pair["higher"] + 1, []).append(str(pair["lower"] + 1))
    if not lower:
        return "No difference is beyond chance."
    claims = (
        f"{higher} is above {' and '.join(filter(None, [', '.join(others[:-1]), others[-1]]))}"
        for higher, others in lower.items()
    )
    return f"Real differences: rule set {'; '.join(claims)}."


def warnings(results: Results) -> list[str]:
    return [
        f"With {row['name']}, {forfeit['name']} forfeited {count(forfeit['games'], 'game')}, "
        f"which count only towards skill. The first: {forfeit['first_reason']}"
        for row in results["rows"]
        for forfeit in row["forfeits"]
    ]


def _axis(rows: list[Results], key: str) -> _Axis:
    """Around an even share, where the measure has one, and otherwise from zero."""
    measure = MEASURES[key]
    origins = [measure.has_even_share / row["rules"]["players"] for row in rows]
    distances = [
        abs(row[key][end] - origin)
        for row, origin in zip(rows, origins, strict=True)
        for end in ("low", "high")
        if row[key][end] is not None
    ]
    furthest = max([0.02, *distances])
    step = 10 ** math.floor(math.log10(furthest))
    limit = math.ceil(furthest / step) * step
    label = f"{limit:.0%}" if measure.is_rate else f"{limit:,g}"
    if measure.has_even_share:
        return _Axis(origins, limit, [f"even − {label}", "even", f"even + {label}"])
    return _Axis([limit / 2] * len(rows), limit / 2, ["0", label])


def _row(rule_set: RuleSet, samples: Samples) -> Results:
    return {
        "name": rule_set.name,
        "varied": {key: choice.label for key, choice in rule_set.choices.items()},
        "rules": json.loads(json.dumps(rule_set.game.options)),
        "folder": rule_set.folder,
        **{key: sample.figure() for key, sample in samples.measures.items()},
        "seat_shares": [sample.figure() for sample in samples.seats],
        "forfeits": [
            {"name": name, "games": games, "first_reason": samples.first_reasons[name]}
            for name, games in samples.forfeits.items()
        ],
    }


def _sheet(rows: list[Results]) -> list[dict[str, Any]]:
    seats, lines = max(len(row["seat_shares"]) for row in rows), []
    for number, row in enumerate(rows, 1):
        figures = {key: row[key] for key in MEASURES}
        padded = row["seat_shares"] + [{}] * seats
        figures |= {f"seat_{seat}_share": padded[seat] for seat in range(seats)}
        line = {"rule_set": number, **row["varied"]}
        for key, figure in figures.items():
            line[key] = figure.get("value")
            line |= {f"{key}_{part}": figure.get(part) for part in ("low", "high", "exact")}
        forfeits = sum(forfeit["games"] for forfeit in row["forfeits"])
        lines.append(line | {"forfeits": forfeits, "format": COMPARISON_FORMAT})
    return lines


def _command(request: Request) -> str:
    words = ["ludi", "compare", request.game]
    for key, choices in request.vary.items():
        words += ["--vary", f"{key}={','.join(as_typed(choice.value) for choice in choices)}"]
    for key, value in request.options.items():
        words += ["--set", f"{key}={as_typed(value)}"]
    words += ["--agent", request.agent, "--games", str(request.games), "--seed", str(request.seed)]
    return shlex.join([*words, "--out", "rerun"])
