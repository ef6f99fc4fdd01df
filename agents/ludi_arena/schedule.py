"""Who sits where in which deal, and which games share a batch. All of it follows from the plan."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ludi_arena.plan import SELF_PLAY, Plan
from ludi_envs.errors import LudiError

MAX_TABLES = 50_000
MAX_GAMES = 100_000_000

_SMALLEST_BLOCK, _LARGEST_BLOCK = 16, 512  # in deals
_TURNS_IN_A_BATCH = 200_000  # bounds a batch's memory when games are long
_FEW_TABLES = 10
_GAMES_IN_A_JOB = 32
_STRIDE = 7919  # a prime, so that stepping by it visits every order of seats
_NOBODY = 1 << 15  # wins a game that every seat forfeited

BARRED = "timed out in each of its first games, so it was not waited for again"
"""The reason of a barred entrant's forfeits. Stored records are known by it."""

Slot = tuple[int, int]
"""A game's place in the schedule: its table, and its number there."""


class Job(NamedTuple):
    """Games of one table. Its game `n` is rotation `n % seats` of deal `n // seats`."""

    table: int
    names: tuple[str, ...]
    numbers: Sequence[int]
    together: bool
    """Whether they are played as one batch."""
    barred: tuple[str, ...] = ()
    """The entrants who forfeit them without being asked."""

    def parts(self) -> list["Job"]:
        return [self] if self.together else [self._replace(numbers=[n]) for n in self.numbers]


class Schedule:
    """A plan's games: the same deals at all `tables`, which list their entrants in rising order."""

    def __init__(self, plan: Plan) -> None:
        self.seats, self.deals, self._names = plan.players, plan.deals, plan.names
        entrants = range(len(plan.entrants))
        if plan.mode == "gauntlet":
            self.tables = [(0, *rest) for rest in _groups(entrants[1:], self.seats - 1)]
        else:
            self.tables = _groups(entrants, self.seats)
        self._step = self.seats if plan.mode == SELF_PLAY else 1
        self.games = len(self.tables) * self.deals * self.seats // self._step
        if self.games > MAX_GAMES:
            raise LudiError(
                f"games adds up to {self.games:,} in all; the limit is {MAX_GAMES:,}", key="games"
            )
        turns = plan.make_game().turn_limit
        self._largest_block = min(_TURNS_IN_A_BATCH // (turns * self.seats**2) + 1, _LARGEST_BLOCK)
        self._order = list(enumerate(self.tables))
        if len(self.tables) > _FEW_TABLES:  # then tables that follow each other share few entrants
            self._order.sort(key=lambda table: sum(table[1]) % len(entrants))

    def jobs(self, batched: Sequence[bool], played: np.ndarray) -> Iterator[Job]:
        """In order, the jobs that hold a game not yet `played[table, number]`.

        A batch is always played whole, even past the last deal, because a network's choices can
        depend on the batch's size. So neither resuming nor extending changes a game.
        """
        # Each worker takes a table of its own, or if they are few, a game of the same.
        size = _GAMES_IN_A_JOB if len(self.tables) > _FEW_TABLES else 1
        for numbers in self._blocks():
            for table, members in self._order:
                names = tuple(self._names[member] for member in members)
                gaps = np.flatnonzero(played[table, numbers.start : numbers.stop : self._step] == 0)
                missing = [numbers[gap] for gap in gaps.tolist()]
                if missing and all(batched[member] for member in members):
                    yield Job(table, names, numbers, together=True)
                    continue
                for start in range(0, len(missing), size):
                    yield Job(table, names, missing[start : start + size], together=False)

    def slots_of(self, entrant: int) -> Iterator[Slot]:
        """An entrant's games, in the order of the jobs."""
        for block in self._blocks():
            numbers = [number for number in block if number < self.deals * self.seats]
            for table, members in self._order:
                if entrant in members:
                    yield from ((table, number) for number in numbers)

    def _blocks(self) -> Iterator[range]:
        """The numbers of the games that each table plays before the next has its turn."""
        first = 0
        while first < self.deals:
            size = min(max(first // 8, _SMALLEST_BLOCK), self._largest_block)
            yield range(first * self.seats, (first + size) * self.seats, self._step)
            first += size


def seating(numbers: np.ndarray, seats: int) -> np.ndarray:
    """For each of a table's games, which of its members sits in each seat.

    The order round the table changes from deal to deal, so nobody always follows the same rival.
    """
    deals, rotations = np.divmod(numbers, seats)
    orders = _orders(seats)
    places = (np.arange(seats) - rotations[:, None]) % seats
    return orders[(deals * _STRIDE % len(orders))[:, None], places]


def winners_of(shares: Sequence[float]) -> int:
    """The seats that share a game's win, as a bit for each. It is never 0."""
    return sum(1 << seat for seat, share in enumerate(shares) if share > 0) or _NOBODY


@functools.cache
def _orders(seats: int) -> np.ndarray:
    return np.array([(0, *rest) for rest in itertools.permutations(range(1, seats))])


def _groups(entrants: range, seats: int) -> list[tuple[int, ...]]:
    """Every way to fill the seats evenly: if entrants are few, each takes several."""
    copies, spare_seats = divmod(seats, len(entrants))
    if (count := math.comb(len(entrants), spare_seats)) > MAX_TABLES:
        raise LudiError(
            f"these agents make {count:,} tables; the limit is {MAX_TABLES:,}", key="agents"
        )
    extras = itertools.combinations(entrants, spare_seats)
    return [tuple(sorted([*entrants] * copies + [*extra])) for extra in extras]
