"""Writing `results.json`, `standings.csv` and `report.html` from a folder's records."""

import csv
import io
import json
from pathlib import Path
from typing import Any

import jinja2

from ludi_arena.output import text
from ludi_arena.output.results import RESULTS_FORMAT, summarise
from ludi_arena.plan import load_plan
from ludi_arena.stats.scoreboard import GAMES_FILE, Scoreboard
from ludi_envs.errors import LudiError
from ludi_envs.io.storage import atomic_write


def write_reports(folder: Path) -> dict[str, Any]:
    board = Scoreboard(load_plan(folder))
    board.read(folder)
    if not board.winners.any():
        raise LudiError(f"{folder / GAMES_FILE} holds no game: play them with --resume")
    results = summarise(board)
    contents = {
        "results.json": json.dumps(results, indent=2) + "\n",
        "standings.csv": _standings_csv(results["standings"]),
        "report.html": _page(results),
    }
    for name, content in contents.items():
        with atomic_write(folder / name) as file:
            file.write(content.encode(errors="backslashreplace"))
    return results


def _standings_csv(standings: list[dict[str, Any]]) -> str:
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    writer.writerow([*standings[0], "format"])
    writer.writerows([*map(_cell, row.values()), RESULTS_FORMAT] for row in standings)
    return sheet.getvalue()


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _page(results: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ludi_arena.output", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    scores = {}
    for row in results["pairings"]:
        mirrored = {"score": 1 - row["score"], "low": 1 - row["high"], "high": 1 - row["low"]}
        scores[row["name"], row["opponent"]] = row
        scores[row["opponent"], row["name"]] = row | mirrored
    template = environment.get_template("report.html.jinja")
    return template.render(results=results, scores=scores, say=text, **results)
