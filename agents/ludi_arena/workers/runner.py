"""Playing a job's games and writing their records, and the worker that does so in a process."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ludi_agents.specs import Spec
from ludi_agents.user_code.identity import Identity, identify
from ludi_arena.faults import Fault
from ludi_arena.guard import Clock, TimedMove
from ludi_arena.match import Games, play_out
from ludi_arena.players import LocalPlayer, Player
from ludi_arena.schedule import BARRED, Job, seating, winners_of
from ludi_arena.workers.entrant import Loaded, attempt
from ludi_envs.game import Game
from ludi_envs.randomness import evaluation_deals
from ludi_envs.records import make_record, record_line

# These think for long about each move: a batch would gain nothing, and delay the records.
# Each has a quick form, to warm up with.
_SLOW_AGENTS = {"mcts": "mcts(simulations=8)"}


@dataclass
class Played:
    """A job's games: their records, their `winners_of`, and whether each had a forfeit."""

    lines: list[bytes] = field(default_factory=list)
    winners: list[int] = field(default_factory=list)
    forfeited: list[bool] = field(default_factory=list)
    identities: list[tuple[str, Identity]] = field(default_factory=list)
    """What has come to light of the entrants, by name."""


class Runner(NamedTuple):
    game: Game
    seed: int
    stand_ins: bool

    def play(self, job: Job, players: Sequence[Player], played: Played) -> None:
        """Play a job's games together, with a player for each name, and add them to `played`."""
        game = self.game
        numbers = np.array(job.numbers)
        deals = evaluation_deals(self.seed, numbers // game.players)
        seated = seating(numbers, game.players)
        games = Games(game, deals, seated, entrants=job.names, stand_ins=self.stand_ins)
        if job.barred:
            _forfeit_barred(games, job)
        play_out(games, players)
        shares, returns = (array.tolist() for array in games.results())
        moves, seconds = games.moves.tolist(), games.seconds.round(7).tolist()
        position = None
        for row, (actions, luck) in enumerate(games.histories()):
            deal, rotation = divmod(job.numbers[row], game.players)
            if position is None or rotation == 0:
                position = game._dump(games.starts[row])  # a check would be slow to compile
            seats = [job.names[member] for member in seated[row].tolist()]
            forfeits = games.forfeits.get(row, [])
            first_forfeit = forfeits[0] if forfeits else None
            stand_ins = forfeits if games.has_stand_ins else []
            result = shares[row], returns[row], first_forfeit, stand_ins
            record = make_record(game, self.seed, seats, position, actions, luck, *result)
            record |= {"deal": deal, "rotation": rotation}
            record |= {"moves": moves[row], "seconds": seconds[row]}
            played.lines.append(record_line(record))
            played.winners.append(winners_of(shares[row]))
            played.forfeited.append(bool(forfeits))


def _forfeit_barred(games: Games, job: Job) -> None:
    """Have each barred entrant forfeit at the first of its seats, before anybody moves."""
    for row, members in enumerate(games.seating.tolist()):
        names = [job.names[member] for member in members]
        for seat in sorted(map(names.index, job.barred)):
            games.forfeit(row, seat, Fault("timeout", BARRED))
            if not games.has_stand_ins:
                break


class WorkerProgram:
    """What a worker's process does: play the agents that run no user's code."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._players: dict[str, LocalPlayer] = {}

    def load(self, name: str, spec: Spec, runner: Runner, earlier: Identity | None) -> Loaded:
        """Load an agent, with no time limit: it may have a game to solve first."""
        self._runner = runner
        return attempt(lambda: self._load(name, spec, earlier))

    def play(self, job: Job, played: Played) -> Played:
        """Play a job, and give `played` back with its games."""
        players = [self._players[name] for name in job.names]
        for part in job.parts():
            self._runner.play(part, players, played)
        return played

    def choose(self, name: str, *arguments: Any) -> TimedMove:
        return self._players[name].guard.choose(*arguments)

    def _load(self, name: str, spec: Spec, earlier: Identity | None) -> Loaded:
        game, identity = self._runner.game, identify(spec, earlier=earlier)
        player = self._players[name] = LocalPlayer(game, spec, self._clock)
        # Ludi's agents get ready on their first move, and that is no part of their thinking.
        quick = _SLOW_AGENTS.get(spec.source.lower())
        agent = (LocalPlayer(game, quick, Clock()) if quick else player).guard.agent
        agent.choose(game.start_deal(0)[np.newaxis], np.zeros(1, np.int64))
        return Loaded(identity=identity, batched=not quick)
