"""The move clock: a page of memory in which a process says until when an agent may think.

Its supervisor reads the page, so even a loop that lets no other code run is found out.
"""

import contextlib
import math
import mmap
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ludi_agents.user_code.import_hooks import when_imported
from ludi_arena.faults import Overtime
from ludi_arena.guard import Clock

DEADLINE, MOVES = range(2)
PAGE_BYTES = 16


class Timeouts(NamedTuple):
    move: float
    load: float

    def reason(self, moves: float) -> str:
        if moves:
            return f"took longer than the move timeout of {self.move:g} s"
        return f"took longer than the load timeout of {self.load:g} s (--load-timeout)"


def open_page(path: Path) -> Any:
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), PAGE_BYTES)).cast("d")


class MoveClock(Clock):
    """Limits each call. It stands still while Numba loads or compiles, or a table is made."""

    interruptions = ()

    def __init__(self, page: Any, timeouts: Timeouts) -> None:
        self._page, self._timeouts = page, timeouts
        self._tasks: set[str] = set()
        self._pauses = 0
        self._stopped_at = 0.0
        self._lag = 0.0  # how long it has stood still in all
        self._deadline = math.inf
        when_imported("numba", self._listen_to_numba, meanwhile=self.paused)

    def call(self, moves: int, function: Callable[..., Any], *arguments: Any) -> Any:
        allowed = moves * self._timeouts.move if moves else self._timeouts.load
        deadline = self.now() + allowed
        self._page[MOVES] = moves
        try:
            self._set_deadline(deadline)
            answer = function(*arguments)
        finally:
            self._deadline = self._page[DEADLINE] = math.inf
        if self.now() > deadline:
            raise Overtime(self._timeouts.reason(moves))
        return answer

    def interrupt(self, *_: Any) -> None:
        """Break into a call that is late. That is far quicker than starting a new process."""
        if self.now() > self._deadline:
            raise Overtime(self._timeouts.reason(self._page[MOVES]))

    def now(self) -> float:
        return self._stopped_at if self._pauses else time.perf_counter() - self._lag

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._add_pauses(1)
        try:
            yield
        finally:
            self._add_pauses(-1)

    def pause_for(self, task: str, is_going_on: bool) -> None:
        """Stand still from the first report of a task until its end."""
        before = len(self._tasks)
        self._tasks = self._tasks | {task} if is_going_on else self._tasks - {task}
        self._add_pauses(len(self._tasks) - before)

    def _listen_to_numba(self, _: object) -> None:
        from numba.core import event

        class Listener(event.Listener):
            def on_start(listener, _: object) -> None:
                self._add_pauses(1)

            def on_end(listener, _: object) -> None:
                self._add_pauses(-1)

        event.register("numba:compiler_lock", Listener())

    def _add_pauses(self, count: int) -> None:
        self._stopped_at = self.now()
        self._lag = time.perf_counter() - self._stopped_at
        self._pauses += count
        self._set_deadline(self._deadline)

    def _set_deadline(self, deadline: float) -> None:
        self._deadline = deadline
        self._page[DEADLINE] = math.inf if self._pauses else deadline + self._lag
