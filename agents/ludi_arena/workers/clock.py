"""A page of memory shared by a worker and its supervisor: who is thinking, and until when.

It outlives the worker, so a game that ends in a crash or an endless loop is still recorded.
"""

import math
import mmap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import event

from ludi_arena.plan import Plan
from ludi_arena.players import Clock, Overtime

SEAT, LAST_SEAT, MOVES, DEADLINE, COUNT, ACTIONS = range(6)
NOBODY = -1
SIZE = 512


def open_journal(path: Path) -> Any:
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 8 * SIZE)).cast("d")


def clear(journal: Any) -> None:
    journal[SEAT] = journal[LAST_SEAT] = NOBODY
    journal[DEADLINE], journal[COUNT] = math.inf, 0


def too_slow(plan: Plan, moves: int) -> str:
    if moves:
        return f"took longer than the move timeout of {plan.move_timeout:g} s"
    return f"took longer than the load timeout of {plan.load_timeout:g} s (--load-timeout)"


class JournalClock(Clock, event.Listener):
    """A worker's clock. It stands still while Numba compiles, whoever's code that is."""

    interruptions = ()

    def __init__(self, journal: Any, plan: Plan, spill: Callable[[list[int]], None]) -> None:
        self._journal, self._plan, self._spill = journal, plan, spill
        self._compiling = 0
        self._paused_at = self._paused_for = self._deadline = 0.0
        self._running = False
        event.register("numba:compiler_lock", self)

    def call(self, seat: int, moves: int, function: Callable[..., Any], *arguments: Any) -> Any:
        journal = self._journal
        limit = moves * self._plan.move_timeout or self._plan.load_timeout
        self._deadline = self.now() + limit
        journal[SEAT], journal[LAST_SEAT], journal[MOVES] = seat, seat, moves
        journal[DEADLINE] = self._deadline + self._paused_for
        try:
            self._running = True
            answer = function(*arguments)
        finally:
            self._running = False
            journal[DEADLINE], journal[SEAT] = math.inf, NOBODY
        if self.now() > self._deadline:
            raise Overtime(too_slow(self._plan, moves))
        return answer

    def interrupt(self, *_: Any) -> None:
        """Break into a call that is late. That is far quicker than starting a new process."""
        if self._running and self.now() > self._deadline:
            self._running = False
            raise Overtime(too_slow(self._plan, self._journal[MOVES]))

    def now(self) -> float:
        return (self._paused_at if self._compiling else time.monotonic()) - self._paused_for

    def played(self, actions: np.ndarray) -> None:
        journal, count = self._journal, int(self._journal[COUNT])
        if len(actions) != 1:  # a batch that fails is played again game by game
            return
        if ACTIONS + count == SIZE:
            self._spill(noted_actions(journal))
            count = 0
        journal[ACTIONS + count], journal[COUNT] = int(actions[0]), count + 1

    def on_start(self, _: Any) -> None:
        if not self._compiling:
            self._paused_at, self._journal[DEADLINE] = time.monotonic(), math.inf
        self._compiling += 1

    def on_end(self, _: Any) -> None:
        self._compiling -= 1
        if not self._compiling:
            self._paused_for += time.monotonic() - self._paused_at
            if self._running:
                self._journal[DEADLINE] = self._deadline + self._paused_for


def noted_actions(journal: Any) -> list[int]:
    return [int(action) for action in journal[ACTIONS : ACTIONS + int(journal[COUNT])]]
