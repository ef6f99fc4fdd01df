"""The move clock: a page of memory that tells a supervisor who is thinking, and until when.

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


def open_page(path: Path) -> Any:
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 8 * SIZE)).cast("d")


def clear(page: Any) -> None:
    page[SEAT] = page[LAST_SEAT] = NOBODY
    page[DEADLINE], page[COUNT] = math.inf, 0


def too_slow(plan: Plan, moves: int) -> str:
    if moves:
        return f"took longer than the move timeout of {plan.move_timeout:g} s"
    return f"took longer than the load timeout of {plan.load_timeout:g} s (--load-timeout)"


class MoveClock(Clock, event.Listener):
    """A worker's clock. It stands still while Numba compiles, whoever's code that is."""

    interruptions = ()

    def __init__(self, page: Any, plan: Plan, spill: Callable[[list[int]], None]) -> None:
        self._page, self._plan, self._spill = page, plan, spill
        self._compiling = 0
        self._paused_at = self._paused_for = self._deadline = 0.0
        self._running = False
        event.register("numba:compiler_lock", self)

    def call(self, seat: int, moves: int, function: Callable[..., Any], *arguments: Any) -> Any:
        page = self._page
        limit = moves * self._plan.move_timeout or self._plan.load_timeout
        self._deadline = self.now() + limit
        page[SEAT], page[LAST_SEAT], page[MOVES] = seat, seat, moves
        page[DEADLINE] = self._deadline + self._paused_for
        try:
            self._running = True
            answer = function(*arguments)
        finally:
            self._running = False
            page[DEADLINE], page[SEAT] = math.inf, NOBODY
        if self.now() > self._deadline:
            raise Overtime(too_slow(self._plan, moves))
        return answer

    def interrupt(self, *_: Any) -> None:
        """Break into a call that is late. That is far quicker than starting a new process."""
        if self._running and self.now() > self._deadline:
            self._running = False
            raise Overtime(too_slow(self._plan, self._page[MOVES]))

    def now(self) -> float:
        return (self._paused_at if self._compiling else time.monotonic()) - self._paused_for

    def played(self, actions: np.ndarray) -> None:
        page, count = self._page, int(self._page[COUNT])
        if len(actions) != 1:  # a batch that fails is played again game by game
            return
        if ACTIONS + count == SIZE:
            self._spill(noted_actions(page))
            count = 0
        page[ACTIONS + count], page[COUNT] = int(actions[0]), count + 1

    def on_start(self, _: Any) -> None:
        if not self._compiling:
            self._paused_at, self._page[DEADLINE] = time.monotonic(), math.inf
        self._compiling += 1

    def on_end(self, _: Any) -> None:
        self._compiling -= 1
        if not self._compiling:
            self._paused_for += time.monotonic() - self._paused_at
            if self._running:
                self._page[DEADLINE] = self._deadline + self._paused_for


def noted_actions(page: Any) -> list[int]:
    return [int(action) for action in page[ACTIONS : ACTIONS + int(page[COUNT])]]
