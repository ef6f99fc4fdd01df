"""Writing `results.json`, `standings.csv` and `report.html` from a folder's records."""

import hashlib
import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from ludi_agents.specs import parse_spec
from ludi_arena.config import TournamentConfig, split_name
from ludi_arena.games_file import GAMES_FILE, game_id
from ludi_arena.output.pages import csv_text, render_page, write_files
from ludi_arena.output.results import RESULTS_FORMAT, summarise
from ludi_arena.plan import Entrant, Plan, load_plan
from ludi_arena.private_paths import without_paths
from ludi_arena.stats.scoreboard import Scoreboard
from ludi_envs.configs import set_flags
from ludi_envs.errors import LudiError


def write_reports(folder: Path) -> dict[str, Any]:
    board = Scoreboard(load_plan(folder))
    board.read(folder)
    if not board.winners.any():
        raise LudiError(f"{folder / GAMES_FILE} holds no game: play them with --resume")
    results = summarise(board)
    results["command"] = command(board.plan)
    standings = [row | {"format": RESULTS_FORMAT} for row in results["standings"]]
    values = {"results": results, "board": board, "anchor": _anchor, "game_id": game_id, **results}
    contents = {
        "results.json": json.dumps(results, indent=2) + "\n",
        "standings.csv": csv_text(standings),
        "report.html": render_page("report.html.jinja", _shared_folder(board.plan), **values),
    }
    write_files(folder, contents)
    return results


def command(plan: Plan) -> str:
    """The command that plays the same tournament again, from the folder where it was started."""
    rules = plan.make_game().options
    words = ["ludi", "tournament", plan.game, *_entrant_words(plan)]
    words += set_flags({name: rules.get(name) for name in plan.chosen_rules})
    words += ["--games", str(plan.games), "--seed", str(plan.seed)]
    if plan.mode == "gauntlet":
        words.append("--gauntlet")
    if plan.sprt:
        words += ["--sprt", *map(str, plan.sprt)]
    for key in ("move_timeout", "load_timeout"):
        if getattr(plan, key) != TournamentConfig.model_fields[key].default:
            words += [f"--{key.replace('_', '-')}", str(getattr(plan, key))]
    return shlex.join([*words, "--out", "rerun"])


def _entrant_words(plan: Plan) -> list[str]:
    """The entrants as arguments, or as one mapping if the command would misread those."""
    entries = [(entrant.name, _spec(entrant, Path(plan.folder))) for entrant in plan.entrants]
    typed = [spec if name == spec else f"{name}={spec}" for name, spec in entries]
    understood = [(name or spec, spec) for name, spec in map(split_name, typed)]
    if understood == entries and not any(word.startswith("-") for word in typed):
        return typed
    return ["--set", f"agents={json.dumps(dict(entries), ensure_ascii=False)}"]


def _spec(entrant: Entrant, folder: Path) -> str:
    """The entrant's spec from `folder`: as it was given, if that is relative and leads to it."""
    given, resolved = parse_spec(entrant.agent), parse_spec(entrant.resolved)
    is_same = given.relative_to(folder) == resolved and given.seen_from(folder) == given
    return entrant.agent if is_same else str(resolved.seen_from(folder))


def _anchor(name: str) -> str:
    """The address of an entrant's section. It depends only on the name, so it outlasts the rank."""
    plain = re.sub(r"[^\w.-]+", "-", without_paths(name)).strip("-")
    if plain == name:
        return name
    return f"{plain}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:6]}"


def _shared_folder(plan: Plan) -> str:
    """The folder that all absolute specs begin with, unless that is only the root."""
    specs = [entrant.agent for entrant in plan.entrants if Path(entrant.agent).is_absolute()]
    start = os.path.commonprefix(specs).partition("(")[0]  # noqa: RUF071 (specs are not paths)
    folder = re.sub(r"[^/\\]*$", "", start)
    return folder if Path(folder).name else ""
