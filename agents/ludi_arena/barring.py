"""Barring an entrant that times out in each of its first games, so that nobody waits for it.

The verdict follows from the records of those games alone. So it depends neither on the workers
nor on interruptions.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ludi_arena.schedule import Job, Slot
from ludi_arena.stats.scoreboard import WAIVED, Scoreboard

# A game that a rival's forfeit ended proves nothing, and is passed over: at most this often.
_MOST_PASSED_OVER = 100


class Barring:
    """Keeps each entrant that plays game by game on trial, until it is cleared or barred."""

    def __init__(self, board: Scoreboard, batched: Sequence[bool]) -> None:
        self._board, self._limit = board, board.plan.barred_after
        self._on_trial = {e for e in range(len(batched)) if self._limit and not batched[e]}
        self.barred: list[str] = []

    def up_to_a_trial(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """The jobs up to the first game of an entrant on trial, on which the rest may depend."""
        for job in jobs:
            job = job._replace(barred=tuple(name for name in self.barred if name in job.names))
            if self._on_trial.intersection(self._board.schedule.tables[job.table]):
                yield job._replace(numbers=job.numbers[:1])
                return
            yield job

    def judge(self) -> set[Slot]:
        """Clear or bar whom the records allow, and return the games that contradict this.

        There can be some after a change of entrants or games has changed which games come first.
        """
        board, contradicted = self._board, set()
        waived = [forfeits.get(WAIVED, set()) for forfeits in board.forfeits]
        for entrant in sorted(self._on_trial):
            first_games = self._try(entrant)
            if board.plan.entrants[entrant].name in self.barred:
                contradicted |= self._recorded(entrant).difference(first_games, *waived)
            else:
                contradicted |= waived[entrant]
        return contradicted

    def _try(self, entrant: int) -> list[Slot]:
        """End an entrant's trial if its first games allow, and return those that were read."""
        board, read, timeouts = self._board, list[Slot](), 0
        slots = board.schedule.slots_of(entrant)
        for slot in itertools.islice(slots, self._limit + _MOST_PASSED_OVER):
            if not board.winners[slot]:
                return read
            read.append(slot)
            causes = [cause for cause, games in board.forfeits[entrant].items() if slot in games]
            if causes == [("timeout",)]:
                timeouts += 1
            elif causes or not board.forfeited[slot] or board.plan.has_stand_ins:
                break
            if timeouts == self._limit:
                self.barred.append(board.plan.entrants[entrant].name)
                break
        self._on_trial.remove(entrant)
        return read

    def _recorded(self, entrant: int) -> set[Slot]:
        return {
            (table, number)
            for table, members in enumerate(self._board.schedule.tables)
            if entrant in members
            for number in np.flatnonzero(self._board.winners[table]).tolist()
        }
