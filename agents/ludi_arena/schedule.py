"""Who sits where in which deal, and which games share a batch. All of it follows from the plan."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ludi_arena.plan import Plan
from ludi_envs.errors import LudiError

MAX_TABLES = 50_000
MAX_GAMES = 100_000_000

_SMALLEST_BLOCK, _LARGEST_BLOCK = 16, 512  # in deals
_TURNS_IN_A_BATCH = 200_000  # bounds a batch's memory when games are long
_STRIDE = 7919  # a prime, so that stepping by it visits every order of seats


class Job(NamedTuple):
    """Games played together. A table's game `n` is rotation `n % seats` of deal `n // seats`."""

    table: int
    members: tuple[int, ...]
    numbers: range


class Schedule:
    """`tables` lists the entrants at each, in rising order. Every table plays the same deals."""

    def __init__(self, plan: Plan) -> None:
        self.seats, self.deals = plan.players, plan.deals
        entrants = range(len(plan.entrants))
        if plan.mode == "gauntlet":
            self.tables = [(0, *rest) for rest in _groups(entrants[1:], self.seats - 1)]
        else:
            self.tables = _groups(entrants, self.seats)
        self.games = len(self.tables) * self.deals * self.seats
        if self.games > MAX_GAMES:
            raise LudiError(f"games adds up to {self.games:,} in all; the limit is {MAX_GAMES:,}")
        turns = plan.rules.get("rounds") or plan.rules.get("max_turns") or 1
        self._largest_block = min(_TURNS_IN_A_BATCH // (turns * self.seats**2) + 1, _LARGEST_BLOCK)

    def jobs(self, batched: Sequence[bool], played: np.ndarray) -> Iterator[Job]:
        """In order, the jobs that hold a game not yet `played[table, number]`.

        A batch is always played whole, even past the last deal, because a network's choices can
        depend on the batch's size. So neither resuming nor extending changes a game.
        """
        for block in self._blocks():
            numbers = range(block.start * self.seats, block.stop * self.seats)
            for table, members in enumerate(self.tables):
                missing = np.flatnonzero(played[table, numbers.start : numbers.stop] == 0).tolist()
                if not all(batched[member] for member in members):
                    yield from (Job(table, members, numbers[n : n + 1]) for n in missing)
                elif missing:
                    yield Job(table, members, numbers)

    def _blocks(self) -> Iterator[range]:
        first = 0
        while first < self.deals:
            size = min(max(first // 8, _SMALLEST_BLOCK), self._largest_block)
            yield range(first, first + size)
            first += size


def seating(numbers: np.ndarray, seats: int) -> np.ndarray:
    """For each of a table's games, which of its members sits in each seat.

    The order round the table changes from deal to deal, so nobody always follows the same rival.
    """
    deals, rotations = np.divmod(numbers, seats)
    orders = _orders(seats)
    places = (np.arange(seats) - rotations[:, None]) % seats
    return orders[(deals * _STRIDE % len(orders))[:, None], places]


@functools.cache
def _orders(seats: int) -> np.ndarray:
    return np.array([(0, *rest) for rest in itertools.permutations(range(1, seats))])


def _groups(entrants: range, seats: int) -> list[tuple[int, ...]]:
    """Every way to fill the seats evenly: if entrants are few, each takes several."""
    copies, spare_seats = divmod(seats, len(entrants))
    if (count := math.comb(len(entrants), spare_seats)) > MAX_TABLES:
        raise LudiError(f"these agents make {count:,} tables; the limit is {MAX_TABLES:,}")
    extras = itertools.combinations(entrants, spare_seats)
    return [tuple(sorted([*entrants] * copies + [*extra])) for extra in extras]
