"""Sweeps: one config over several seeds, and Optuna searches over its keys."""

import json
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ludi_arena.stats.intervals import mean_interval
from ludi_envs.configs import ConfigSource
from ludi_envs.errors import LudiError
from ludi_envs.io.documents import user_path
from ludi_envs.io.storage import claim_folder, is_unused, write_text
from ludi_envs.options import whole_number
from ludi_train.config import DivergedError
from ludi_train.run_folder import SCORE, differences, read_progress
from ludi_train.sweeps.config import SweepConfig, load_sweep
from ludi_train.sweeps.jobs import open_jobs

SWEEP_FORMAT = 1
SWEEP_FILE = "sweep.json"
MAX_WORKERS = 1024

Trial = dict[str, Any]


def sweep(
    config: ConfigSource,
    out: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    seeds: int | Sequence[int] | None = None,
    search: Mapping[str, Any] | None = None,
    trials: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    resume: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Train a config on several seeds, for each trial of a search. Returns what `sweep.json` holds.

    A run's score is its last evaluation. The results do not depend on `workers` or `ray`.
    """
    plan = load_sweep(config, overrides or {}, {"seeds": seeds, "search": search, "trials": trials})
    if workers is not None:
        whole_number("workers", workers, 1, MAX_WORKERS)
    folder = user_path(out)
    _stored_trials(folder, plan, resume)  # before the claim as well, to leave no lock file behind
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        disable=not progress,
    )
    with open_jobs(ray) as (jobs, cores), claim_folder(folder), bar:
        done = _stored_trials(folder, plan, resume)
        task = bar.add_task("runs", total=max(plan.trials, len(done)) * len(plan.seeds))
        pool = ThreadPoolExecutor(workers or max(1, cores // plan.base.threads))
        try:
            for first in range(0, max(plan.trials, len(done)), plan.trials_at_once):
                wanted = min(first + plan.trials_at_once, plan.trials)
                done += _draw_trials(plan, done[:first], wanted - first)[len(done) - first :]
                runs = {
                    pool.submit(_score, jobs, plan, trial, seed, folder): (trial, seed)
                    for trial in done[first : first + plan.trials_at_once]
                    for seed in plan.seeds
                    if str(seed) not in trial["scores"]
                }
                _write(folder, plan, done)
                for run in as_completed(runs):
                    trial, seed = runs[run]
                    trial["scores"][str(seed)], failure = run.result()
                    trial["failure"] = trial["failure"] or failure
                    _write(folder, plan, done)
                    bar.update(task, completed=sum(len(each["scores"]) for each in done))
        finally:
            jobs.close()
            pool.shutdown(cancel_futures=True)
        return _write(folder, plan, done)


def _score(
    jobs: Any, plan: SweepConfig, trial: Trial, seed: int, folder: Path
) -> tuple[float | None, str | None]:
    """A run's score, or why its settings cannot train. Any other fault stops the sweep."""
    try:
        config = plan.run_config(trial["values"], seed)
    except LudiError as error:
        return None, str(error)
    run = folder / trial["folder"] / f"seed-{seed}"
    try:
        jobs.run(config, run)
    except DivergedError:
        return None, "training diverged"
    return read_progress(run)[-1][SCORE], None


def _draw_trials(plan: SweepConfig, earlier: list[Trial], count: int) -> list[Trial]:
    """The study is rebuilt from the earlier trials, so resuming changes no draw."""
    spaces: dict[str, BaseDistribution] = {
        key: CategoricalDistribution(range(len(space.choices)))
        if space.choices
        else FloatDistribution(space.low or 0, space.high or 0, log=space.log)
        for key, space in plan.search.items()
    }
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed = np.random.SeedSequence([plan.base.seed, len(earlier)]).generate_state(1)[0]
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=int(seed))
    )
    optuna.logging.set_verbosity(verbosity)
    for trial in earlier:
        if trial["mean"] is not None:
            study.add_trial(
                optuna.trial.create_trial(
                    params=trial["drawn"], distributions=spaces, value=trial["mean"]
                )
            )
    trials = []
    for number in range(len(earlier), len(earlier) + count):
        drawn = study.ask(spaces).params
        values = {
            key: space.choices[drawn[key]] if space.choices else plan.in_range(key, drawn[key])
            for key, space in plan.search.items()
        }
        folder = f"trial-{number:03}" if plan.search else "."
        trials.append(
            {
                "number": number,
                "folder": folder,
                "values": values,
                "drawn": drawn,
                "scores": {},
                "failure": None,
            }
        )
    return trials


def _settings(plan: SweepConfig) -> dict[str, Any]:
    search = {key: space.model_dump() for key, space in plan.search.items()}
    return {
        **plan.base.model_dump(),
        "sweep": {"search": search, "trials_at_once": plan.trials_at_once},
    }


def _stored_trials(folder: Path, plan: SweepConfig, resume: bool) -> list[Trial]:
    if is_unused(folder):
        return []
    path = folder / SWEEP_FILE
    if not path.is_file():
        raise LudiError(f"{folder} is not empty, and holds no sweep: choose another --out")
    if not resume:
        raise LudiError(f"{folder} is not empty: choose another --out, or go on with --resume")
    try:
        stored = json.loads(path.read_bytes())
        version, settings, seeds, trials = (
            stored[key] for key in ("format", "config", "seeds", "trials")
        )
    except (ValueError, KeyError, TypeError):
        raise LudiError(f"{path} is damaged") from None
    if version != SWEEP_FORMAT:
        raise LudiError(f"{path} needs a newer release of Ludi")
    changes = list(differences(settings, _settings(plan)))
    if not set(seeds) <= set(plan.seeds):
        changes.append(f"the seeds were {seeds}, and may only be added to")
    if changes:
        raise LudiError(f"cannot resume {folder} with another config: {'; '.join(changes)}")
    return trials


def _write(folder: Path, plan: SweepConfig, trials: list[Trial]) -> dict[str, Any]:
    for trial in trials:
        trial["scores"] = {
            str(s): trial["scores"][str(s)] for s in plan.seeds if str(s) in trial["scores"]
        }
        scores = list(trial["scores"].values())
        trial.update(mean=None, low=None, high=None)
        if len(scores) == len(plan.seeds) and None not in scores:
            trial.update(
                mean_interval(np.array(scores))._asdict() if scores[1:] else {"mean": scores[0]}
            )
    finished = [trial for trial in trials if trial["mean"] is not None]
    best = max(finished, key=lambda trial: trial["mean"])["number"] if finished else None
    results = {
        "format": SWEEP_FORMAT,
        "seeds": plan.seeds,
        "best": best,
        "trials": trials,
        "config": _settings(plan),
    }
    write_text(folder / SWEEP_FILE, json.dumps(results, indent=1) + "\n")
    return results
