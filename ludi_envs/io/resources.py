"""The cores and the memory that this process may use: the machine's, a container's or a job's.

Python and psutil see the whole machine. Containers, Slurm and systemd set their limits on Linux's
control groups, on the process's own group or on any above it.
"""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

MAX_WORKERS = 1024
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The limit, the use, and the name in memory.stat of the cache that can be given back.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def usable_cores() -> int:
    """How many processes can be busy at once."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    limits += [_slurm("CPUS_PER_TASK"), _slurm("CPUS_ON_NODE")]
    for group in _groups("cpu"):
        version_1 = _text(group / "cpu.cfs_quota_us") + " " + _text(group / "cpu.cfs_period_us")
        match (_text(group / "cpu.max") or version_1).split():
            case [quota, period] if quota.isdecimal():
                limits.append(math.ceil(int(quota) / int(period)))
    return min(filter(None, limits), default=1)


def free_memory(with_swap: bool = False) -> int:
    """How many more bytes can be had."""
    free = psutil.virtual_memory().available
    if with_swap:
        # Some sandboxes hide it, and so does Windows with its performance counters turned off.
        with contextlib.suppress(OSError, RuntimeError):
            free += psutil.swap_memory().free
    return min([free, *(limit - used for limit, used in _memory_limits())])


def total_memory() -> int:
    """How many bytes can be had in all."""
    return min([psutil.virtual_memory().total, *(limit for limit, _ in _memory_limits())])


def _memory_limits() -> Iterator[tuple[int, int]]:
    """Each limit that applies, with how much of it is in use."""
    for group in _groups("memory"):
        for limit_file, use_file, cache in _MEMORY_FILES:
            if limit := _whole(_text(group / limit_file)):
                words = _text(group / "memory.stat").split()
                figures = dict(zip(words[::2], words[1::2], strict=True))
                yield limit, _whole(_text(group / use_file)) - int(figures.get(cache, 0))
    # Not every cluster enforces a job's memory by a control group.
    if megabytes := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE"):
        yield megabytes * 2**20, psutil.Process().memory_info().rss


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of all above it, in version 1 or 2."""
    for line in _text(_OWN_GROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root = _GROUPS / controller if controllers else _GROUPS
            own = PurePosixPath(path.lstrip("/"))
            yield from (root / group for group in (own, *own.parents))


def _slurm(name: str) -> int:
    return _whole(os.environ.get(f"SLURM_{name}", ""))


def _whole(text: str) -> int:
    """The number that a text holds, or 0 if it holds none."""
    return int(text) if text.strip().isdecimal() else 0


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", errors="replace")
    except OSError:  # another system, or a group that a container does not see
        return ""
