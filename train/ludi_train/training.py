"""A training run, from its config to its folder."""

import contextlib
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

from ludi_envs.configs import ConfigSource
from ludi_envs.errors import LudiError
from ludi_envs.io.documents import user_path
from ludi_envs.io.progress import progress_bar
from ludi_envs.io.storage import claim_folder, must_resume
from ludi_envs.io.tensors import read_tensors
from ludi_train import resuming, run_folder
from ludi_train.checkpoint import Checkpoint, Row, read_checkpoint
from ludi_train.config import ALGORITHMS, RunConfig, load_config, warn
from ludi_train.curves import plot_run
from ludi_train.evaluation import Evaluation
from ludi_train.learner import Learner
from ludi_train.log import RunLog
from ludi_train.run_folder import (
    BEST_FOLDER,
    CHECKPOINT_FILE,
    CONFIG_FILE,
    SCORE,
    STEPS,
    WEIGHTS_FILE,
)

_OUT_OF_MEMORY = re.compile("allocate memory|(out of|enough) memory|bad_alloc")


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
        progress: Whether to show a progress bar.
        callback: A Stable-Baselines3 callback or a list of them, called after the config's own.

    Returns:
        The run folder, which is an agent spec.

    Raises:
        LudiError: The config is not valid, `out` holds other work, a user's class or an opponent
            failed, or training diverged.
        KeyboardInterrupt: Ctrl-C or SIGTERM stopped the run, after a checkpoint.
    """
    settings, folder = load_config(config, overrides or {}), user_path(out)
    with _memory_explained(settings), contextlib.ExitStack() as stack:
        if is_begun := must_resume(folder, CONFIG_FILE, "run", resume):
            stack.enter_context(claim_folder(folder))
        run = _Run(settings, folder, callback)
        if not is_begun:  # only now, so that a config that cannot start leaves nothing behind
            stack.enter_context(claim_folder(folder))
            must_resume(folder, CONFIG_FILE, "run", resume=False)
        run.finish(stack.enter_context(_held_signals()), progress)
    return folder


class _Run:
    """Making one does all that can refuse the run, and writes nothing."""

    def __init__(self, config: RunConfig, folder: Path, callback: Any) -> None:
        self._folder, self._path = folder, folder / CHECKPOINT_FILE
        self._saved = saved = read_checkpoint(self._path) if self._path.exists() else Checkpoint()
        if saved.first_format == 1:
            config = resuming.as_first_released(config)
        self._config, self._edits = config, list[str]()
        saved.identities = resuming.check_run(folder, config, saved)
        self._learner: Learner = pkgutil.resolve_name(ALGORITHMS[config.algo][1])(config)
        if callback is not None:
            self._learner.add_callback(callback)
        self._evaluation = Evaluation(config, self._learner.game)
        if saved.updates:
            self._restore()
        else:
            self._begin()

    def finish(self, signals: list[int], progress: bool) -> None:
        config, learner = self._config, self._learner
        self._started = time.monotonic() - self._saved.seconds
        self._keep_other_models()
        run_folder.write_settings(self._folder, config)
        self._log = log = RunLog(self._folder, self._earlier_rows())
        if not learner.updates:
            self._record(self._first_figures)
        elif not log.rows or log.rows[-1][STEPS] < learner.steps:
            self._record({})
        elif learner.finished or SCORE not in log.rows[-1]:  # its last evaluation may have failed
            self._record(log.rows[-1])
        total = config.updates * config.rollout_size
        with progress_bar("training", total, learner.steps, shown=progress) as advance:
            while not learner.finished:
                figures = learner.update()
                figures["time/time_elapsed"] = time.monotonic() - self._started
                self._record(figures)
                score = log.rows[-1].get(SCORE)
                advance(config.rollout_size, "" if score is None else f"return {score:.3f}")
                if signals and not learner.finished:
                    self._save()
                    message = f"stopped at step {learner.steps:,}; go on with --resume"
                    raise TrainingStopped(message, signals[0])
        learner.end()
        log.flush()
        title = f"{learner.game.title}, {config.method}, seed {config.seed}"
        try:
            plot_run(self._folder / run_folder.CURVE_FILE, log.rows, title)
        except PermissionError as error:  # on Windows, a viewer may lock it
            warn(f"the learning curve is not renewed: {error}")

    def _record(self, figures: Row) -> None:
        """Log an update's figures, with an evaluation and a checkpoint where they are due."""
        config, learner = self._config, self._learner
        if SCORE not in figures and (learner.finished or learner.is_due(config.evaluation.every)):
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
        if is_best or learner.finished or learner.is_due(config.checkpoint_every):
            self._save()

    def _evaluate(self) -> Row:
        return self._evaluation.run(self._learner.agent()) if self._config.evaluation.games else {}

    def _save(self) -> None:
        saved, learner = self._saved, self._learner
        learner.save_model(self._folder)
        saved.updates, saved.state = learner.updates, learner.state() if learner.updates else {}
        saved.seconds, saved.rows = time.monotonic() - self._started, self._log.rows
        saved.config = run_folder.seen_from(self._folder, self._config)
        saved.write(self._path)
        self._warn_of_edits()

    def _warn_of_edits(self) -> None:
        """Opponents are built anew as the run goes on, and so would play their edited files."""
        earlier = self._saved.identities
        if self._learner.updates and not self._edits:
            skip = ["init_from", "callback", "policy", "policy_kwargs"]  # these are loaded once
            now = resuming.identities(self._config, earlier, skip)
            self._edits = resuming.changed_identities(self._config, earlier, now)
            for edit in self._edits:
                warn(f"in the middle of this run, {edit}")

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
        """A checkpoint from a backup, say, may be older than the models beside it."""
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
    """Note Ctrl-C and SIGTERM rather than act on them. A second one acts at once."""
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
