"""Playing a batch of games to the end, ply by ply."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ludi_arena.faults import Fault
from ludi_arena.players import Player
from ludi_envs.agent import RandomAgent
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit import kernels
from ludi_envs.randomness import agent_key
from ludi_envs.seating import global_seed, seat_seed

# Gets the rows, states and actions of player 0's moves before they are made.
Watcher = Callable[[np.ndarray, State, np.ndarray], None]

_STAND_IN = -1  # in place of a player's number


class Games:
    """Games in progress, one a row, with all that their records need.

    With three seats or more, a random stand-in takes over every seat of an entrant that forfeits.
    Otherwise, or without `stand_ins`, a forfeit ends the game.
    """

    def __init__(
        self,
        game: Game,
        deals: np.ndarray,
        seating: np.ndarray,
        luck: np.ndarray | None = None,
        *,
        entrants: Sequence[object] | None = None,
        stand_ins: bool = True,
        keep_moves: bool = True,
    ) -> None:
        """`seating[row, seat]` is a player's number. `entrants` says whose each player is.

        `deals` fix the agents' randomness, and unless `luck` is given the boards and throws too.
        """
        self.luck = deals if luck is None else luck
        self.game, self.deals, self.seating = game, deals, seating.copy()
        self._entrants = entrants or range(game.players)
        self.has_stand_ins = stand_ins and game.players > 2
        self.states = game.start_deals(self.luck)
        self.starts = self.states.copy()
        self.moves = np.zeros((len(deals), game.players), np.int64)
        self.seconds = np.zeros((len(deals), game.players))
        self.forfeits: dict[int, list[dict[str, Any]]] = {}
        """By row, each seat that gets no share, the first at fault first."""
        self.ply = 0
        self._stopped = np.zeros(len(deals), np.int64)
        self._log: list[tuple[ArrayLike, ...]] | None = [] if keep_moves else None

    def unfinished(self) -> np.ndarray:
        return ((self.states[:, OVER] | self._stopped) == 0).nonzero()[0]

    def keys(self, rows: np.ndarray, seats: np.ndarray) -> np.ndarray:
        keys, plies = np.empty((2, len(rows)), np.int64)
        plies.fill(self.ply)
        kernels.write_agent_keys(self.deals[rows], seats, plies, keys)
        return keys

    def play(self, rows: np.ndarray, actions: np.ndarray) -> None:
        """Make a legal move in each of `rows`."""
        states = self.states[rows]
        luck_used = self.game.play_in_place(states, actions, self.luck[rows])
        self.states[rows] = states
        self.note(rows, actions, luck_used)

    def note(self, rows: ArrayLike, actions: ArrayLike, luck_used: ArrayLike) -> None:
        if self._log is not None:
            self._log.append((rows, actions, luck_used))

    def forfeit(self, row: int, seat: int, fault: Fault) -> None:
        """End a game by a seat's fault, or give all its entrant's seats to a stand-in."""
        seated = self.seating[row].tolist()
        said = {k: v for k, v in fault._asdict().items() if v}
        if not self.has_stand_ins:
            self.forfeits[row], self._stopped[row] = [{"seat": seat, **said}], 1
            return
        forfeits = self.forfeits.setdefault(row, [])
        forfeits.append({"seat": seat, "ply": self.ply, **said})
        for other, number in enumerate(seated):
            if number != _STAND_IN and self._entrants[number] == self._entrants[seated[seat]]:
                if other != seat:
                    forfeits.append({"seat": other, "ply": self.ply})
                self.seating[row, other] = _STAND_IN

    def results(self) -> tuple[np.ndarray, np.ndarray]:
        """Every seat's share of the win, and its return."""
        shares, returns = np.empty((2, len(self.deals), self.game.players))
        kernels.write_results(self.game.rules, self.states, shares, returns)
        for row, forfeits in self.forfeits.items():
            seats = [forfeit["seat"] for forfeit in forfeits]
            shares[row], last_rewards = self.game.forfeit_result(seats, self.states[row])
            returns[row] = last_rewards + (0 if self.has_stand_ins else returns[row])
        return shares, returns

    def histories(self) -> Iterator[tuple[list[int], list[int]]]:
        """Each game's actions, and the luck that they used."""
        assert self._log is not None
        nothing = [np.empty(0, np.int64)] * 3
        rows, *log = map(np.concatenate, zip(nothing, *self._log, strict=True))
        actions, luck_used = np.array(log)[:, np.argsort(rows, kind="stable")].tolist()
        start = 0
        for end in np.bincount(rows, minlength=len(self.deals)).cumsum().tolist():
            yield actions[start:end], luck_used[start:end]
            start = end


def play_out(games: Games, players: Sequence[Player], watch: Watcher | None = None) -> None:
    """Play every game to its end, or to a forfeit that ends it."""
    _begin(games, players)
    if len(games.deals) == 1 and not watch:
        _play_single(games, players)
    while len(unfinished := games.unfinished()):
        to_move = games.states[unfinished, TO_MOVE]
        movers = games.seating[unfinished, to_move]
        numbers = sorted(set(movers.tolist()))
        for number in numbers:
            its_turn = movers == number if len(numbers) > 1 else slice(None)
            rows, seats = unfinished[its_turn], to_move[its_turn]
            if number == _STAND_IN:
                _stand_in(games, rows, seats)
            else:
                _move(games, players[number], rows, seats, watch if number == 0 else None)
        games.ply += 1


def _move(
    games: Games, player: Player, rows: np.ndarray, seats: np.ndarray, watch: Watcher | None
) -> None:
    """Make one player's move in each of `rows`, or note its forfeit."""
    states = games.states[rows]
    actions, faults, seconds = player.moves(states, games.keys(rows, seats))
    if faults:
        for index, fault in faults.items():
            games.forfeit(int(rows[index]), int(seats[index]), fault)
        if games.has_stand_ins:
            _stand_in(games, rows[list(faults)], seats[list(faults)])
        sound = np.delete(np.arange(len(rows)), list(faults))
        rows, seats, states, actions = (a[sound] for a in (rows, seats, states, actions))
    games.moves[rows, seats] += 1
    games.seconds[rows, seats] += seconds
    if watch and len(rows):
        watch(rows, states, actions)
    games.play(rows, actions)


def _play_single(games: Games, players: Sequence[Player]) -> None:
    """Play a lone game up to any forfeit. Arrays of one row would cost more than most moves do."""
    state = games.states[0]
    deal = int(games.deals[0])
    luck = int(games.luck[0])
    seated = [players[number] for number in games.seating[0]]
    moves, seconds = [0] * len(seated), [0.0] * len(seated)
    while not (state[OVER] or games.forfeits):
        seat = int(state[TO_MOVE])
        player = seated[seat]
        move, taken = player.move(state, agent_key(deal, seat, games.ply) if player.keyed else 0)
        if isinstance(move, Fault):
            games.forfeit(0, seat, move)
            if games.has_stand_ins:
                _stand_in(games, np.array([0]), np.array([seat]))
        else:
            moves[seat] += 1
            seconds[seat] += taken
            games.note([0], [move], [kernels.play_in_deal(games.game.rules, state, move, luck)])
        games.ply += 1
    games.moves[0], games.seconds[0] = moves, seconds


def _stand_in(games: Games, rows: np.ndarray, seats: np.ndarray) -> None:
    games.play(rows, RandomAgent(games.game, 0).choose(games.states[rows], games.keys(rows, seats)))


def _begin(games: Games, players: Sequence[Player]) -> None:
    """Seed the players that need it from the first game's deal and their seat in it."""
    for seat in range(games.game.players):
        number = games.seating[0, seat]
        if number == _STAND_IN or players[number].keyed or not len(games.unfinished()):
            continue
        deal = int(games.deals[0])
        if fault := players[number].guard.begin(seat_seed(deal, seat), global_seed(deal, seat)):
            for row, its_seat in np.argwhere(games.seating == number).tolist():
                games.forfeit(row, its_seat, fault)
