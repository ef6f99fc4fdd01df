"""Sweeps: one config over several seeds, and Optuna searches over its keys."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from ludi_envs.configs import ConfigSource
from ludi_envs.errors import LudiError
from ludi_envs.io.documents import user_path
from ludi_envs.io.progress import progress_bar
from ludi_envs.io.storage import claim_folder, must_resume
from ludi_envs.options import whole_number
from ludi_train import resuming
from ludi_train.config import DivergedError
from ludi_train.run_folder import SCORE, read_log, seen_from
from ludi_train.sweeps import results
from ludi_train.sweeps.config import SweepConfig, load_sweep
from ludi_train.sweeps.jobs import open_jobs
from ludi_train.sweeps.results import SWEEP_FILE, Trial

MAX_WORKERS = 1024
_ADVICE = "Undo that, or start a new sweep"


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
    """Train a config on several seeds, for each trial of a search.

    A run's score is its last evaluation. The results do not depend on `workers` or `ray`.

    Args:
        config: A file's path, the name of a shipped config, or a mapping.
        out: The sweep's folder. It must be new or empty, unless `resume` is true.
        overrides: Values that replace the config's, under dotted keys as `--set` takes them.
        seeds: A list of seeds, or how many to take from the config's `seed` on. By default 3.
        search: By dotted key, a list of choices or a range such as `{"low": 0.1, "high": 0.9}`.
        trials: How many settings a search tries.
        workers: How many runs go at once. By default, one for each core.
        ray: The address of a Ray cluster to run on.
        resume: Whether to go on with the sweep in `out`. It may add seeds or trials.
        progress: Whether to show a progress bar.

    Returns:
        What `sweep.json` holds: `trials`, each with its `values`, `scores`, `mean`, `low` and
        `high`, and the number of the `best` one.

    Raises:
        LudiError: The config is not valid, `out` holds other work, or a run failed. A drawn
            setting that is invalid or diverges fails only its own trial.
    """
    settings = load_sweep(
        config, overrides or {}, {"seeds": seeds, "search": search, "trials": trials}
    )
    if workers is not None:
        whole_number("workers", workers, 1, MAX_WORKERS)
    folder = user_path(out)
    work = _Work.open(folder, settings, resume)  # before the claim as well, to leave no lock file
    total = max(settings.trials, len(work.trials)) * len(settings.seeds)
    bar = progress_bar("runs", total, sum(len(t["scores"]) for t in work.trials), shown=progress)
    with open_jobs(ray, settings.base) as (jobs, cores), claim_folder(folder), bar as advance:
        work = _Work.open(folder, settings, resume)
        done, at_once = work.trials, settings.trials_at_once
        threads = ThreadPoolExecutor(workers or max(1, cores // settings.base.threads))
        try:
            for first in range(0, max(settings.trials, len(done)), at_once):
                wanted = min(first + at_once, settings.trials)
                done += _draw_trials(settings, done[:first], wanted - first)[len(done) - first :]
                work.write()
                runs = {
                    threads.submit(work.score, jobs, trial, seed): (trial, seed)
                    for trial in done[first : first + at_once]
                    for seed in settings.seeds
                    if str(seed) not in trial["scores"]
                }
                for run in as_completed(runs):
                    trial, seed = runs[run]
                    trial["scores"][str(seed)], failure = run.result()
                    trial["failure"] = trial["failure"] or failure
                    work.write()
                    advance()
        finally:
            jobs.close()
            threads.shutdown(cancel_futures=True)
        return work.write()


@dataclass
class _Work:
    """A sweep in its folder."""

    folder: Path
    settings: SweepConfig
    trials: list[Trial] = field(default_factory=list)
    identities: dict[str, resuming.Identities] = field(default_factory=dict)
    is_of_first_release: bool = False

    @classmethod
    def open(cls, folder: Path, settings: SweepConfig, resume: bool) -> "_Work":
        work, earlier = cls(folder, settings), {}
        if must_resume(folder, SWEEP_FILE, "sweep", resume):
            stored = results.read_sweep(folder)
            work.trials = stored["trials"]
            work.is_of_first_release = stored.get("first_release", True)
            work._check_settings(stored)
            if any(trial["scores"] for trial in work.trials):
                earlier = stored.get("identities", {})
        changes: list[str] = []
        for name, config in {"config": settings.base, **settings.choice_configs()}.items():
            config = resuming.as_first_released(config) if work.is_of_first_release else config
            if name == "config" or config.specs() != settings.base.specs():
                work.identities[name] = now = resuming.identities(config, earlier.get(name, {}))
                changes += resuming.changed_identities(config, earlier.get(name, {}), now)
        resuming.refuse_changes(folder, [*dict.fromkeys(changes)], _ADVICE)
        return work

    def score(self, jobs: Any, trial: Trial, seed: int) -> tuple[float | None, str | None]:
        """A run's score, or why its settings cannot train. Any other fault stops the sweep."""
        try:
            config = self.settings.run_config(trial["values"], seed)
        except LudiError as error:
            return None, str(error)
        run = results.run_folder_of(self.folder, trial, seed)
        try:
            jobs.run(
                resuming.as_first_released(config) if self.is_of_first_release else config, run
            )
        except DivergedError:
            return None, "training diverged"
        return read_log(run)[-1][SCORE], None

    def write(self) -> dict[str, Any]:
        settings = self.settings
        for trial in self.trials:
            given = trial["scores"]
            trial["scores"] = {str(s): given[str(s)] for s in settings.seeds if str(s) in given}
            scores = list(trial["scores"].values())
            if len(scores) < len(settings.seeds) or None in scores:
                trial.update(mean=None, low=None, high=None)
            elif trial.get("mean") is None or trial["low"] == trial["high"]:
                game = settings.run_config(trial["values"], settings.base.seed).make_game()
                trial.update(results.across_seeds(scores, game))
        return results.write_sweep(
            self.folder,
            {
                "seeds": settings.seeds,
                "trials": self.trials,
                "config": seen_from(self.folder, settings.base) | {"sweep": self._section()},
                "identities": self.identities,
                "first_release": self.is_of_first_release,
            },
        )

    def _section(self) -> dict[str, Any]:
        search = {key: space.model_dump() for key, space in self.settings.search.items()}
        return {"search": search, "trials_at_once": self.settings.trials_at_once}

    def _check_settings(self, stored: dict[str, Any]) -> None:
        changes = [*resuming.differences(stored["config"].get("sweep"), self._section(), "sweep")]
        base = resuming.stored_settings(self.folder / SWEEP_FILE, stored["config"])
        changes += resuming.changed_settings(base, self.settings.base, resuming.MAY_CHANGE)
        if not set(stored["seeds"]) <= set(self.settings.seeds):
            changes.append(f"the seeds were {stored['seeds']}, and may only be added to")
        resuming.refuse_changes(self.folder, changes, _ADVICE)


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
            key: space.choices[drawn[key]] if space.choices else settings.forms[key](drawn[key])
            for key, space in settings.search.items()
        }
        folder = results.trial_name(number) if settings.search else "."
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
