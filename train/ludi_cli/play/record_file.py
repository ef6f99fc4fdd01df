"""Files of game records: reading them, and adding one without touching the others."""

import functools
import os
import shlex
from pathlib import Path

from ludi_arena.plan import PLAN_FILE
from ludi_arena.stats.scoreboard import GAMES_FILE
from ludi_cli.play.history import History
from ludi_cli.play.listing import Listing
from ludi_envs import records
from ludi_envs.errors import LudiError, printable
from ludi_envs.io.documents import user_path


class RecordFile:
    """A file of records, or a tournament's folder. What was read is kept until the file changes."""

    def __init__(self, path: Path) -> None:
        path = user_path(path)
        self.path = path / GAMES_FILE if path.is_dir() else path

    def history(self, number: int) -> History:
        return _read_history(self.path, self._stamp(), number)

    def listing(self) -> Listing:
        return _read_listing(self.path, self._stamp())

    def _stamp(self) -> tuple[int, ...]:
        try:
            status = self.path.stat()
        except OSError as error:
            raise LudiError(f"cannot read {self.path}: {error.strerror}") from None
        return status.st_ino, status.st_size, status.st_mtime_ns


@functools.lru_cache(maxsize=4)
def _read_history(path: Path, stamp: object, number: int) -> History:
    record = records.read_record(path, number)
    try:
        return History.of_record(record)
    except LudiError as error:
        raise LudiError(f"{path}, game {number}: {error}") from None


@functools.lru_cache(maxsize=1)
def _read_listing(path: Path, stamp: object) -> Listing:
    return Listing.read(path)


def check_appendable(path: Path) -> None:
    """Refuse a file that a game cannot be added to, or that it would spoil."""
    if path.is_dir():
        raise LudiError(f"cannot save to {path}: it is a folder; name a file, such as games.jsonl")
    if path.name == GAMES_FILE and path.with_name(PLAN_FILE).exists():
        raise LudiError(f"cannot save to {path}: it belongs to a tournament; choose another file")
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise LudiError(f"cannot save to {path}: {nearest} cannot be written to")
    if path.exists() and path.stat().st_size:
        try:
            records.read_record(path, 0)
        except LudiError:
            raise LudiError(f"cannot save to {path}: it holds something other than games") from None


def append(path: Path, record: records.Record) -> int:
    """Add a game to the file, and return its number. Other processes may be doing the same."""
    check_appendable(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            is_torn = file.read(1) not in (b"", b"\n")
            line = b"\n" * is_torn + records.record_line(record)
            # One write in append mode cannot be interleaved with another process's.
            if file.write(line) < len(line):
                raise LudiError(f"cannot save to {path}: the disk is full")
            os.fsync(file.fileno())
            return _count_games(path, file.tell()) - 1
    except OSError as error:
        raise LudiError(f"cannot save to {path}: {error.strerror}") from None


def replay_command(path: Path, number: int) -> str:
    quoted = f'"{path}"' if os.name == "nt" else shlex.quote(str(path))
    return printable(f"ludi replay {quoted} --game {number}")


def _count_games(path: Path, end: int) -> int:
    count = 0
    with path.open("rb") as file:
        while file.tell() < end and (line := file.readline()):
            count += bool(line.strip())
    return count
