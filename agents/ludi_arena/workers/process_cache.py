"""Lending processes to games, and keeping them between games, with few more than are needed."""

import collections
import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from ludi_arena.workers.lifetime import Janitor
from ludi_arena.workers.process import Process
from ludi_envs.errors import LudiError
from ludi_envs.io.resources import free_memory, total_memory
from ludi_envs.io.scratch import own_prefix

Owner = str | None
"""Whose a process is: an entrant's, by name, or `None` for a worker."""

_SPARE_MEMORY = 0.08  # of all there is
_MOST_OPEN_FILES = 10_240


class ProcessCache:
    """Starts processes as games need them, and keeps up to `spares` beyond one for each owner.

    A game waits for a busy process until its owner has been waited for as long as one takes to
    start. Only then is another started, so thirty entrants need about thirty processes.
    """

    def __init__(self, start: Callable[[Owner], Process], spares: int) -> None:
        self._start, self._spares = start, spares
        self._changed = threading.Condition()
        self._owners: dict[Process, Owner] = {}
        self._idle: dict[Owner, list[Process]] = collections.defaultdict(list)
        self._waited: dict[Owner, float] = collections.defaultdict(float)
        self.start_seconds: dict[Owner, float] = collections.defaultdict(float)
        """How long a process of each owner took until it was ready."""
        self._is_closed = False
        self._janitor = Janitor(own_prefix())
        _allow_open_files()

    @contextlib.contextmanager
    def lend(self, owners: Sequence[Owner]) -> Iterator[list[Process]]:
        """Give a process of each owner, in order, for the length of the block."""
        lent: list[Process] = []
        try:
            with self._changed:
                self._wait_for(collections.Counter(owners))
                # The idle ones are taken first, because starting another may end any that is idle.
                idle = [self._idle[owner].pop() if self._idle[owner] else None for owner in owners]
                lent += filter(None, idle)
                for place, owner in enumerate(owners):
                    if idle[place] is None:
                        lent.insert(place, self._another(owner))
            yield lent
        finally:
            with self._changed:
                for process in lent:
                    self._idle[self._owners[process]].append(process)
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
            processes = list(self._owners)
        for process in processes:
            process.kill()
        self._janitor.dismiss()

    def _wait_for(self, needed: collections.Counter[Owner]) -> None:
        """Wait until the processes are idle, or until it is better to start more."""
        while not self._is_closed:
            for owner in needed:
                for process in [process for process in self._idle[owner] if not process.is_alive]:
                    self._discard(process)
            started = collections.Counter(self._owners.values())
            busy = [o for o in needed if len(self._idle[o]) < needed[o] <= started[o]]
            seconds = max((self.start_seconds[o] - self._waited[o] for o in busy), default=0)
            if seconds <= 0:
                return
            before = time.perf_counter()
            self._changed.wait(seconds)
            for owner in busy:
                self._waited[owner] += time.perf_counter() - before
        raise LudiError("the tournament was stopped")

    def _another(self, owner: Owner) -> Process:
        """Start a process, after ending idle ones if there are too many or memory is short."""
        started = collections.Counter(self._owners.values())
        idle = [process for name, own in self._idle.items() if name for process in own]
        spare = [process for process in idle if started[self._owners[process]] > 1]
        if free_memory() < _SPARE_MEMORY * total_memory():
            for process in (spare or idle)[-2:]:
                self._discard(process)
        elif spare and len(self._owners) - len(started) >= self._spares:
            self._discard(spare[0])
        process = self._start(owner)
        self._owners[process], self._waited[owner] = owner, 0
        self._janitor.watch(process.pid)
        return process

    def _discard(self, process: Process) -> None:
        self._idle[self._owners.pop(process)].remove(process)
        process.kill()


def _allow_open_files() -> None:
    """Raise the limit on open files: each process takes three, and macOS begins with 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _MOST_OPEN_FILES:
            with contextlib.suppress(ValueError, OSError):
                wanted = _MOST_OPEN_FILES if hard < 0 else min(hard, _MOST_OPEN_FILES)
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
