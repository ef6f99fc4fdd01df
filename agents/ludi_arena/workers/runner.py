"""What a worker does: load entrants, play jobs, and write their records."""

import functools
import hashlib
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ludi_agents.specs import parse_spec
from ludi_arena.match import Games, play_out
from ludi_arena.plan import Plan
from ludi_arena.players import Clock, Fault, Player, one_line
from ludi_arena.schedule import Job, seating
from ludi_arena.workers.bundle import Workspace
from ludi_arena.workers.neighbours import Neighbours
from ludi_envs.randomness import evaluation_deals
from ludi_envs.records import make_record, record_line

# These think for long about each move: a batch would gain nothing, and delay the records.
# Each has a quick form, to warm up with.
_SLOW_AGENTS = {"mcts": "mcts(simulations=8)"}


class Loaded(NamedTuple):
    """What loading an entrant showed."""

    problem: str | None
    batched: bool = False
    digest: str = ""


class Played(NamedTuple):
    """A job's records, and for each game the seats that share its win, one bit a seat."""

    lines: list[bytes]
    winners: bytes


class Runner:
    def __init__(self, plan: Plan, workspace: Workspace, clock: Clock) -> None:
        self._plan, self._specs, self._clock = plan, workspace.specs, clock
        self._game = plan.make_game()
        self._neighbours = Neighbours(workspace.imports)
        self._players: dict[tuple[int, int], Player] = {}

    def load(self, entrant: int) -> Loaded:
        try:
            player = self._player(entrant, copy=0, seat=0)
        except BaseException as error:
            return Loaded(self._problem(entrant, error))
        is_slow = parse_spec(self._specs[entrant]).source.lower() in _SLOW_AGENTS
        return Loaded(None, player.keyed and not is_slow, _digest(self._specs[entrant]))

    def play(self, job: Job) -> Played:
        games, seated = self._deal(job)
        players = []
        for member, entrant in enumerate(job.members):
            seat = seated[0].tolist().index(member)
            try:
                players.append(self._player(entrant, job.members[:member].count(entrant), seat))
            except BaseException as error:
                if not parse_spec(self._specs[entrant]).attribute:
                    raise
                fault = Fault("error", f"could not be loaded: {self._problem(entrant, error)}")
                return self.forfeit(job, [], seat, fault)
        play_out(games, players, seated, self._clock)
        return self._records(job, games, seated)

    def forfeit(self, job: Job, actions: list[int], seat: int, fault: Fault) -> Played:
        """The record of one game that `seat` forfeited after these actions."""
        games, seated = self._deal(job)
        for action in actions:
            games.play(np.array([0]), np.array([action]))
        games.forfeit(0, seat, fault)
        return self._records(job, games, seated)

    def _player(self, entrant: int, copy: int, seat: int) -> Player:
        """An entrant at several seats has a `copy` for each, unless it keeps no state."""
        first = self._players.get((entrant, 0))
        if first and first.keyed:
            return first
        if (entrant, copy) not in self._players:
            arguments = self._game, self._specs[entrant], self._clock
            spec = parse_spec(self._specs[entrant])
            if spec.attribute:
                folder = spec.path.parent if spec.path else Path.cwd()
                enter = functools.partial(self._neighbours.enter, folder)
                self._players[entrant, copy] = self._clock.call(seat, 0, Player, *arguments, enter)
            else:  # no time limit: a built-in agent may have a game to solve first
                self._players[entrant, copy] = Player(*arguments)
                self._warm_up(entrant)
        return self._players[entrant, copy]

    def _warm_up(self, entrant: int) -> None:
        """Ludi's agents get ready on their first move, and that is no part of their thinking."""
        spec = self._specs[entrant]
        quick = _SLOW_AGENTS.get(parse_spec(spec).source.lower(), spec)
        player = self._players[entrant, 0] if quick == spec else Player(self._game, quick, Clock())
        player.warm_up()

    def _problem(self, entrant: int, error: BaseException) -> str:
        text = str(error).removeprefix(f"cannot load {self._specs[entrant]}: ")
        return one_line(text or type(error).__name__)

    def _deal(self, job: Job) -> tuple[Games, np.ndarray]:
        numbers, seats = np.array(job.numbers), self._game.players
        deals = evaluation_deals(self._plan.seed, numbers // seats)
        return Games(self._game, deals, keep_moves=True), seating(numbers, seats)

    def _records(self, job: Job, games: Games, seated: np.ndarray) -> Played:
        game, seed, lines = self._game, self._plan.seed, []
        names = [self._plan.entrants[entrant].name for entrant in job.members]
        shares, returns = games.results()
        columns = (seated, shares, returns, games.moves, games.seconds.round(7))
        rows = zip(job.numbers, games.histories(), *(c.tolist() for c in columns), strict=True)
        position = None
        for row, (number, history, members, share, reward, moves, seconds) in enumerate(rows):
            deal, rotation = divmod(number, game.players)
            if position is None or rotation == 0:
                position = game.dump(games.starts[row])
            seats, forfeit = [names[member] for member in members], games.forfeits.get(row)
            actions, luck = history
            record = make_record(game, seed, seats, position, actions, luck, share, reward, forfeit)
            record |= {"deal": deal, "rotation": rotation, "moves": moves, "seconds": seconds}
            lines.append(record_line(record))
        winners = np.packbits(shares > 0, axis=1, bitorder="little")
        return Played(lines, winners.tobytes())


def _digest(text: str) -> str:
    """Of the file that holds an agent's class, or of its weights."""
    spec = parse_spec(text)
    path = spec.path
    if path is None and spec.attribute:
        origin = getattr(sys.modules.get(spec.source), "__file__", None)
        path = Path(origin) if origin else None
    if path is None:
        return ""
    digest = hashlib.sha256()
    for part in sorted(path.glob("*.safetensors")) if path.is_dir() else [path]:
        if part.is_file():
            with part.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
