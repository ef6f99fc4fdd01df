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

from ludi_arena.stats.intervals import mean_interval
from ludi_envs.configs import ConfigSource
from ludi_envs.errors import LudiError
from ludi_envs.io.documents import user_path
from ludi_envs.io.formats import check_format
from ludi_envs.io.progress import progress_bar
from ludi_envs.io.storage import claim_folder, must_resume, write_text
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
    settings = load_sweep(
        config, overrides or {}, {"seeds": seeds, "search": search, "trials": trials}
    )
    if workers is not None:
        whole_number("workers", workers, 1, MAX_WORKERS)
    folder = user_path(out)
    done = _stored_trials(folder, settings, resume)
    total = max(settings.trials, len(done)) * len(settings.seeds)
    bar = progress_bar("runs", total, sum(len(each["scores"]) for each in done), shown=progress)
    with open_jobs(ray) as (jobs, cores), claim_folder(folder), bar as advance:
        done = _stored_trials(folder, settings, resume)  # another process may have gone on since
        threads = ThreadPoolExecutor(workers or max(1, cores // settings.base.threads))
        try:
            for first in range(0, max(settings.trials, len(done)), settings.trials_at_once):
                wanted = min(first + settings.trials_at_once, settings.trials)
                done += _draw_trials(settings, done[:first], wanted - first)[len(done) - first :]
                runs = {
                    threads.submit(_score, jobs, settings, trial, seed, folder): (trial, seed)
                    for trial in done[first : first + settings.trials_at_once]
                    for seed in settings.seeds
                    if str(seed) not in trial["scores"]
                }
                _write(folder, settings, done)
                for run in as_completed(runs):
                    trial, seed = runs[run]
                    trial["scores"][str(seed)], failure = run.result()
                    trial["failure"] = trial["failure"] or failure
                    _write(folder, settings, done)
                    advance()
        finally:
            jobs.close()
            threads.shutdown(cancel_futures=True)
        return _write(folder, settings, done)


def _score(
    jobs: Any, settings: SweepConfig, trial: Trial, seed: int, folder: Path
) -> tuple[float | None, str | None]:
    """A run's score, or why its settings cannot train. Any other fault stops the sweep."""
    try:
        config = settings.run_config(trial["values"], seed)
    except LudiError as error:
        return None, str(error)
    run = folder / trial["folder"] / f"seed-{seed}"
    try:
        jobs.run(config, run)
    except DivergedError:
        return None, "training diverged"
    return read_progress(run)[-1][SCORE], None


def _draw_trials(settings: SweepConfig, earlier: list[Trial], count: int) -> list[Trial]:
    """The study is rebuilt from the earlier trials, so resuming changes no draw."""
    spaces: dict[str, BaseDistribution] = {
        key: CategoricalDistribution(range(len(space.choices)))
        if space.choices
        else FloatDistribution(space.low or 0, space.high or 0, log=space.log)
        for key, space in settings.search.items()
    }
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed = np.random.SeedSequence([settings.base.seed, len(earlier)]).generate_state(1)[0]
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
            key: space.choices[drawn[key]] if space.choices else settings.in_range(key, drawn[key])
            for key, space in settings.search.items()
        }
        folder = f"trial-{number:03}" if settings.search else "."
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


def _described(settings: SweepConfig) -> dict[str, Any]:
    search = {key: space.model_dump() for key, space in settings.search.items()}
    return {
        **settings.base.model_dump(),
        "sweep": {"search": search, "trials_at_once": settings.trials_at_once},
    }


def _stored_trials(folder: Path, settings: SweepConfig, resume: bool) -> list[Trial]:
    if not must_resume(folder, SWEEP_FILE, "sweep", resume):
        return []
    path = folder / SWEEP_FILE
    try:
        stored = json.loads(path.read_bytes())
        version, config, seeds, trials = (
            stored[key] for key in ("format", "config", "seeds", "trials")
        )
    except (ValueError, KeyError, TypeError):
        raise LudiError(f"{path} is damaged") from None
    check_format(path, version, SWEEP_FORMAT)
    changes = list(differences(config, _described(settings)))
    if not set(seeds) <= set(settings.seeds):
        changes.append(f"the seeds were {seeds}, and may only be added to")
    if changes:
        raise LudiError(f"cannot resume {folder} with another config: {'; '.join(changes)}")
    return trials


def _write(folder: Path, settings: SweepConfig, trials: list[Trial]) -> dict[str, Any]:
    for trial in trials:
        trial["scores"] = {
            str(s): trial["scores"][str(s)] for s in settings.seeds if str(s) in trial["scores"]
        }
        scores = list(trial["scores"].values())
        trial.update(mean=None, low=None, high=None)
        if len(scores) == len(settings.seeds) and None not in scores:
            trial.update(
                mean_interval(np.array(scores))._asdict() if scores[1:] else {"mean": scores[0]}
            )
    finished = [trial for trial in trials if trial["mean"] is not None]
    best = max(finished, key=lambda trial: trial["mean"])["number"] if finished else None
    results = {
        "format": SWEEP_FORMAT,
        "seeds": settings.seeds,
        "best": best,
        "trials": trials,
        "config": _described(settings),
    }
    write_text(folder / SWEEP_FILE, json.dumps(results, indent=1) + "\n")
    return results
