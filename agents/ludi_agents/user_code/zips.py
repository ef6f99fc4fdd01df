"""Unpacking a zip of source, within limits, into a folder that lasts as long as this process."""

import atexit
import contextlib
import errno
import functools
import zipfile
from pathlib import Path

from ludi_agents.user_code.file_log import digest
from ludi_agents.user_code.paths import is_litter
from ludi_envs.errors import LudiError, shown
from ludi_envs.io.scratch import scratch_folder

MAX_BYTES = 1_000_000_000
MAX_FILES = 20_000
_UTF_8 = 0x800
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, getattr(errno, "EDQUOT", errno.ENOSPC))


def names_in(path: Path) -> list[str]:
    """The names in a zip; none if it is no zip."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return []


def unpacked(path: Path) -> Path:
    """A folder that holds the zip's files."""
    return _unpacked(path.resolve(), digest(path))


@functools.cache
def _unpacked(path: Path, content: str | None) -> Path:
    scratch = scratch_folder()
    atexit.register(scratch.cleanup)
    folder = Path(scratch.name).resolve() / path.name
    folder.mkdir()
    try:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder, _members(archive))  # each ends at the size that was declared
    except Exception as error:  # each kind of damage and of compression raises its own
        scratch.cleanup()
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise OSError(error.errno, error.strerror, scratch.name) from None
        cause = "it needs a password" if "password" in str(error) else error
        raise LudiError(f"cannot unpack {path.name}: {cause}") from None
    return folder


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The files of a zip, less litter, under the names that their author gave them."""
    members = []
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        if not member.flag_bits & _UTF_8:
            with contextlib.suppress(UnicodeError):  # macOS writes UTF-8 without saying so
                name = name.encode("cp437").decode()
        parts = [part for part in name.split("/") if part not in ("", ".")]
        has_drive = name[1:2] == ":"
        if name.startswith("/") or ".." in parts or has_drive:
            raise ValueError(f"{shown(name)} would lie outside its folder")
        if parts and not name.endswith("/") and not any(map(is_litter, parts)):
            member.filename = name
            members.append(member)
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_BYTES:
        raise ValueError(f"it passes the limit of {MAX_BYTES:,} bytes or {MAX_FILES:,} files")
    return members
