"""Writing `results.json`, `standings.csv` and `report.html` from a folder's records."""

import json
import os
import re
from pathlib import Path
from typing import Any

from ludi_arena.output.pages import csv_text, render_page
from ludi_arena.output.results import RESULTS_FORMAT, summarise
from ludi_arena.plan import Plan, load_plan
from ludi_arena.stats.scoreboard import GAMES_FILE, Scoreboard
from ludi_envs.errors import LudiError
from ludi_envs.io.storage import atomic_write


def write_reports(folder: Path) -> dict[str, Any]:
    board = Scoreboard(load_plan(folder))
    board.read(folder)
    if not board.winners.any():
        raise LudiError(f"{folder / GAMES_FILE} holds no game: play them with --resume")
    results = summarise(board)
    standings = [row | {"format": RESULTS_FORMAT} for row in results["standings"]]
    values = {"results": results, "board": board, **results}
    contents = {
        "results.json": json.dumps(results, indent=2) + "\n",
        "standings.csv": csv_text(standings),
        "report.html": render_page("report.html.jinja", _shared_folder(board.plan), **values),
    }
    for name, content in contents.items():
        with atomic_write(folder / name) as file:
            file.write(content.encode(errors="backslashreplace"))
    return results


def _shared_folder(plan: Plan) -> str:
    """How the absolute specs all begin. What follows it tells the entrants apart."""
    specs = [entrant.agent for entrant in plan.entrants if Path(entrant.agent).is_absolute()]
    start = re.match(r"[^(]+\w[^(]*[/\\]|", os.path.commonprefix(specs))  # noqa: RUF071
    return start[0] if start else ""
