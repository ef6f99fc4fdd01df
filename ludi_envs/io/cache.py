"""The user's cache of machine code and derived tables.

Each file has a checksum. Its name holds a digest of all the source that it is made
from, so an edit or an upgrade can never meet a stale one. A cache that cannot be read or written
only costs time.
"""

import contextlib
import functools
import glob
import hashlib
import io
import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from ludi_envs.io.sources import sources_of
from ludi_envs.io.storage import atomic_write
from ludi_envs.io.waits import waiting

Tables = dict[str, np.ndarray]

VERSIONS_KEPT = 8  # of one file, for installs that share a cache
DAYS_KEPT = 30
COMPUTING = "computing tables for first use"  # a long `build` reports how far this task is

_DAY = 86_400
_CHECKSUM_BYTES = 32
_ENDINGS = (".nbc", ".nbi", ".npz", ".partial")


def cache_folder() -> Path:
    """`LUDI_CACHE_DIR`, or the platform's cache folder for this user."""
    chosen = os.environ.get("LUDI_CACHE_DIR")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("ludi")


def cached_tables(name: str, build: Callable[[], Tables], *modules: str) -> Tables:
    """The tables called `name`, built and stored first if they are missing or damaged.

    `name` holds the options that they depend on. Their source is the module of `build`, any
    other `modules`, and all that these import.
    """

    def build_file() -> bytes:
        tables: dict[str, Any] = build()
        np.savez(buffer := io.BytesIO(), **tables)
        return buffer.getvalue()

    file = CacheFile(cache_folder() / "tables", name, ".npz", [build.__module__, *modules])
    if (stored := file.read()) is None:
        with waiting(COMPUTING, name):
            stored = file.make(build_file)
    return dict(np.load(io.BytesIO(stored), allow_pickle=False))


class CacheFile:
    def __init__(self, folder: Path, name: str, ending: str, modules: Iterable[str]) -> None:
        self._name = name
        self._path = folder / f"{name}.{_version(frozenset(modules))}{ending}"

    def read(self) -> bytes | None:
        """What was written, or `None` if it is missing or damaged."""
        try:
            stored = self._path.read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(self._path)  # pruning goes by the last use
        content = stored[_CHECKSUM_BYTES:]
        return content if stored[:_CHECKSUM_BYTES] == self._checksum(content) else None

    def make(self, build: Callable[[], bytes]) -> bytes:
        """Build and write the content, unless another process is at it: then wait for that one."""
        from filelock import FileLock

        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, NotImplementedError):  # without locks, each builds
                lock = self._path.parent.with_name("locks") / self._name
                stack.enter_context(FileLock(lock, timeout=600, fallback_to_soft=False))
            if (content := self.read()) is None:
                content = build()
                self.write(content)
            return content

    def write(self, content: bytes) -> None:
        folder = self._path.parent
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with atomic_write(self._path, sync=False) as file:
                file.write(self._checksum(content) + content)
            versions = sorted(folder.glob(f"{glob.escape(self._name)}.*"), key=os.path.getmtime)
            for path in versions[:-VERSIONS_KEPT]:
                path.unlink()
            _prune(folder)

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(self._path.name.encode() + content).digest()


@functools.cache
def _version(modules: frozenset[str]) -> str:
    import llvmlite  # here, since a process that only runs a user's agent does without them
    import numba

    sources = {name: text for module in modules for name, text in sources_of(module).items()}
    tools = sys.version_info[:2], numba.__version__, llvmlite.__version__, np.__version__
    digest = hashlib.sha256(repr(tools).encode())
    for name in sorted(sources):
        digest.update(name.encode() + b"\0" + sources[name] + b"\0")
    return digest.hexdigest()[:16]


@functools.cache  # once in a process is enough
def _prune(folder: Path) -> None:
    oldest = time.time() - DAYS_KEPT * _DAY
    for path in list(folder.rglob("*")):
        if path.suffix in _ENDINGS and path.stat().st_mtime < oldest:
            path.unlink()
