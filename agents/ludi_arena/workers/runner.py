"""Playing a job's games with the players at hand, and writing their records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ludi_agents.user_code.identity import Identity
from ludi_arena.match import Games, play_out
from ludi_arena.players import Player
from ludi_arena.schedule import Job, seating
from ludi_envs.game import Game
from ludi_envs.randomness import evaluation_deals
from ludi_envs.records import make_record, record_line

_NOBODY = 1 << 15


class Played(NamedTuple):
    """A job's records, and for each game the seats that share its win, one bit a seat."""

    lines: list[bytes]
    winners: list[int]
    identities: list[tuple[str, Identity]]
    """What has come to light of the entrants, by name."""

    def add(self, more: "Played") -> None:
        for own, others in zip(self, more, strict=True):
            own.extend(others)  # type: ignore[attr-defined]


class Runner(NamedTuple):
    game: Game
    seed: int
    stand_ins: bool

    def play(self, job: Job, players: Sequence[Player]) -> Played:
        """Play a job's games together. There is a player for each of its names."""
        game, numbers, lines = self.game, np.array(job.numbers), []
        deals = evaluation_deals(self.seed, numbers // game.players)
        seated = seating(numbers, game.players)
        games = Games(game, deals, seated, entrants=job.names, stand_ins=self.stand_ins)
        play_out(games, players)
        shares, returns = games.results()
        columns = (seated, shares, returns, games.moves, games.seconds.round(7))
        rows = zip(job.numbers, games.histories(), *(c.tolist() for c in columns), strict=True)
        position = None
        for row, (number, history, members, share, reward, moves, seconds) in enumerate(rows):
            deal, rotation = divmod(number, game.players)
            if position is None or rotation == 0:
                position = game.dump(games.starts[row])
            seats, forfeits = [job.names[m] for m in members], games.forfeits.get(row, [])
            result = share, reward, forfeits[0] if forfeits else None
            stand_ins = forfeits if games.has_stand_ins else []
            actions, luck = history
            record = make_record(
                game, self.seed, seats, position, actions, luck, *result, stand_ins
            )
            record |= {"deal": deal, "rotation": rotation, "moves": moves, "seconds": seconds}
            lines.append(record_line(record))
        winners = (shares > 0) @ (1 << np.arange(game.players))
        return Played(lines, np.where(winners, winners, _NOBODY).tolist(), [])
