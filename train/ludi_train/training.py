"""A training run, from its config to its folder."""

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ludi_envs.configs import ConfigSource
from ludi_envs.errors import LudiError
from ludi_envs.io.documents import user_path
from ludi_envs.io.progress import progress_bar
from ludi_envs.io.storage import claim_folder
from ludi_train.checkpoint import load_checkpoint, save_checkpoint
from ludi_train.config import load_config
from ludi_train.evaluation import Evaluation
from ludi_train.learner import Learner
from ludi_train.logger import RunLog, plot_curve
from ludi_train.run_folder import BEST_FOLDER, CHECKPOINT_FILE, SCORE, check_folder, write_settings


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
) -> Path:
    """Train from a config's path, shipped name or mapping, and return the run folder.

    `overrides` has dotted keys, as `--set` does. The folder is an agent spec.
    """
    settings, folder = load_config(config, overrides or {}), user_path(out)
    learner = Learner(settings)
    evaluation = Evaluation(settings, learner.game)
    check_folder(folder, settings, resume)  # before the claim as well, to leave no lock file behind
    with claim_folder(folder), _held_signals() as signals:
        check_folder(folder, settings, resume)
        _run(learner, evaluation, folder, signals, progress)
    return folder


def _run(
    learner: Learner, evaluation: Evaluation, folder: Path, signals: list[int], progress: bool
) -> None:
    config, checkpoint = learner.config, folder / CHECKPOINT_FILE
    notes = load_checkpoint(checkpoint, learner) if checkpoint.exists() else {}
    if learner.updates > config.updates:
        raise LudiError(f"{folder} has trained for {learner.steps:,} steps, past n_timesteps")
    write_settings(folder, config)
    best, started = notes.get("best", -math.inf), time.monotonic() - notes.get("seconds", 0)

    def evaluate() -> dict[str, float]:
        nonlocal best
        if not config.evaluation.games:
            return {}
        figures = evaluation.run(model := learner.model())
        if figures[SCORE] >= best:
            best = figures[SCORE]
            model.save(folder / BEST_FOLDER)
        return figures

    bar = progress_bar(
        "training", config.updates * config.rollout_size, learner.steps, shown=progress
    )
    with (
        contextlib.closing(RunLog(folder, learner.steps if notes else None)) as log,
        bar as advance,
    ):
        learner.model().save(folder)
        if not notes:
            log.add(0, evaluate())
        while not learner.finished:
            figures = learner.update()
            if learner.finished or learner.is_due(config.evaluation.every):
                figures |= evaluate()
            seconds = time.monotonic() - started
            log.add(learner.steps, {"time/time_elapsed": seconds, **figures})
            advance(config.rollout_size, f"return {figures[SCORE]:.3f}" if SCORE in figures else "")
            stopping = bool(signals) and not learner.finished
            if stopping or learner.finished or learner.is_due(config.checkpoint_every):
                learner.model().save(folder)
                save_checkpoint(checkpoint, learner, {"best": best, "seconds": seconds})
            if stopping:
                message = f"stopped at step {learner.steps:,}; go on with --resume"
                raise TrainingStopped(message, signals[0])
        plot_curve(folder, log.rows, f"{learner.game.title}, {config.policy}, seed {config.seed}")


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
