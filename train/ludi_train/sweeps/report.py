"""Several sweeps side by side: their learning curves, and a table of their final scores."""

import os
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ludi_arena.output.pages import csv_text
from ludi_envs.errors import LudiError
from ludi_envs.io.storage import write_text
from ludi_envs.io.user_files import user_path
from ludi_train import scores
from ludi_train.config import RunConfig, warn
from ludi_train.curves import Curve, plot_methods
from ludi_train.resuming import without_folders
from ludi_train.run_folder import CONFIG_FILE, SCORE, STEPS, Row, read_log, stored_config
from ludi_train.sweeps.results import SWEEP_FILE, across_seeds, read_sweep, run_folder_of

CURVES_FILE, TABLE_FILE = "curves.png", "methods.csv"


class _Method(NamedTuple):
    config: RunConfig
    values: str
    """What tuning chose."""
    scores: list[float]
    evaluations: list[dict[int, Row]]
    """For each seed, the log's rows that have a score, by step."""


class _Numbers(list[float]):
    """Several numbers in one cell of the table."""

    def __str__(self) -> str:
        text = " ".join(map(repr, self))
        is_like_a_formula = len(self) > 1 and text.startswith("-")
        return f" {text}" if is_like_a_formula else text


def report(sweeps: Iterable[str | os.PathLike[str]], out: str | os.PathLike[str]) -> list[Path]:
    """Draw the learning curves of several methods together, and list their final scores.

    Each curve is a mean across seeds, with its 95% band. Methods share a panel if they were
    evaluated on the same rules and opponents.

    Args:
        sweeps: The sweeps' folders, whose names label them. A search stands for its best trial,
            and a single run's folder counts as a sweep of one seed.
        out: The folder to write `curves.png` and `methods.csv` in, which must not hold them yet.

    Returns:
        The paths of those two files.

    Raises:
        LudiError: A folder is not a sweep or has no finished run, or a file would be overwritten.
    """
    given = [sweeps] if isinstance(sweeps, str | os.PathLike) else sweeps
    folders = list(dict.fromkeys(user_path(folder).resolve() for folder in given))
    if not folders:
        raise LudiError("a report needs at least one sweep")
    files = [user_path(out) / name for name in (CURVES_FILE, TABLE_FILE)]
    for path in files:
        if path.exists():
            raise LudiError(f"{path} already exists: choose another --out, or delete it")
    panels: dict[str, list[Curve]] = {}
    rows = []
    for name, method in zip(_names(folders), map(_read_method, folders), strict=True):
        game, task = method.config.make_game(), _task(method.config)
        panels.setdefault(task, []).append(_curve(name, method))
        last_rows = [run[max(run)] for run in method.evaluations]
        rows.append(
            {
                "method": name,
                "seeds": len(method.scores),
                **across_seeds(method.scores, game),
                "steps": max(map(max, method.evaluations)),
                "scores": _Numbers(method.scores),
                "task": task,
                "algorithm": method.config.method,
                "values": method.values,
                **scores.side_figures(last_rows, method.config.evaluation_opponents()),
            }
        )
    files[0].parent.mkdir(parents=True, exist_ok=True)
    plot_methods(files[0], panels)
    write_text(files[1], csv_text(rows))
    return files


def _read_method(folder: Path) -> _Method:
    if (folder / SWEEP_FILE).is_file():
        return _read_sweep(folder)
    if folder.is_file():
        raise LudiError(f"{folder} is a file: name the folder of a sweep or a run")
    if not (folder / CONFIG_FILE).is_file():
        raise LudiError(f"{folder} is not a sweep's folder: it has no {SWEEP_FILE}")
    config, evaluations = stored_config(folder), _evaluations(folder)
    if (last := max(evaluations)) < config.n_timesteps:
        warn(
            f"the run in {folder} is not finished: its score is that of step {last:,} "
            f"of {config.n_timesteps:,}. Go on with --resume"
        )
    return _Method(config, "", [evaluations[last][SCORE]], [evaluations])


def _read_sweep(folder: Path) -> _Method:
    results = read_sweep(folder)
    if results["best"] is None and len(results["trials"]) > 1:
        raise LudiError(f"the search in {folder} has no finished trial: go on with --resume")
    trial = results["trials"][results["best"] or 0] if results["trials"] else {"scores": {}}
    if None in trial["scores"].values():  # leaving those seeds out would flatter the method
        raise LudiError(f"the sweep in {folder} has a run that failed: {trial['failure']}")
    if not trial["scores"]:
        raise LudiError(f"the sweep in {folder} has no finished run: go on with --resume")
    done = sum(len(each["scores"]) for each in results["trials"])
    if done < (begun := len(results["seeds"]) * len(results["trials"])):
        warn(f"only {done} of the {begun} runs in {folder} are finished")
    runs = [run_folder_of(folder, trial, seed) for seed in trial["scores"]]
    values = " ".join(f"{key}={value}" for key, value in trial["values"].items())
    return _Method(
        stored_config(runs[0]), values, [*trial["scores"].values()], [*map(_evaluations, runs)]
    )


def _evaluations(run: Path) -> dict[int, Row]:
    rows = {int(row[STEPS]): row for row in read_log(run) if SCORE in row}
    if not rows:
        raise LudiError(f"the log of {run} is gone, or has no evaluation in it")
    return rows


def _curve(name: str, method: _Method) -> Curve:
    seeds = len(method.scores)
    steps = sorted(set.intersection(*map(set, method.evaluations)))
    points = [[run[step] for run in method.evaluations] for step in steps]
    means = [fmean(row[SCORE] for row in rows) for rows in points]
    bands = [_band(rows, method.config) for rows in points if seeds > 1]
    notes = ["best trial"] if method.values else []
    notes.append("1 seed" if seeds == 1 else f"{seeds} seeds")
    label = f"{name} ({', '.join(notes)})"
    return Curve(label, steps, means, [low for low, _ in bands], [high for _, high in bands])


def _band(rows: list[Row], config: RunConfig) -> list[float]:
    """The interval across seeds at one step, or the evaluations' own where the seeds tie.

    Seeds often tie before they learn, and there the table's cautious interval would fill a panel.
    """
    game = config.make_game()
    tied = len({row[SCORE] for row in rows}) == 1
    ends = [scores.averaged(rows, config.evaluation_opponents(), end) for end in ("low", "high")]
    if not tied or None in ends:
        interval = across_seeds([row[SCORE] for row in rows], game)
        ends = [interval["low"], interval["high"]]
    return np.clip(ends, *game.return_range).tolist()


def _names(folders: list[Path]) -> list[str]:
    """The folders' names, each with as many of its parents as tell it from the others."""

    def name(folder: Path) -> str:
        for length in range(1, len(folder.parts)):
            if sum(other.parts[-length:] == folder.parts[-length:] for other in folders) == 1:
                return "/".join(folder.parts[-length:])
        return str(folder)

    return [*map(name, folders)]


def _task(config: RunConfig) -> str:
    """What a score is a score of."""
    game = config.make_game()
    chosen = scores.chosen_rules(game)
    words = [game.title, *(f"{key}={chosen[key]}" for key in chosen if key != "players")]
    if (seat := config.env_kwargs.get("seat")) is not None:
        words.append(f"seat={seat}")
    if game.players == 1:
        return ", ".join([*words, "alone"])
    specs: list[str] = []
    for opponent in config.evaluation_opponents().values():
        specs += opponent if isinstance(opponent, list) else [opponent]
    against = " and ".join(sorted(map(without_folders, specs)))
    return ", ".join([*words, f"{game.players} players, against {against}"])
