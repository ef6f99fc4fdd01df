"""Writing files whole or not at all, and keeping a folder for one piece of work."""

import contextlib
import errno
import os
import uuid
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ludi_envs.errors import LudiError, LudiWarning

LOCK_FILE = ".lock"

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextlib.contextmanager
def atomic_write(path: Path, sync: bool = True) -> Iterator[BinaryIO]:
    """A file that replaces `path` only once it is complete and, with `sync`, on disk."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:  # it would name no file, or the partial one
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):  # the first error is the one to report
            partial.unlink()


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
    with contextlib.ExitStack() as claim:
        try:
            claim.enter_context(FileLock(folder / LOCK_FILE).acquire(blocking=False))
        except Timeout:
            raise LudiError(f"another process is using {folder}: wait for it to end") from None
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise
            advice = f"{folder} is on a file system without locks: run one command at a time in it"
            warnings.warn(advice, LudiWarning, stacklevel=1)
        yield


def is_unused(folder: Path) -> bool:
    """Whether `folder` is missing, or holds nothing but the traces of a claim or a torn write."""
    names = (path.name for path in folder.iterdir()) if folder.is_dir() else ()
    return all(name == LOCK_FILE or name.endswith(".partial") for name in names)


def must_resume(folder: Path, marker: str, what: str, resume: bool) -> bool:
    """Whether `folder` holds work to go on with: a `what`, known by its file `marker`.

    Any other folder that is not empty is refused, and so is that one without `resume`.
    """
    if is_unused(folder):
        return False
    if not (folder / marker).is_file():
        raise LudiError(f"{folder} is not empty, and holds no {what}: choose another --out")
    if not resume:
        raise LudiError(f"{folder} is not empty: choose another --out, or go on with --resume")
    return True
