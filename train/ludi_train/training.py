"""A training run, from its config to its folder."""

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress, TextColumn, TimeElapsedColumn

from ludi_envs.configs import ConfigSource
from ludi_envs.errors import LudiError
from ludi_envs.io.documents import user_path
from ludi_envs.io.storage import claim_folder
from ludi_train.checkpoint import load_checkpoint, save_checkpoint
from ludi_train.config import TrainConfig, load_config
from ludi_train.evaluation import Examiner
from ludi_train.learner import Learner
from ludi_train.logger import ProgressLog, plot_curve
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
    examiner = Examiner(settings, learner.game)
    check_folder(folder, settings, resume)  # before the claim as well, to leave no lock file behind
    with (
        claim_folder(folder),
        _held_signals() as signals,
        _progress_bar(settings, progress) as show,
    ):
        check_folder(folder, settings, resume)
        _run(learner, examiner, folder, signals, show)
    return folder


def _run(
    learner: Learner,
    examiner: Examiner,
    folder: Path,
    signals: list[int],
    show: Callable[[int, dict[str, float]], None],
) -> None:
    config, checkpoint = learner.config, folder / CHECKPOINT_FILE
    notes = load_checkpoint(checkpoint, learner) if checkpoint.exists() else {}
    if learner.updates > config.updates:
        raise LudiError(f"{folder} has trained for {learner.steps:,} steps, past n_timesteps")
    write_settings(folder, config)
    best, started = notes.get("best", -math.inf), time.monotonic() - notes.get("seconds", 0)

    def evaluation() -> dict[str, float]:
        nonlocal best
        if not config.evaluation.games:
            return {}
        figures = examiner.examine(model := learner.model())
        if figures[SCORE] >= best:
            best = figures[SCORE]
            model.save(folder / BEST_FOLDER)
        return figures

    with contextlib.closing(ProgressLog(folder, learner.steps if notes else None)) as log:
        learner.model().save(folder)
        if not notes:
            log.add(0, evaluation())
        show(learner.steps, {})
        while not learner.finished:
            figures = learner.update()
            if learner.finished or learner.is_due(config.evaluation.every):
                figures |= evaluation()
            seconds = time.monotonic() - started
            log.add(learner.steps, {"time/time_elapsed": seconds, **figures})
            show(learner.steps, figures)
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


@contextlib.contextmanager
def _progress_bar(
    config: TrainConfig, shown: bool
) -> Iterator[Callable[[int, dict[str, float]], None]]:
    console, total = Console(stderr=True), config.updates * config.rollout_size
    columns = (
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[score]}"),
    )
    with Progress(*columns, console=console, disable=not shown) as bar:
        task = bar.add_task("training", total=total, score="")

        def show(steps: int, figures: dict[str, float]) -> None:
            bar.update(task, completed=steps)
            if SCORE in figures:
                bar.update(task, score=f"return {figures[SCORE]:.3f}")
                if shown and not console.is_terminal:  # a log file sees no bar until the end
                    console.print(f"step {steps:,} of {total:,}: return {figures[SCORE]:.3f}")

        yield show
