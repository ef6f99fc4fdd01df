"""Lending processes to games, and keeping them between games, with few more than are needed."""

import collections
import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence

import psutil

from ludi_arena.workers.process import Process
from ludi_envs.errors import LudiError

_SPARE_MEMORY = 0.08  # of all there is
_MOST_OPEN_FILES = 10_240


class Lender:
    """Each process is of a kind: an entrant's name, or `None` for a worker.

    A game waits for a busy process until its kind has been waited for as long as one takes to
    start. Only then is another started, so thirty entrants need about thirty processes.
    """

    def __init__(self, start: Callable[[str | None], Process], spares: int) -> None:
        self._start, self._spares = start, spares
        self._changed = threading.Condition()
        self._kinds: dict[Process, str | None] = {}
        self._idle: dict[str | None, list[Process]] = collections.defaultdict(list)
        self._waited: dict[str | None, float] = collections.defaultdict(float)
        self.start_seconds: dict[str | None, float] = collections.defaultdict(float)
        """How long a process of each kind took until it was ready."""
        self._is_closed = False
        _allow_open_files()

    @contextlib.contextmanager
    def lend(self, kinds: Sequence[str | None]) -> Iterator[list[Process]]:
        lent: list[Process] = []
        try:
            with self._changed:
                self._wait_for(collections.Counter(kinds))
                idle = [self._idle[kind].pop() if self._idle[kind] else None for kind in kinds]
                lent += filter(None, idle)
                for place, kind in enumerate(kinds):
                    if idle[place] is None:
                        lent.insert(place, self._another(kind))
            yield lent
        finally:
            with self._changed:
                for process in lent:
                    self._idle[self._kinds[process]].append(process)
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
            processes = list(self._kinds)
        for process in processes:
            process.kill()

    def _wait_for(self, needed: collections.Counter[str | None]) -> None:
        while not self._is_closed:
            for kind in needed:
                for process in [process for process in self._idle[kind] if not process.is_alive]:
                    self._discard(process)
            lacking = [kind for kind in needed if len(self._idle[kind]) < needed[kind]]
            there = collections.Counter(self._kinds.values()) if lacking else needed
            awaited = [k for k in lacking if there[k] >= needed[k]]
            seconds = max((self.start_seconds[k] - self._waited[k] for k in awaited), default=0)
            if seconds <= 0:
                return
            started = time.monotonic()
            self._changed.wait(seconds)
            for kind in awaited:
                self._waited[kind] += time.monotonic() - started
        raise LudiError("the tournament was stopped")

    def _another(self, kind: str | None) -> Process:
        there = collections.Counter(self._kinds.values())
        idle = [p for name, processes in self._idle.items() for p in processes if name is not None]
        spare = [process for process in idle if there[self._kinds[process]] > 1]
        memory = psutil.virtual_memory()
        if memory.available < _SPARE_MEMORY * memory.total:
            unwanted = (spare or idle)[-2:]
        else:
            unwanted = spare[: len(self._kinds) - len(there) >= self._spares]
        for process in unwanted:
            self._discard(process)
        process = self._start(kind)
        self._kinds[process], self._waited[kind] = kind, 0
        return process

    def _discard(self, process: Process) -> None:
        self._idle[self._kinds.pop(process)].remove(process)
        process.kill()


def _allow_open_files() -> None:
    """Each process takes three, and macOS begins with a limit of 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _MOST_OPEN_FILES:
            with contextlib.suppress(ValueError, OSError):
                wanted = _MOST_OPEN_FILES if hard < 0 else min(hard, _MOST_OPEN_FILES)
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
