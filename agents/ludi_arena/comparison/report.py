"""A comparison's results: as plain data, in words, and as its three files."""

import json
import math
import shlex
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ludi_arena.comparison.measures import MEASURES, Samples, real_differences
from ludi_arena.comparison.request import Combination, Request
from ludi_arena.output.pages import csv_text, render_page, write_files
from ludi_envs.configs import as_typed, set_flags
from ludi_envs.wording import count, joined, percentage

COMPARISON_FORMAT = 1
PAGE_FILE = "comparison.html"

Results = dict[str, Any]


def summarise(
    request: Request, rule_sets: Sequence[Combination], samples: list[Samples]
) -> Results:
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
        "command": _command(request, rule_sets),
    }


def write_reports(results: Results, request: Request, folder: Path) -> None:
    page = render_page(
        "comparison.html.jinja",
        results=results,
        measures=MEASURES,
        play_commands=[_play_command(request, rule_set) for rule_set in request.rule_sets()],
        axis_of=_axis,
        headline=headline,
        shared_rules=shared_rules,
        finding=finding,
        warnings=warnings,
        spell=spell,
    )
    contents = {
        "comparison.json": json.dumps(results, indent=2) + "\n",
        PAGE_FILE: page,
        "comparison.csv": csv_text(_sheet(results["rows"])),
    }
    write_files(folder, contents)


def headline(results: Results) -> str:
    return (
        f"{results['game']}, {count(len(results['rows']), 'rule set')}: {results['agent']} plays "
        f"{count(results['games'], 'game')} of each against itself, and as many against "
        f"heuristic. Seed {results['seed']}."
    )


def shared_rules(results: Results) -> str:
    first, *others = (row["rules"] for row in results["rows"])
    shared = (
        f"{key}={as_typed(value)}"
        for key, value in first.items()
        if value is not None and all(rules[key] == value for rules in others)
    )
    return f"Every rule set has {', '.join(shared)}."


def spell(figure: dict[str, Any], is_rate: bool = True) -> tuple[str, str]:
    """A figure's value, and its interval or the reason that it has none."""
    if figure["value"] is None:
        return "-", "no cases"
    write = percentage if is_rate else "{:.1f}".format
    value, low, high = (write(figure[key]) for key in ("value", "low", "high"))
    interval = "exact" if figure["exact"] else f"{low} to {high}"
    return f"{value}%" if is_rate else value, interval


def finding(results: Results, measure: str) -> str:
    """Which differences in one measure are real. Rule sets are numbered from 1."""
    lower: dict[int, list[str]] = {}
    for pair in results["differences"]:
        if pair["measure"] == measure:
            lower.setdefault(pair["higher"] + 1, []).append(str(pair["lower"] + 1))
    if not lower:
        return "No difference is beyond chance."
    claims = (f"{higher} is above {joined(others)}" for higher, others in lower.items())
    return f"Real differences: rule set {'; '.join(claims)}."


def warnings(results: Results) -> list[str]:
    return [
        f"With {row['name']}, {forfeit['name']} forfeited {count(forfeit['games'], 'game')}, "
        f"which count only towards skill. The first: {forfeit['first_reason']}"
        for row in results["rows"]
        for forfeit in row["forfeits"]
    ]


def _axis(rows: list[Results], key: str) -> tuple[list[float], float, list[str]]:
    """Each plot's centre, their reach to either side, and the labels: round even, or from zero."""
    measure = MEASURES[key]
    origins = [1 / row["rules"]["players"] if measure.has_even_share else 0 for row in rows]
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
        return origins, limit, [f"even − {label}", "even", f"even + {label}"]
    return [limit / 2] * len(rows), limit / 2, ["0", label]


def _row(rule_set: Combination, samples: Samples) -> Results:
    return {
        "name": rule_set.name,
        "varied": {key: choice.label for key, choice in rule_set.choices.items()},
        "rules": json.loads(json.dumps(rule_set.game.options)),
        "folder": rule_set.folder,
        **{key: sample.figure() for key, sample in samples.measures.items()},
        "seat_shares": [sample.figure() for sample in samples.seats],
        "forfeits": list(samples.forfeits.values()),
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


def _command(request: Request, rule_sets: Sequence[Combination]) -> str:
    words = ["ludi", "compare", request.game]
    for key, choices in request.vary.items():
        words += ["--vary", f"{key}={','.join(as_typed(choice.value) for choice in choices)}"]
    words += set_flags(request.options)
    largest = max((rule_set.game for rule_set in rule_sets), key=lambda game: game.players)
    agent = request.pinned(request.agent, largest)
    words += ["--agent", agent, "--games", str(request.games), "--seed", str(request.seed)]
    return shlex.join([*words, "--out", "rerun"])


def _play_command(request: Request, rule_set: Combination) -> str:
    rules = request.options | {key: choice.value for key, choice in rule_set.choices.items()}
    words = ["ludi", "play", request.game, *set_flags(rules), "--against", request.agent]
    return shlex.join(words)
