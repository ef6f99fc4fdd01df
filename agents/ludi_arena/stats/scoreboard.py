"""What the records say, in three bytes a game and a few sums, whatever the order of the lines."""

import bisect
import collections
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ludi_arena.games_file import GAMES_FILE, forfeits_in
from ludi_arena.plan import Plan
from ludi_arena.schedule import BARRED, Schedule, Slot, seating, winners_of
from ludi_envs.errors import LudiError
from ludi_envs.records import MAX_LINE_BYTES, Record, parse_record

LOSSES_KEPT = 3

_CELLS_AT_ONCE = 200_000
# What tells exceptions apart. Their messages do not, since these often hold a changing value.
_TYPE_AND_PLACE = re.compile(r"^raised [\w.]+|\([^()]+, line \d+\)(?=[a-z ]*$)")
_CHAINED_TYPES = re.compile(r"^  .*\n([^\W\d][\w.]*)(?::|$)", re.MULTILINE)

Cause = tuple[str, ...]
"""What forfeits that count together have in common: their kind, and then which exception."""
WAIVED: Cause = ("timeout", BARRED)


class Example(NamedTuple):
    """A game to show. Examples sort by the schedule, so the order of the lines picks no other."""

    number: int
    table: int
    line: int  # as `ludi replay --game` counts
    record: Record
    reason: str = ""
    traceback: str = ""


class Forfeits(NamedTuple):
    """An entrant's forfeits of one cause."""

    kind: str
    games: int
    first: Example


class DealResults(NamedTuple):
    """Some deals' shares of the win, as [deal, table, rotation, seat or member]; 0 if unplayed."""

    by_seat: np.ndarray
    by_member: np.ndarray
    played: np.ndarray
    forfeited: np.ndarray


class Scoreboard:
    """The results of a plan's games. Lists have an item for each entrant, in the plan's order."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.schedule = plan, Schedule(plan)
        tables = self.schedule.tables
        self.winners = np.zeros((len(tables), plan.deals * plan.players), np.uint16)
        """[table, game]: what `winners_of` makes of its shares; 0 until the game is played."""
        self.forfeited = np.zeros(self.winners.shape, bool)
        self.moves = [0] * len(plan.entrants)
        self.timed_moves = [0] * len(plan.entrants)
        self.nanoseconds = [0] * len(plan.entrants)
        self.lengths: collections.Counter[int] = collections.Counter()
        self.forfeits: list[dict[Cause, set[Slot]]] = [{} for _ in plan.entrants]
        self.first_forfeits: dict[tuple[int, Cause], Example] = {}
        self.losses: list[list[Example]] = [[] for _ in plan.entrants]
        self._uneven: dict[Slot, list[float]] = {}  # the shares after a stand-in's tie
        self._entered = 0
        self._entrants = {name: index for index, name in enumerate(plan.names)}
        self._tables = {members: index for index, members in enumerate(tables)}

    @property
    def games(self) -> int:
        return int(np.count_nonzero(self.winners))

    def read(self, folder: Path) -> int:
        """Enter a folder's records, and return their size in bytes without any torn last line."""
        path, size = folder / GAMES_FILE, 0
        if not path.exists():
            return 0
        with path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
                if not line.endswith((b"}\n", b"}\r\n")) and not file.peek(1):
                    break
                try:
                    if line.strip():
                        self._enter(parse_record(line))
                except (ValueError, TypeError, LookupError, OverflowError) as error:
                    cause = error if isinstance(error, LudiError) else "this record is damaged"
                    raise LudiError(
                        f"{path}, line {number}: {cause}; if you delete the line, "
                        "--resume plays any game that is missing"
                    ) from None
                size += len(line)
        return size

    def deals(self) -> Iterator[DealResults]:
        """All the deals that have been begun, a few at a time."""
        tables, seats = len(self.winners), self.plan.players
        cells = max(tables * seats**2, len(self.plan.entrants) ** 2)
        step = max(_CELLS_AT_ONCE // cells, 1) * seats
        for first in range(0, self.winners.shape[1], step):
            winners = self.winners[:, first : first + step]
            if not winners.any():
                continue
            seat_of_member = seating(first + np.arange(winners.shape[1]), seats).argsort(axis=1)
            winners = winners.reshape(tables, -1, seats).swapaxes(0, 1)[..., None]
            has_won = (winners & 1 << np.arange(seats)) > 0
            shares = has_won / np.maximum(has_won.sum(axis=-1, keepdims=True), 1)
            for (table, number), uneven in self._uneven.items():
                if first <= number < first + step:
                    shares[(number - first) // seats, table, number % seats] = uneven
            places = seat_of_member.reshape(-1, 1, seats, seats)
            by_member = np.take_along_axis(shares, places, -1)
            forfeited = self.forfeited[:, first : first + step].reshape(tables, -1, seats)
            yield DealResults(shares, by_member, winners[..., 0] > 0, forfeited.swapaxes(0, 1))

    def faults(self, entrant: int) -> list[Forfeits]:
        """An entrant's forfeits by cause, the commonest first."""
        rows = [
            Forfeits(cause[0], len(slots), self.first_forfeits[entrant, cause])
            for cause, slots in self.forfeits[entrant].items()
        ]
        return sorted(rows, key=lambda row: (-row.games, row.first))

    def slot_of(self, record: Record) -> Slot:
        """Where a record's game stands in the schedule."""
        plan, deal, rotation = self.plan, record["deal"], record["rotation"]
        members = sorted(self._entrants.get(name, -1) for name in record["seats"])
        table = self._tables.get(tuple(members))
        same_game = (record["game"], record["rules"]) == (plan.game, plan.rules)
        is_scheduled = 0 <= deal < self.schedule.deals and 0 <= rotation < len(members)
        if table is None or not (same_game and is_scheduled and record["seed"] == plan.seed):
            raise LudiError("this game is no part of this tournament")
        return table, deal * len(members) + rotation

    def enter_forfeits(self, record: Record) -> list[tuple[str, str, str]]:
        """Count each entrant's first fault in a game, and return its name, kind and reason."""
        table, number = slot = self.slot_of(record)
        self.forfeited[slot] = True
        faults: dict[str, Record] = {}
        for forfeit in forfeits_in(record):
            if "kind" in forfeit:
                faults.setdefault(record["seats"][forfeit["seat"]], forfeit)
        for name, fault in faults.items():
            kind, traceback = str(fault["kind"]), str(fault.get("traceback") or "")
            game = Example(number, table, self._entered, record, str(fault["reason"]), traceback)
            entrant, cause = self._entrants[name], _cause(kind, game)
            self.forfeits[entrant].setdefault(cause, set()).add(slot)
            first = self.first_forfeits.get((entrant, cause), game)
            self.first_forfeits[entrant, cause] = min(first, game)
        return [(name, fault["kind"], fault["reason"]) for name, fault in faults.items()]

    def _enter(self, record: Record) -> None:
        table, number = slot = self.slot_of(record)
        if self.winners[slot]:
            raise LudiError("this game is recorded twice")
        entrants = [self._entrants[name] for name in record["seats"]]
        shares, forfeits = record["result"]["shares"], forfeits_in(record)
        columns: Any = entrants, shares, record["moves"], record["seconds"]
        for entrant, _, moves, seconds in zip(*columns, strict=True):
            self.moves[entrant] += moves
            if seconds:  # a process that died took its timings with it
                self.timed_moves[entrant] += moves
                self.nanoseconds[entrant] += round(seconds * 1e9)
        if max(shares) <= 0 and len({forfeit["seat"] for forfeit in forfeits}) < len(entrants):
            raise LudiError("this game has no result")
        self.winners[slot] = winners_of(shares)
        if forfeits:
            self.enter_forfeits(record)
            if len({share for share in shares if share}) > 1:
                self._uneven[slot] = [float(share) for share in shares]
        else:
            self.lengths[len(record["actions"])] += 1
            for loser in set(entrants).difference(itertools.compress(entrants, shares)):
                bisect.insort(self.losses[loser], Example(number, table, self._entered, record))
                del self.losses[loser][LOSSES_KEPT:]
        self._entered += 1


def _cause(kind: str, game: Example) -> Cause:
    if kind == "error":
        return kind, *_TYPE_AND_PLACE.findall(game.reason), *_CHAINED_TYPES.findall(game.traceback)
    return WAIVED if game.reason == BARRED else (kind,)
