"""The value of every scoreboard, by backward induction over turns.

Alone, a value is the points still to come. With rivals it is each seat's share of the win, when
every seat plays for its own. Among moves that are equally good, a seat takes the most points.
"""

import functools
import multiprocessing
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ludi_agents.bistrio.exact.scoreboards import (
    Scoreboards,
    distinct,
    scoreboards_after,
    scoreboards_of,
)
from ludi_agents.bistrio.exact.simd import LANES
from ludi_agents.bistrio.exact.turn import TurnSolver
from ludi_agents.solver import OutOfReachError
from ludi_envs import make_game
from ludi_envs.bistrio.constants import ROUND, STATE_SIZE, TOP_SCORE
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.io.cache import cached_tables
from ludi_envs.io.progress import progress_bar
from ludi_envs.jit import kernels

# Work is counted, never timed. A unit takes about a millisecond on the machine of the docs.
MAX_WORK = 40_000
MAX_SCOREBOARDS = 1_000_000
_MAX_SCOREBOARDS_A_TURN = 100_000
_WORK_WORTH_A_BAR = 200

_DECIMALS = 11
_TIE_BREAK = 1e-12  # what 50 points add to a share, so as to choose among equals


class _Layer(NamedTuple):
    """The unsolved scoreboards of one turn."""

    keys: np.ndarray
    mover: int
    successors: np.ndarray  # by scoreboard and score banked: a row of `next_values`
    next_values: np.ndarray  # NaN in the rows that the next layer will give


class Solution:
    """The values of the scoreboards solved so far. Others are solved when they are asked for."""

    def __init__(self, game: Game) -> None:
        self.alone = game.players == 1
        self.each_turn_alike = self.alone and not game.rules.target
        self.rules = game.rules._replace(rounds=1) if self.each_turn_alike else game.rules
        self.turn = TurnSolver(game.rules)
        self.width = max(game.players - 1, 1)  # the last seat has what the others leave
        self.keys, self.values = np.empty(0, np.int64), np.empty((0, game.players))
        self.turn_work = self.turn.work(self.width) / (LANES // self.width)

    def start_values(self) -> np.ndarray:
        return self.values_of(np.zeros((1, STATE_SIZE), np.int64))[0]

    def values_of(self, states: State, max_work: float = MAX_WORK) -> np.ndarray:
        """Each seat's value at the start of each state's turn."""
        return self._values(scoreboards_of(self.rules, states), max_work)

    def stakes(self, states: State, max_work: float = MAX_WORK) -> np.ndarray:
        """By state and score: the value of banking it, to the mover and then the next seats."""
        values = self._values(scoreboards_after(self.rules, states, self.turn.points), max_work)
        return self._seen_by(states[:, TO_MOVE], values.reshape(len(states), -1, values.shape[1]))

    def worth(self, stakes: np.ndarray) -> np.ndarray:
        """Stakes as the turn's solver takes them: counted from a lost turn, with ties broken."""
        worth = stakes - stakes[:, :1]
        worth[:, :, 0] += self.turn.points * (0 if self.alone else _TIE_BREAK / TOP_SCORE)
        return worth

    def _seen_by(self, movers: np.ndarray, values: np.ndarray) -> np.ndarray:
        if self.alone:
            return values + self.turn.points[:, np.newaxis]
        seats = (movers[:, np.newaxis] + np.arange(self.width)) % self.rules.players
        return np.take_along_axis(values, seats[:, np.newaxis], axis=2)

    def _values(self, scoreboards: Scoreboards, max_work: float) -> np.ndarray:
        values = self._known(scoreboards)
        while len(missing := np.flatnonzero(np.isnan(values[:, 0]))):
            turns = (
                scoreboards.states[missing, ROUND] * LANES + scoreboards.states[missing, TO_MOVE]
            )
            earliest = missing[turns == turns.min()]
            first, _ = distinct(
                Scoreboards(scoreboards.states[earliest], scoreboards.keys[earliest])
            )
            self._solve(*self._layers_from(first, max_work))
            values = self._known(scoreboards)
        return values

    def _known(self, scoreboards: Scoreboards) -> np.ndarray:
        """The values of finished and solved scoreboards, and NaN for the others."""
        shares, returns = np.empty((2, len(scoreboards.keys), self.rules.players))
        kernels.write_results(self.rules, scoreboards.states, shares, returns)
        if self.alone:
            shares *= 0
        if len(self.keys):
            rows = np.minimum(np.searchsorted(self.keys, scoreboards.keys), len(self.keys) - 1)
            found = self.keys[rows] == scoreboards.keys
            shares[found] = self.values[rows[found]]
        return shares

    def _layers_from(self, scoreboards: Scoreboards, max_work: float) -> tuple[list[_Layer], float]:
        """The unsolved scoreboards that can follow those of one turn, and the work they take."""
        rules, layers, work, count = self.rules, [], 0.0, 0
        # A race to a target is nearly always over long before its last round. Earlier rounds
        # then repeat the stakes of later ones, and cost nothing more.
        racing = rules.target > 0 and not self.alone
        rounds_that_differ = 4 + rules.target // 10 if racing else rules.rounds
        while size := len(scoreboards.keys):
            rounds_left, mover = (
                rules.rounds - scoreboards.states[0, ROUND],
                scoreboards.states[0, TO_MOVE],
            )
            is_last = rounds_left == 1 and mover == rules.players - 1 and not self.alone
            if rounds_left <= rounds_that_differ:
                # In the last turn, little matters but the score to beat.
                work += self.turn_work * max(min(size, 3 * LANES) if is_last else size, LANES)
            count += size
            # No round has fewer scoreboards than the one before, until the end is in sight.
            still_to_come = size * rules.players * min(rounds_left // 2, rounds_that_differ)
            too_long = max(work, self.turn_work * still_to_come) > max_work
            if too_long or count > MAX_SCOREBOARDS or size > _MAX_SCOREBOARDS_A_TURN:
                raise OutOfReachError(
                    "too many scoreboards can follow to solve this exactly: choose fewer players, "
                    "fewer rounds or a lower target, or the expected_points agent, which plays "
                    "each turn for the most points"
                )
            after, places = distinct(scoreboards_after(rules, scoreboards.states, self.turn.points))
            values = self._known(after)
            successors = places.reshape(size, -1).astype(np.int32)
            layers.append(_Layer(scoreboards.keys, int(mover), successors, values))
            unsolved = np.isnan(values[:, 0]) & (after.states[:, OVER] == 0)
            scoreboards = Scoreboards(after.states[unsolved], after.keys[unsolved])
        return layers, work

    def _solve(self, layers: list[_Layer], work: float) -> None:
        solved: dict[bytes, np.ndarray] = {}
        values = [np.empty((0, self.rules.players))]
        total = sum(len(layer.keys) for layer in layers)
        shown = work >= _WORK_WORTH_A_BAR and multiprocessing.parent_process() is None
        with progress_bar("Solving", total, shown=shown) as advance:
            advance(0, "once for these rules")
            for keys, mover, successors, next_values in reversed(layers):
                next_values[np.isnan(next_values[:, 0])] = values[-1]
                stakes = self._seen_by(np.full(len(keys), mover), next_values[successors])
                own = stakes[:, 0] + self._solve_turns(self.worth(stakes), solved, advance)
                if not self.alone:
                    own = np.column_stack([own, 1 - own.sum(axis=1)]).clip(0, 1)
                values.append(np.roll(own, mover, axis=1).round(_DECIMALS))
        keys = np.concatenate([self.keys, *(layer.keys for layer in reversed(layers))])
        order = np.argsort(keys)
        self.keys, self.values = keys[order], np.concatenate([self.values, *values])[order]

    def _solve_turns(
        self, worths: np.ndarray, solved: dict[bytes, np.ndarray], advance: Callable[[int], None]
    ) -> np.ndarray:
        names = [worth.tobytes() for worth in worths]
        new = list({name: row for row, name in enumerate(names) if name not in solved}.values())
        advance(len(names) - len(new))
        groups = LANES // self.width
        for start in range(0, len(new), groups):
            rows = new[start : start + groups]
            lanes = self.turn.solve(side_by_side(worths[rows]), self.width)
            results = lanes[: groups * self.width].reshape(groups, -1)
            solved.update(zip((names[row] for row in rows), results, strict=False))
            advance(len(rows))
        return np.array([solved[name] for name in names])


def side_by_side(worths: np.ndarray) -> np.ndarray:
    """Several turns' worth tables as the lanes of one."""
    columns = np.column_stack(list(worths))
    return np.pad(columns, ((0, 0), (0, LANES - columns.shape[1])))


def solve_game(game: Game) -> Solution:
    """The whole game's solution, from the cache if it is there. Too large a game is refused."""
    return _solve_game(tuple(game.options.items()))


@functools.lru_cache(maxsize=8)
def _solve_game(options: tuple[tuple[str, object], ...]) -> Solution:

    game = make_game("Bistrio", **dict(options))
    solution = Solution(game)

    def build() -> dict[str, np.ndarray]:
        solution.start_values()
        return {"keys": solution.keys, "values": solution.values}

    name = "-".join(["bistrio-solution", *(str(value).lower() for _, value in options)])
    tables = cached_tables(name, build, type(game).__module__)
    solution.keys, solution.values = tables["keys"], tables["values"]
    return solution
