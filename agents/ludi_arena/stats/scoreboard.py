"""What the records say, in two bytes a game and a few sums, whatever the order of the lines."""

import collections
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ludi_arena.plan import Plan
from ludi_arena.schedule import Schedule, seating
from ludi_envs.errors import LudiError
from ludi_envs.records import MAX_LINE_BYTES, Record, parse_record

GAMES_FILE = "games.jsonl"

_CELLS_AT_ONCE = 200_000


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
        self.winners = np.zeros((len(tables), plan.deals * plan.players), np.uint8)
        """[table, game]: a bit for each seat that shares the win; 0 until the game is played."""
        self._forfeited = np.zeros(self.winners.shape, bool)
        self.moves = [0] * len(plan.entrants)
        self.timed_moves = [0] * len(plan.entrants)
        self.nanoseconds = [0] * len(plan.entrants)
        self.lengths: collections.Counter[int] = collections.Counter()
        self.forfeits: collections.Counter[tuple[int, str]] = collections.Counter()
        self.first_forfeits: dict[tuple[int, str], tuple[int, int, str]] = {}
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
        winners, forfeit = 0, result["forfeit"]
        columns: Any = entrants, result["shares"], record["moves"], record["seconds"]
        for seat, (entrant, share, moves, seconds) in enumerate(zip(*columns, strict=True)):
            winners |= (share > 0) << seat
            self.moves[entrant] += moves
            if seconds:  # a process that died took its timings with it
                self.timed_moves[entrant] += moves
                self.nanoseconds[entrant] += round(seconds * 1e9)
        if not winners:
            raise LudiError("this game has no result")
        self.winners[table, number] = winners
        if forfeit:
            key = entrants[forfeit["seat"]], str(forfeit["kind"])
            this = number, table, str(forfeit["reason"])
            self._forfeited[table, number] = True
            self.forfeits[key] += 1
            self.first_forfeits[key] = min(this, self.first_forfeits.get(key, this))
        else:
            self.lengths[len(record["actions"])] += 1
