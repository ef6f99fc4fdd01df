"""A run's figures, one row an update: `progress.csv` and TensorBoard's events."""

import contextlib
import csv
import functools
import io
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.writer import FileWriter

from ludi_envs.io.storage import write_text
from ludi_train.config import warn
from ludi_train.run_folder import LOG_FILE, STEPS, TENSORBOARD_FOLDER, Row


class EventFile(FileWriter):
    """A file of events for TensorBoard. The usual one meets a full disk with a traceback."""

    def __init__(self, folder: Path, first_step: int) -> None:
        folder.mkdir(exist_ok=True)
        self._path = folder.absolute() / f"events.out.tfevents.{time.time_ns()}.{os.getpid()}"
        self.add_event(Event(file_version="brain.Event:2"))
        self.add_event(Event(session_log=SessionLog(status=SessionLog.START)), first_step)

    def add_event(self, event: Event, step: Any = None, walltime: float | None = None) -> None:
        event.step = int(step or 0)
        event.wall_time = walltime or time.time()
        with _named(self._path), self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())

    def get_logdir(self) -> str:
        return str(self._path.parent)

    def flush(self) -> None:
        """Each event is written at once."""

    close = flush


class RunLog:
    """The log of a run. It begins with a checkpoint's rows, and drops any that came after those."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self.rows = [{**row, STEPS: int(row[STEPS])} for row in rows]
        self._path = folder / LOG_FILE
        self._size: int | None = None  # of the file as it was last written here
        self._columns: list[str] = []
        self._warn_once = functools.cache(warn)
        self.flush()
        first_step = self.rows[-1][STEPS] + 1 if rows else 0
        self.events = EventFile(folder / TENSORBOARD_FOLDER, int(first_step))

    def add(self, steps: int, figures: Row) -> None:
        """Add a row, or replace the last one if that is of the same step."""
        if self.rows and self.rows[-1][STEPS] == steps:
            self._size = None
            self.rows.pop()
        self.rows.append(row := {**figures, STEPS: steps})
        with self._writing():
            if row.keys() <= set(self._columns) and self._is_as_written():
                with self._path.open("a", newline="", encoding="utf-8") as file:
                    csv.DictWriter(file, self._columns).writerow(row)
            else:
                self._rewrite()
        values = [Summary.Value(tag=n, simple_value=v) for n, v in figures.items() if n != STEPS]
        self.events.add_summary(Summary(value=values), steps)

    def flush(self) -> None:
        with self._writing():
            if not self._is_as_written():
                self._rewrite()

    def _is_as_written(self) -> bool:
        return self._path.exists() and self._path.stat().st_size == self._size

    def _rewrite(self) -> None:
        self._columns = list(dict.fromkeys([STEPS, *(name for row in self.rows for name in row)]))
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns)
        writer.writeheader()
        writer.writerows(self.rows)
        write_text(self._path, text.getvalue())

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with _named(self._path):
                yield
            self._size = self._path.stat().st_size
        except PermissionError:  # on Windows, a spreadsheet that shows a file locks it
            self._size = None
            self._warn_once(
                f"cannot write {self._path}: is it open in a spreadsheet? Training goes on, "
                "and the file catches up once it is closed, or at the next --resume"
            )


@contextlib.contextmanager
def _named(path: Path) -> Iterator[None]:
    """Put the file's name in an error, as a failed write does not give it."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
