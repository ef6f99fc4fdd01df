"""Hearing which files Python uses, through its audit hook, and taking digests of files."""

import contextlib
import enum
import functools
import hashlib
import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

WRITTEN = ""
"""In place of a digest: what an agent writes is its output, and no part of it."""

_NAME = str | bytes | os.PathLike | None  # and no file descriptor
_SETTLED_SECONDS = 3  # some file systems keep times to two seconds


class Use(enum.Enum):
    READ = enum.auto()
    UPDATE = enum.auto()  # to read, and perhaps to write
    WRITE = enum.auto()
    CREATE = enum.auto()  # whatever had that name before is not wanted
    LIST = enum.auto()
    REMOVE = enum.auto()
    NEED = enum.auto()  # it is read in a way that Python cannot see, or under a new name


WRITES = Use.UPDATE, Use.WRITE, Use.CREATE
# How each of Python's audit events uses its first arguments. For `open`, its flags say how.
_EVENTS = {
    **dict.fromkeys(("os.listdir", "os.scandir"), (Use.LIST,)),
    **dict.fromkeys(("os.chdir", "sqlite3.connect", "ctypes.dlopen"), (Use.NEED,)),
    "os.remove": (Use.REMOVE,),
    "os.mkdir": (Use.CREATE,),
    "os.truncate": (Use.WRITE,),
    "os.rename": (Use.NEED, Use.CREATE),
    "open": (),
}

listeners: list[Callable[[str, Use], None]] = []
"""Each is called before any thread uses a file, with its name as it was given."""
_unwatched: set[int] = set()  # threads


def listen(listener: Callable[[str, Use], None]) -> None:
    _add_hook()
    listeners.append(listener)


@contextlib.contextmanager
def watching(listener: Callable[[str, Use], None]) -> Iterator[None]:
    listen(listener)
    try:
        yield
    finally:
        listeners.remove(listener)


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """Tell no listener of what this thread does during the block."""
    added = {threading.get_ident()} - _unwatched
    _unwatched.update(added)
    try:
        yield
    finally:
        _unwatched.difference_update(added)


def digest(path: Path) -> str | None:
    """The digest of a file's content, or `None` if it is no file that can be read."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return None
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if abs(time.time() - status.st_mtime) > _SETTLED_SECONDS:
            return _digest(path, stamp)
        return _digest.__wrapped__(path, stamp)  # so new that an edit might keep its stamp
    except (OSError, ValueError):
        return None


@functools.lru_cache(10_000)
def _digest(path: Path, stamp: tuple[int, ...]) -> str:
    with unwatched(), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not listeners or threading.get_ident() in _unwatched:
        return
    uses = [_use_by(flags=arguments[2])] if event == "open" else _EVENTS[event]
    for given, use in zip(arguments, uses, strict=False):
        name = os.fsdecode(given or ".") if isinstance(given, _NAME) else ""
        if event == "sqlite3.connect":  # it also takes file:NAME?OPTIONS
            name = name.removeprefix("file:").partition("?")[0]
        if name and "site-packages" not in name:
            with unwatched():
                for listener in listeners.copy():
                    listener(name, use)


def _use_by(flags: int) -> Use:
    if flags & (os.O_TRUNC | os.O_EXCL):
        return Use.CREATE
    if flags & (os.O_WRONLY | os.O_APPEND):  # logs are often opened with "a+"
        return Use.WRITE
    return Use.UPDATE if flags & os.O_RDWR else Use.READ
