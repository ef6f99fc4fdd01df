"""Writing files whole or not at all, and the user's cache of derived tables."""

import contextlib
import os
import uuid
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import platformdirs

from ludi_envs.errors import LudiError

Tables = dict[str, np.ndarray]

LOCK_FILE = ".lock"


def cache_folder() -> Path:
    """`LUDI_CACHE_DIR`, or the platform's cache folder for this user."""
    chosen = os.environ.get("LUDI_CACHE_DIR")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("ludi")


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that replaces `path` only once it is complete and on disk."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_write(path) as file:
        file.write(text.encode())


@contextlib.contextmanager
def claim_folder(folder: Path) -> Iterator[None]:
    """Create `folder`, and keep other Ludi processes out. The claim ends with the process."""
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise LudiError(f"{folder} is a file: choose a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        claim = FileLock(folder / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise LudiError(f"another process is using {folder}: wait for it to end") from None
    with claim:
        yield


def is_unused(folder: Path) -> bool:
    """Whether `folder` is missing, or holds nothing but the traces of a claim or a torn write."""
    names = (path.name for path in folder.iterdir()) if folder.is_dir() else ()
    return all(name == LOCK_FILE or name.endswith(".partial") for name in names)


def cached_tables(name: str, build: Callable[[], Tables]) -> Tables:
    """The tables stored as `name`, built and stored first if they are missing or damaged.

    `name` must hold everything that the tables depend on, a format version included.
    Where the cache cannot be written, the tables are returned all the same.
    """
    path = cache_folder() / "tables" / f"{name}.npz"
    with contextlib.suppress(Exception):  # any kind of damage means building them again
        return _read_tables(path, name)
    tables = build()
    contents: dict[str, Any] = {**tables, "_contents": np.array([name, *tables])}
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            np.savez(file, **contents)
    return tables


def _read_tables(path: Path, name: str) -> Tables:
    with zipfile.ZipFile(path) as archive:

        def read(key: str) -> np.ndarray:
            with archive.open(f"{key}.npy") as member:
                table = np.lib.format.read_array(member, allow_pickle=False)
                if member.read():  # reaching the end is what checks the CRC
                    raise ValueError(f"{key} is longer than its header says")
                return table

        stored_name, *keys = read("_contents").tolist()
        if stored_name != name:
            raise ValueError(f"{path} holds {stored_name}")
        return {key: read(key) for key in keys}
