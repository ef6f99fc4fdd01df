"""Noting the files that a user's code opens, and what they held at that moment."""

import contextlib
import contextvars
import functools
import hashlib
import importlib.util
import os
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ludi_agents.user_code.sources import is_library

FileLog = dict[Path, str]
"""Each file's digest, or `WRITTEN`: what an agent writes is its output, and no part of it."""

WRITTEN = ""

_SETTLED_SECONDS = 3  # some file systems keep times to two seconds
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/", "/System/", "/Library/")
_SETTINGS = ((".cache",), (".config",), (".keras",), (".matplotlib",))
_METADATA = (".egg-info", ".dist-info", ".nbc", ".nbi")

_logs: contextvars.ContextVar[tuple[FileLog, ...]] = contextvars.ContextVar("logs", default=())


@contextlib.contextmanager
def logging_files(*logs: FileLog) -> Iterator[None]:
    """Note in `logs`, and in no others, what this thread opens, but for libraries' files."""
    _listen()
    token = _logs.set(logs)
    try:
        yield
    finally:
        _logs.reset(token)


def open_logs() -> tuple[FileLog, ...]:
    return _logs.get()


def digest(path: Path) -> str | None:
    """Of a file's content, or `None` if it is no file that can be read."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return None
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        with logging_files() if _logs.get() else contextlib.nullcontext():
            return (_digest if is_settled(status) else _digest.__wrapped__)(path, stamp)
    except (OSError, ValueError):
        return None


def is_settled(status: os.stat_result) -> bool:
    """Whether a file is so old that its next edit must change its time."""
    return abs(time.time() - status.st_mtime) > _SETTLED_SECONDS


@functools.lru_cache(10_000)
def _digest(path: Path, stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@functools.cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename") or not (logs := _logs.get()):
        return
    writes = event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)
    with contextlib.suppress(TypeError, ValueError, OSError):  # it is not a path
        name = os.fsdecode(arguments[event != "open"])
        is_skipped = "site-packages" in name or (writes and "__pycache__" in name)
        if not is_skipped and (path := _users_file(Path(name))):
            noted = WRITTEN if writes else digest(path)
            for log in logs:
                if noted is not None and log.get(path) != WRITTEN:
                    log[path] = noted


def _users_file(path: Path) -> Path | None:
    if path.parent.name == "__pycache__":
        path = Path(importlib.util.source_from_cache(str(path)))
    path = path.resolve()
    return path if _is_users(path) else None


@functools.lru_cache(10_000)  # an agent that is built for each game opens its weights each time
def _is_users(path: Path) -> bool:
    home = Path.home()
    is_setting = path.is_relative_to(home) and path.relative_to(home).parts[:1] in _SETTINGS
    is_metadata = any(part.endswith(_METADATA) for part in path.parts[-2:])
    cache = sys.modules.get("ludi_envs.io.cache")
    is_cached = hasattr(cache, "cache_folder") and path.is_relative_to(cache.cache_folder())  # type: ignore[union-attr]
    is_others = is_setting or is_metadata or is_cached or str(path).startswith(_SYSTEM)
    return not (is_others or is_library(path))
