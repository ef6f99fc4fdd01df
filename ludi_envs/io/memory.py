"""Refusing work that cannot fit in memory, before the system ends the process without a word."""

import contextlib
from pathlib import Path

import numpy as np

from ludi_envs.errors import LudiError

_ALWAYS_FITS = 2**26  # bytes
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class TooLittleMemoryError(LudiError, MemoryError):
    pass


def require_memory(needed: int, purpose: str, setting: str) -> None:
    """Raise unless `needed` more bytes can be had. Lowering `setting` would make `purpose` fit."""
    if needed > _ALWAYS_FITS and not _fits(needed):
        raise TooLittleMemoryError(
            f"too little memory for {purpose} (about {needed / 1e9:,.1f} GB): lower {setting}"
        )


def _fits(needed: int) -> bool:
    import psutil

    limits = [psutil.virtual_memory().available]
    with contextlib.suppress(OSError):
        limits[0] += psutil.swap_memory().free
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text("ascii")))
    try:
        np.empty(min(needed, *limits), np.uint8)  # never touched: this tries the process's limit
    except MemoryError:
        return False
    return needed <= min(limits)
