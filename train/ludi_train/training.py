"""A training run, from its config to its folder."""

import contextlib
import functools
import math
import os
import pkgutil
import re
import signal
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ludi_agents.model_files import WEIGHTS_FILE
from ludi_envs.configs import ConfigSource
from ludi_envs.errors import LudiError
from ludi_envs.io.progress import progress_bar
from ludi_envs.io.tensors import read_tensors
from ludi_envs.io.user_files import user_path
from ludi_envs.io.work_folder import WorkFolder
from ludi_train import cautions, resuming, run_folder, scores
from ludi_train.config import ALGORITHMS, RunConfig, check_config, read_training_config, warn
from ludi_train.curves import plot_run
from ludi_train.evaluation import RunEvaluator
from ludi_train.learner import Learner
from ludi_train.log import RunLog
from ludi_train.run_folder import BEST_FOLDER, CHECKPOINT_FILE, SCORE, STEPS, Row

_OUT_OF_MEMORY = re.compile("allocate memory|(out of|enough) memory|bad_alloc")
_SECONDS_BETWEEN_CURVES = 30


class TrainingStopped(KeyboardInterrupt):
    """A signal ended the run after a checkpoint, from which it can be resumed."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def train(
    config: ConfigSource,
    out: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    resume: bool = False,
    progress: bool = True,
    callback: Any = None,
) -> Path:
    """Train an agent from a config.

    Args:
        config: A file's path, the name of a shipped config, or a mapping.
        out: The run folder. It must be new or empty, unless `resume` is true.
        overrides: Values that replace the config's, under dotted keys as `--set` takes them.
        resume: Whether to go on from the checkpoint in `out`.
        progress: Whether to show a progress bar, and to print the scores at the end.
        callback: A Stable-Baselines3 callback or a list of them, called after the config's own.

    Returns:
        The run folder, which is an agent spec.

    Raises:
        LudiError: The config is not valid, `out` holds other work, a user's class or an opponent
            failed, or training diverged.
        KeyboardInterrupt: Ctrl-C or SIGTERM stopped the run, after a checkpoint.
    """
    document = read_training_config(config, overrides or {})
    folder = user_path(out)
    settings = check_config(document)
    work = WorkFolder(folder, run_folder.CONFIG_FILE, "run", resume)
    with _memory_explained(settings), work:
        run = _Run(settings, folder, callback)
        if not work.is_resumed:
            cautions.of_default_policy(settings, document.data)
            cautions.of_settings(settings)
        work.claim()
        with _held_signals() as signals:
            run.train(signals, progress)
    return folder


class _Run:
    """A run in its folder. Making one does all that can refuse the run, and writes nothing."""

    def __init__(self, config: RunConfig, folder: Path, callback: Any) -> None:
        self._folder, self._path = folder, folder / CHECKPOINT_FILE
        self._saved = saved = run_folder.read_checkpoint(folder)
        self._config = config = resuming.as_begun(config, saved.first_format)
        self._warn_once = functools.cache(warn)
        self._curve_drawn_at = -math.inf
        saved.identities = resuming.check_run(folder, config, saved)
        self._learner: Learner = pkgutil.resolve_name(ALGORITHMS[config.algo][1])(config)
        if callback is not None:
            self._learner.add_callback(callback)
        self._evaluator = RunEvaluator(config, self._learner.game)
        if saved.updates:
            self._restore()
        else:
            self._begin()

    def train(self, signals: list[int], progress: bool) -> None:
        """Train to the end, or until there is a signal in `signals`."""
        config, learner = self._config, self._learner
        self._open_folder()
        rows, total = self._log.rows, config.updates * config.rollout_size
        with progress_bar("training", total, learner.steps, shown=progress) as advance:
            advance(0, self._news())
            while not learner.finished:
                figures = learner.update()
                figures["time/time_elapsed"] = time.monotonic() - self._started
                self._record(figures)
                advance(config.rollout_size, self._news())
                if signals and not learner.finished:
                    self._save()
                    self._draw_curve()
                    message = f"stopped at step {learner.steps:,}; go on with --resume"
                    raise TrainingStopped(message, signals[0])
        learner.end()
        self._log.flush()
        if progress:
            print(scores.summary(self._folder, config, rows), flush=True)
        cautions.of_results(self._folder, config, rows)

    def _open_folder(self) -> None:
        """Write the settings and the log, and record the present step if that is still to do."""
        learner = self._learner
        self._started = time.monotonic() - self._saved.seconds
        self._keep_other_models()
        run_folder.write_settings(self._folder, self._config)
        self._log = log = RunLog(self._folder, self._earlier_rows())
        learner.log_to(log.events)
        if not learner.updates:
            self._record(self._first_figures)
        elif not log.rows or log.rows[-1][STEPS] < learner.steps:
            self._record({})
        elif learner.finished or SCORE not in log.rows[-1]:  # its last evaluation may have failed
            self._record(log.rows[-1])

    def _record(self, figures: Row) -> None:
        """Log an update's figures, with the snapshot, evaluation and checkpoint that are due."""
        config, learner = self._config, self._learner
        if config.snapshot_every and learner.is_due(config.snapshot_every, or_finished=True):
            snapshots = self._folder / run_folder.SNAPSHOTS_FOLDER
            snapshots.mkdir(exist_ok=True)
            learner.save_model(snapshots / str(learner.steps))
        evaluates = learner.is_due(config.evaluation.every, or_finished=True)
        if evaluates and SCORE not in figures:
            try:
                figures = figures | self._evaluate()
            except Exception:
                self._log.add(learner.steps, figures)
                self._save()
                raise
        self._log.add(learner.steps, figures)
        is_best = SCORE in figures and figures[SCORE] >= self._saved.best
        if is_best:
            self._saved.best = figures[SCORE]
            learner.save_model(self._folder / BEST_FOLDER)
        if is_best or learner.is_due(config.checkpoint_every, or_finished=True):
            self._save()
        is_stale = time.monotonic() - self._curve_drawn_at > _SECONDS_BETWEEN_CURVES
        if learner.updates and (evaluates or is_stale):
            self._draw_curve()

    def _news(self) -> str:
        """The evaluation of the present step in words, if there is one."""
        row = self._log.rows[-1]
        return scores.evaluation_text(row, self._config) if SCORE in row else ""

    def _draw_curve(self) -> None:
        try:
            plot_run(self._folder / run_folder.CURVE_FILE, self._log.rows, self._config)
        except PermissionError as error:  # on Windows, a viewer may lock it
            warn(f"the learning curve is not renewed: {error}")
        self._curve_drawn_at = time.monotonic()

    def _evaluate(self) -> Row:
        return self._evaluator.run(self._learner.agent()) if self._config.evaluation.games else {}

    def _save(self) -> None:
        saved, learner = self._saved, self._learner
        learner.save_model(self._folder)
        saved.updates = learner.updates
        saved.state = learner.state() if learner.updates else {}
        saved.seconds = time.monotonic() - self._started
        saved.rows = self._log.rows
        saved.config = run_folder.seen_from(self._folder, self._config)
        edits = resuming.edited_opponents(self._config, saved.identities) if learner.updates else []
        saved.write(self._path)
        for edit in edits:
            self._warn_once(f"in the middle of this run, {edit}")

    def _restore(self) -> None:
        learner, best = self._learner, self._folder / BEST_FOLDER
        learner.updates = self._saved.updates
        if learner.updates > self._config.updates:
            raise LudiError(
                f"{self._folder} has trained for {learner.steps:,} steps, past n_timesteps"
            )
        try:
            learner.restore(self._saved.state)
        except (KeyError, ValueError, TypeError, RuntimeError) as error:
            cause = "it is damaged, or not of this run"
            raise LudiError(f"cannot resume from {self._path}: {cause}") from error
        if self._saved.best > -math.inf:
            try:
                read_tensors(best / WEIGHTS_FILE)
            except LudiError as error:
                warn(f"{error}; {best} will hold the best model from here on")
                self._saved.best = -math.inf

    def _begin(self) -> None:
        self._learner.begin()
        for place in (self._folder, self._folder / BEST_FOLDER):
            if not self._path.exists() and self._holds_another_model(place):
                raise LudiError(
                    f"cannot resume {self._folder}: its {CHECKPOINT_FILE} is gone, and starting "
                    "anew would overwrite the trained model. To train that further, choose "
                    f"another --out and add --set init_from={place}"
                )
        self._saved.best, self._saved.rows = -math.inf, []
        self._first_figures = self._evaluate()

    def _keep_other_models(self) -> None:
        """Set aside models that are not the checkpoint's, as when that comes from a backup."""
        try:
            is_other = self._holds_another_model(self._folder)
        except LudiError as error:
            warn(f"{error}; the checkpoint will replace it")
            return
        if is_other:
            kept = run_folder.keep_models(self._folder)
            warn(f"the model in {self._folder} is not the checkpoint's, so it is kept as {kept}")

    def _holds_another_model(self, place: Path) -> bool:
        if not (place / WEIGHTS_FILE).exists():
            return False
        with tempfile.TemporaryDirectory() as folder:
            self._learner.save_model(Path(folder))
            own, theirs = (read_tensors(Path(each, WEIGHTS_FILE))[0] for each in (folder, place))
        return not all(np.array_equal(array, own.get(name, ())) for name, array in theirs.items())

    def _earlier_rows(self) -> list[Row]:
        if self._saved.rows is not None:
            return self._saved.rows
        try:
            rows = run_folder.read_progress(self._folder)
        except LudiError as error:
            log = self._folder / run_folder.LOG_FILE
            kept = log.replace(log.with_suffix(".unread.csv"))
            warn(f"{error}; it is kept as {kept.name}")
            return []
        return [row for row in rows if row[STEPS] <= self._learner.steps]


@contextlib.contextmanager
def _memory_explained(config: RunConfig) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError, LudiError) as error:
        cause = error.__cause__ or error
        is_torchs = isinstance(cause, RuntimeError) and _OUT_OF_MEMORY.search(str(cause))
        if is_torchs or (isinstance(cause, MemoryError) and not isinstance(cause, LudiError)):
            raise LudiError(
                f"too little memory for this run: lower {config.memory_keys}"
            ) from error
        raise


@contextlib.contextmanager
def _held_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM in a list rather than act on them. A second one acts at once."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if received:
            raise TrainingStopped(
                "stopped at once; --resume goes on from the last checkpoint", number
            )
        received.append(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
