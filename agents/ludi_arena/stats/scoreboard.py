"""What the records say, in three bytes a game and a few sums, whatever the order of the lines."""

import bisect
import collections
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ludi_arena.plan import Plan
from ludi_arena.schedule import Schedule, seating
from ludi_envs.errors import LudiError
from ludi_envs.records import MAX_LINE_BYTES, Record, parse_record

GAMES_FILE = "games.jsonl"

LOSSES_KEPT = 3

_CELLS_AT_ONCE = 200_000
_NOBODY = 1 << 15  # wins a game that every seat forfeited


class Example(NamedTuple):
    """A game to show. Examples sort by the schedule, so the order of the lines picks no other."""

    number: int
    table: int
    line: int  # as `ludi replay --game` counts
    seats: list[str]
    reason: str = ""
    traceback: str = ""


class Deals(NamedTuple):
    """Some deals' shares of the win, as [deal, table, rotation, seat or member]; 0 if unplayed."""

    by_seat: np.ndarray
    by_member: np.ndarray
    played: np.ndarray
    forfeited: np.ndarray


class Scoreboard:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.schedule = plan, Schedule(plan)
        tables = self.schedule.tables
        self.winners = np.zeros((len(tables), plan.deals * plan.players), np.uint16)
        """[table, game]: a bit for each seat that shares the win; 0 until the game is played."""
        self._forfeited = np.zeros(self.winners.shape, bool)
        self._uneven: dict[tuple[int, int], list[float]] = {}  # after a stand-in's tie
        self.moves = [0] * len(plan.entrants)
        self.timed_moves = [0] * len(plan.entrants)
        self.nanoseconds = [0] * len(plan.entrants)
        self.lengths: collections.Counter[int] = collections.Counter()
        self.forfeits: collections.Counter[tuple[int, str]] = collections.Counter()
        self.first_forfeits: dict[tuple[int, str], Example] = {}
        self.losses: list[list[Example]] = [[] for _ in plan.entrants]
        self._entered = 0
        self._entrants = {name: index for index, name in enumerate(plan.names)}
        self._tables = {members: index for index, members in enumerate(tables)}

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

    def deals(self) -> Iterator[Deals]:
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
            won = winners >> np.arange(seats) & 1
            shares = won / np.maximum(won.sum(axis=-1, keepdims=True), 1)
            for (table, number), uneven in self._uneven.items():
                if first <= number < first + step:
                    shares[(number - first) // seats, table, number % seats] = uneven
            places = seat_of_member.reshape(-1, 1, seats, seats)
            by_member = np.take_along_axis(shares, places, -1)
            forfeited = self._forfeited[:, first : first + step].reshape(tables, -1, seats)
            yield Deals(shares, by_member, winners[..., 0] > 0, forfeited.swapaxes(0, 1))

    def _enter(self, record: Record) -> None:
        plan, result = self.plan, record["result"]
        entrants = [self._entrants.get(name, -1) for name in record["seats"]]
        table = self._tables.get(tuple(sorted(entrants)))
        deal, rotation = record["deal"], record["rotation"]
        same_game = (record["game"], record["rules"]) == (plan.game, plan.rules)
        is_scheduled = 0 <= deal < self.schedule.deals and 0 <= rotation < len(entrants)
        if table is None or not (same_game and is_scheduled and record["seed"] == plan.seed):
            raise LudiError("this game is no part of this tournament")
        number = deal * len(entrants) + rotation
        if self.winners[table, number]:
            raise LudiError("this game is recorded twice")
        shares, winners = result["shares"], 0
        example = Example(number, table, self._entered, record["seats"])
        forfeits = [*filter(None, [result["forfeit"]]), *result.get("stand_ins", [])]
        columns: Any = entrants, shares, record["moves"], record["seconds"]
        for seat, (entrant, share, moves, seconds) in enumerate(zip(*columns, strict=True)):
            winners |= (share > 0) << seat
            self.moves[entrant] += moves
            if seconds:  # a process that died took its timings with it
                self.timed_moves[entrant] += moves
                self.nanoseconds[entrant] += round(seconds * 1e9)
        if not winners and len({forfeit["seat"] for forfeit in forfeits}) < len(entrants):
            raise LudiError("this game has no result")
        self.winners[table, number] = winners or _NOBODY
        self._entered += 1
        if forfeits:
            self._enter_forfeits(example, entrants, forfeits)
            if len({share for share in shares if share}) > 1:
                self._uneven[table, number] = [float(share) for share in shares]
            return
        self.lengths[len(record["actions"])] += 1
        for loser in set(entrants).difference(itertools.compress(entrants, shares)):
            bisect.insort(self.losses[loser], example)
            del self.losses[loser][LOSSES_KEPT:]

    def _enter_forfeits(self, game: Example, entrants: list[int], forfeits: list[Record]) -> None:
        """An entrant forfeits a game once, for its first fault, however many seats it holds."""
        self._forfeited[game.table, game.number] = True
        faults = {entrants[fault["seat"]]: fault for fault in forfeits[::-1] if "kind" in fault}
        for entrant, fault in faults.items():
            key = entrant, str(fault["kind"])
            this = game._replace(
                reason=str(fault["reason"]), traceback=str(fault.get("traceback") or "")
            )
            self.forfeits[key] += 1
            self.first_forfeits[key] = min(this, self.first_forfeits.get(key, this))
