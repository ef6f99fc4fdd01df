"""Sweeps: one config over several seeds, and tuning its keys with Optuna."""

import json
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from ludi_envs.configs import ConfigSource
from ludi_envs.errors import LudiError
from ludi_envs.io.progress import progress_bar
from ludi_envs.io.resources import MAX_WORKERS
from ludi_envs.io.storage import write_text
from ludi_envs.io.user_files import user_path
from ludi_envs.io.work_folder import WorkFolder, changed_settings, refuse_changes
from ludi_envs.options import whole_number
from ludi_train import cautions, resuming, scores
from ludi_train.config import DivergedError
from ludi_train.run_folder import CHECKPOINT_FORMAT, SCORE, read_log, seen_from
from ludi_train.sweeps import results
from ludi_train.sweeps.config import SweepConfig, load_sweep
from ludi_train.sweeps.jobs import open_jobs
from ludi_train.sweeps.results import SWEEP_FILE, Trial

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
        `high`, whom it is `against`, its `win_rate`, `draw_rate` and `loss_rate`; and the number of
        the `best` one.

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
    with WorkFolder(folder, SWEEP_FILE, "sweep", resume) as place:
        work = _Sweep(folder, settings, place.is_resumed)
        if not place.is_resumed and "policy" not in settings.search:
            cautions.of_default_policy(settings.base, settings.document.data)
        with open_jobs(ray, settings.base) as (jobs, cores):
            place.claim()
            threads = ThreadPoolExecutor(workers or max(1, cores // settings.base.threads))
            try:
                work.run(jobs, threads, progress)
            finally:
                jobs.close()
                threads.shutdown(cancel_futures=True)
        return work.write()


class _Sweep:
    """A sweep in its folder. Making one refuses to resume with other settings or agents."""

    def __init__(self, folder: Path, settings: SweepConfig, is_resumed: bool) -> None:
        self.folder, self.settings = folder, settings
        stored = results.read_sweep(folder) if is_resumed else {}
        self.trials: list[Trial] = stored.get("trials", [])
        # The checkpoints' format version when the sweep began, which tells Ludi's release.
        self.first_format: int = stored.get("first_format", CHECKPOINT_FORMAT)
        if is_resumed:
            self._check_settings(stored)
        has_begun = any(trial["scores"] for trial in self.trials)
        earlier = stored.get("identities", {}) if has_begun else {}
        self.identities, changes = {}, []
        for name, config in {"config": settings.base, **settings.choice_configs()}.items():
            config = resuming.as_begun(config, self.first_format)
            if name == "config" or config.specs() != settings.base.specs():
                self.identities[name] = now = resuming.identities(config, earlier.get(name, {}))
                changes += resuming.changed_identities(config, earlier.get(name, {}), now)
        refuse_changes(folder, [*dict.fromkeys(changes)], _ADVICE)

    def run(self, jobs: Any, threads: ThreadPoolExecutor, progress: bool) -> None:
        """Draw trials a few at a time, and train each on the seeds that it lacks."""
        settings, trials = self.settings, self.trials
        count = max(settings.trials, len(trials))
        done = sum(len(t["scores"]) for t in trials)
        with progress_bar("runs", count * len(settings.seeds), done, shown=progress) as advance:
            for first in range(0, count, settings.trials_at_once):
                end = min(first + settings.trials_at_once, count)
                drawn = _draw_trials(settings, trials[:first], end - first)
                trials += drawn[len(trials) - first :]  # a resumed sweep has some of them
                self.write()
                runs = {
                    threads.submit(self._score, jobs, trial, seed): (trial, seed)
                    for trial in trials[first:end]
                    for seed in settings.seeds
                    if str(seed) not in trial["scores"]
                }
                for run in as_completed(runs):
                    (trial, seed), (score, news) = runs[run], run.result()
                    trial["scores"][str(seed)] = score
                    if score is None:
                        trial["failure"] = trial["failure"] or news
                    self.write()
                    advance(1, f"{results.run_folder_of(self.folder, trial, seed)}: {news}")

    def _score(self, jobs: Any, trial: Trial, seed: int) -> tuple[float | None, str]:
        """Train one run, and return its score with its last evaluation in words.

        If its settings cannot train, return `None` and the reason. Any other fault stops the sweep.
        """
        try:
            config = self.settings.run_config(trial["values"], seed)
        except LudiError as error:
            return None, str(error)
        run = results.run_folder_of(self.folder, trial, seed)
        try:
            jobs.run(resuming.as_begun(config, self.first_format), run)
        except DivergedError:
            return None, "training diverged"
        last = read_log(run)[-1]
        return last[SCORE], scores.evaluation_text(last, config)

    def write(self) -> dict[str, Any]:
        """Sum up each finished trial, write `sweep.json`, and return what that holds."""
        settings = self.settings
        for trial in self.trials:
            given = trial["scores"]
            trial["scores"] = {str(s): given[str(s)] for s in settings.seeds if str(s) in given}
            if len(trial["scores"]) < len(settings.seeds) or None in trial["scores"].values():
                trial.update(dict.fromkeys(["mean", "low", "high", "seen_mean", *scores.OUTCOMES]))
            elif trial.get("mean") is None or "against" not in trial:
                trial.update(self._summary(trial))
        finished = [trial for trial in self.trials if trial["mean"] is not None]
        found = {
            "format": results.SWEEP_FORMAT,
            "best": max(finished, key=lambda trial: trial["mean"])["number"] if finished else None,
            "seeds": settings.seeds,
            "trials": self.trials,
            "config": seen_from(self.folder, settings.base) | {"sweep": self._section()},
            "identities": self.identities,
            "first_format": self.first_format,
        }
        write_text(self.folder / SWEEP_FILE, json.dumps(found, indent=1) + "\n")
        return found

    def _summary(self, trial: Trial) -> dict[str, Any]:
        """The figures of a trial whose runs have all finished."""
        config = self.settings.run_config(trial["values"], self.settings.base.seed)
        logs = (read_log(results.run_folder_of(self.folder, trial, s)) for s in trial["scores"])
        last_rows = [rows[-1] if rows else {} for rows in logs]  # a run's folder may be deleted
        opponents = config.evaluation_opponents()
        return {
            **results.across_seeds(list(trial["scores"].values()), config.make_game()),
            "against": scores.against(opponents.values()),
            **scores.side_figures(last_rows, opponents),
        }

    def _section(self) -> dict[str, Any]:
        search = {key: space.model_dump() for key, space in self.settings.search.items()}
        return {"search": search, "trials_at_once": self.settings.trials_at_once}

    def _check_settings(self, stored: dict[str, Any]) -> None:
        changes = changed_settings(stored["config"].get("sweep"), self._section(), "sweep")
        base = resuming.stored_settings(self.folder / SWEEP_FILE, stored["config"])
        changes += resuming.changed_keys(base, self.settings.base, resuming.MAY_CHANGE)
        if not set(stored["seeds"]) <= set(self.settings.seeds):
            changes.append(f"the seeds were {stored['seeds']}, and may only be added to")
        refuse_changes(self.folder, changes, _ADVICE)


def _draw_trials(settings: SweepConfig, earlier: list[Trial], count: int) -> list[Trial]:
    """Draw new trials, from a study rebuilt from the earlier ones so that resuming changes none."""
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
            known = {"params": trial["drawn"], "value": trial["mean"]}
            study.add_trial(optuna.trial.create_trial(distributions=spaces, **known))
    trials: list[Trial] = []
    for number in range(len(earlier), len(earlier) + count):
        drawn = study.ask(spaces).params
        values = {
            key: space.choices[drawn[key]] if space.choices else settings.forms[key](drawn[key])
            for key, space in settings.search.items()
        }
        folder = results.trial_name(number) if settings.search else "."
        trial = {"number": number, "folder": folder, "values": values, "drawn": drawn}
        trials.append(trial | {"scores": {}, "failure": None})
    return trials
