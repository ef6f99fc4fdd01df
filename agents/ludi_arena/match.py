"""Playing a batch of games to the end, ply by ply."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ludi_arena.players import Clock, Fault, Player
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit import kernels
from ludi_envs.randomness import derive_each

# Gets a player's number, and the rows, states and actions of its moves before they are made.
Watcher = Callable[[int, np.ndarray, State, np.ndarray], None]


class Games:
    """Games in progress, one a row, with all that their records need."""

    def __init__(self, game: Game, deals: np.ndarray, keep_moves: bool) -> None:
        self.game, self.deals = game, deals
        self.states = np.empty((len(deals), game.state_size), np.int64)
        kernels.start_rows(game.rules, self.states, deals)
        self.starts = self.states.copy()
        self.moves = np.zeros((len(deals), game.players), np.int64)
        self.seconds = np.zeros((len(deals), game.players))
        self.forfeits: dict[int, dict[str, Any]] = {}
        self._stopped = np.zeros(len(deals), np.int64)
        self._log = [np.empty((3, 0), np.int64)] if keep_moves else None

    def unfinished(self) -> np.ndarray:
        return ((self.states[:, OVER] | self._stopped) == 0).nonzero()[0]

    def keys(self, rows: np.ndarray, seats: np.ndarray, ply: int) -> np.ndarray:
        keys = np.empty(len(rows), np.int64)
        kernels.write_agent_keys(self.deals[rows], seats, np.full(len(rows), ply), keys)
        return keys

    def play(self, rows: np.ndarray, actions: np.ndarray) -> None:
        """Make a legal move in each of `rows`."""
        self.moves[rows, self.states[rows, TO_MOVE]] += 1
        luck_used = np.empty(len(rows), np.int64)
        kernels.play_rows(self.game.rules, self.states, rows, actions, self.deals, luck_used)
        if self._log is not None:
            self._log.append(np.array([rows, actions, luck_used]))

    def forfeit(self, row: int, seat: int, fault: Fault) -> None:
        self.forfeits[int(row)] = {"seat": int(seat), **fault._asdict()}
        self._stopped[row] = 1

    def results(self) -> tuple[np.ndarray, np.ndarray]:
        """Every seat's share of the win, and its return."""
        shares, returns = np.empty((2, len(self.deals), self.game.players))
        kernels.write_results(self.game.rules, self.states, shares, returns)
        for row, forfeit in self.forfeits.items():
            shares[row], last_rewards = self.game.forfeit_result(forfeit["seat"])
            returns[row] += last_rewards
        return shares, returns

    def histories(self) -> Iterator[tuple[list[int], list[int]]]:
        """Each game's actions, and the luck that they used."""
        assert self._log is not None
        log = np.concatenate(self._log, axis=1)
        actions, luck_used = log[1:, np.argsort(log[0], kind="stable")].tolist()
        start = 0
        for end in self.moves.sum(axis=1).cumsum().tolist():
            yield actions[start:end], luck_used[start:end]
            start = end


def play_out(
    games: Games,
    players: Sequence[Player],
    seating: np.ndarray,
    clock: Clock,
    watch: Watcher | None = None,
) -> None:
    """Play every game to its end or to a forfeit. `seating[row, seat]` is a player's number."""
    _begin(games, players, seating)
    ply = 0
    while len(unfinished := games.unfinished()):
        to_move = games.states[unfinished, TO_MOVE]
        movers = seating[unfinished, to_move]
        for number in sorted(set(movers.tolist())):
            its_turn = movers == number
            rows, seats = unfinished[its_turn], to_move[its_turn]
            states, keys = games.states[rows], games.keys(rows, seats, ply)
            started = clock.now()
            actions, faults = players[number].moves(seats, states, keys)
            seconds = (clock.now() - started) / len(rows)
            if faults:
                for index, fault in faults.items():
                    games.forfeit(rows[index], seats[index], fault)
                sound = np.delete(np.arange(len(rows)), list(faults))
                rows, seats, states, actions = (a[sound] for a in (rows, seats, states, actions))
            games.seconds[rows, seats] += seconds
            if watch and len(rows):
                watch(number, rows, states, actions)
            games.play(rows, actions)
            clock.played(actions)
        ply += 1


def _begin(games: Games, players: Sequence[Player], seating: np.ndarray) -> None:
    """Seed the players that need it from the first game's deal and their seat in it."""
    for seat, number in enumerate(seating[0].tolist()):
        if players[number].keyed or not len(games.unfinished()):
            continue
        key = games.keys(np.array([0]), np.array([seat]), 0)[0]
        own_seed, global_seed = (derive_each(key, np.arange(2)) % 2**32).tolist()
        if fault := players[number].begin(seat, own_seed, global_seed):
            for row, its_seat in zip(*(seating == number).nonzero(), strict=True):
                games.forfeit(row, its_seat, fault)
