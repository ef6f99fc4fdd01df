"""The exact value of every scoreboard, by backward induction over turns."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ludi_agents.bistrio.exact.lanes import LANES, side_by_side
from ludi_agents.bistrio.exact.scoreboards import (
    DECIMALS,
    MAX_WORK,
    Scoreboards,
    Valuation,
    scoreboards_after,
    scoreboards_of,
)
from ludi_agents.bistrio.exact.turn import TurnSolver
from ludi_agents.bistrio.odds import points_scale
from ludi_agents.solver import OutOfReachError
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.state import ROUND, STATE_SIZE
from ludi_envs.constants import OVER, TO_MOVE
from ludi_envs.io.cache import COMPUTING, Tables, cached_tables
from ludi_envs.io.waits import waiting

MAX_SCOREBOARDS = 1_000_000
_MAX_SCOREBOARDS_A_TURN = 100_000
_WORK_WORTH_SHOWING = 200


class _Layer(NamedTuple):
    """The unsolved scoreboards of one turn."""

    keys: np.ndarray
    mover: int
    successors: np.ndarray  # by scoreboard and score banked: a row of `next_values`
    next_values: np.ndarray  # NaN in the rows that the next layer will give


class Solution(Valuation):
    """The values of the scoreboards solved so far. Others are solved when they are asked for."""

    _pace = 10  # what a slow player banks in a turn, under the default rules

    def __init__(self, game: Bistrio) -> None:
        super().__init__(game, TurnSolver(game.rules))
        self.keys, self.values = np.empty(0, np.int64), np.empty((0, game.players))
        self.turn_work = self._work_a_turn(self.width)
        self._pace = max(round(self._pace * points_scale(game.scoring)), 1)

    @property
    def rounds_to_target(self) -> int:
        """A generous count, for weighing work."""
        return self.rules.target // self._pace

    def all_layers(self, width: int) -> tuple[list[_Layer], float]:
        """The whole game's scoreboards, if they can be solved with `width` lanes for each."""
        start = scoreboards_of(self.rules, np.zeros((1, STATE_SIZE), np.int64))
        return self._layers_from(start, MAX_WORK, width, self._final_values)

    def draws_and_turns(self) -> np.ndarray:
        """Under perfect play, the chance of a shared win and the mean number of turns.

        They ride through the induction in lanes beside the mover's share, which decides.
        """
        rules = self.rules
        width = 3 if rules.target else 2  # without a target, every game has the same length
        layers, work = self.all_layers(width)
        shares, figures = np.empty((0, rules.players)), np.empty((0, width - 1))
        with _solving(self.turn, layers, work) as turns:
            for keys, mover, successors, next_shares in reversed(layers):
                goes_on = np.isnan(next_shares[:, 0])
                next_shares[goes_on] = shares
                later = np.zeros((len(goes_on), width))
                later[:, 0] = next_shares[:, mover]
                later[:, 1] = next_shares.max(axis=1) < 1  # whether a finished game is drawn
                later[goes_on, 1:] = figures
                later[:, 2:] += 1
                stakes = later[successors]
                figures = (stakes[:, 0] + turns.solve(self.worth(stakes)))[:, 1:].round(DECIMALS)
                shares = self.values[np.searchsorted(self.keys, keys)]
        return figures[0] if rules.target else np.append(figures[0], len(layers))

    def _work_a_turn(self, width: int) -> float:
        return self.turn.work(width) / (LANES // width)

    def _values(self, scoreboards: Scoreboards, max_work: float) -> np.ndarray:
        values, states = self._known(scoreboards), scoreboards.states
        while len(missing := np.flatnonzero(np.isnan(values[:, 0]))):
            played = states[missing, ROUND] * self.rules.players + states[missing, TO_MOVE]
            earliest, _ = scoreboards.rows(missing[played == played.min()]).distinct()
            self._solve(*self._layers_from(earliest, max_work, self.width, self._known))
            values = self._known(scoreboards)
        return values

    def _known(self, scoreboards: Scoreboards) -> np.ndarray:
        """The values of finished and solved scoreboards, and NaN for the others."""
        values = self._final_values(scoreboards)
        if len(self.keys):
            rows = np.minimum(np.searchsorted(self.keys, scoreboards.keys), len(self.keys) - 1)
            found = self.keys[rows] == scoreboards.keys
            values[found] = self.values[rows[found]]
        return values

    def _layers_from(
        self,
        scoreboards: Scoreboards,
        max_work: float,
        width: int,
        known: Callable[[Scoreboards], np.ndarray],
    ) -> tuple[list[_Layer], float]:
        """The unknown scoreboards that can follow those of one turn, and the work they take."""
        rules, layers, work, count = self.rules, [], 0.0, 0
        turn_work = self._work_a_turn(width)
        # A race to a target is nearly always over long before its last round. Earlier rounds
        # then repeat the stakes of later ones, and cost nothing more.
        racing = rules.target > 0 and not self.alone
        rounds_that_differ = 4 + self.rounds_to_target if racing else rules.rounds
        while size := len(scoreboards.keys):
            first = scoreboards.states[0]
            rounds_left = rules.rounds - first[ROUND]
            mover = int(first[TO_MOVE])
            is_last = rounds_left == 1 and mover == rules.players - 1 and not self.alone
            if rounds_left <= rounds_that_differ:
                # In the last turn, little matters but the score to beat.
                distinct_turns = min(size, 3 * LANES) if is_last else size
                work += turn_work * max(distinct_turns, LANES)
            count += size
            # No round has fewer scoreboards than the one before, until the end is in sight.
            still_to_come = size * rules.players * min(rounds_left // 2, rounds_that_differ)
            too_long = max(work, turn_work * still_to_come) > max_work
            if too_long or count > MAX_SCOREBOARDS or size > _MAX_SCOREBOARDS_A_TURN:
                raise OutOfReachError(
                    "too many scoreboards can follow to solve this exactly: choose fewer players, "
                    "fewer rounds or a lower target; or the expert agent, which plays any table, "
                    "or expected_points, which plays each turn for the most points"
                )
            after = scoreboards_after(rules, scoreboards.states, self.turn.points)
            after, places = after.distinct()
            values = known(after)
            successors = places.reshape(size, -1).astype(np.int32)
            layers.append(_Layer(scoreboards.keys, mover, successors, values))
            scoreboards = after.rows(np.isnan(values[:, 0]) & (after.states[:, OVER] == 0))
        return layers, work

    def _solve(self, layers: list[_Layer], work: float) -> None:
        """Solve the layers from the last to the first, and add them to what is known."""
        values = [np.empty((0, self.rules.players))]
        with _solving(self.turn, layers, work) as turns:
            for keys, mover, successors, next_values in reversed(layers):
                next_values[np.isnan(next_values[:, 0])] = values[-1]
                stakes = self._seen_by(np.full(len(keys), mover), next_values[successors])
                own = stakes[:, 0] + turns.solve(self.worth(stakes))
                if not self.alone:
                    own = np.column_stack([own, 1 - own.sum(axis=1)]).clip(0, 1)
                values.append(np.roll(own, mover, axis=1).round(DECIMALS))
        keys = np.concatenate([self.keys, *(layer.keys for layer in reversed(layers))])
        order = np.argsort(keys)
        self.keys, self.values = keys[order], np.concatenate([self.values, *values])[order]


class _Turns:
    """Solves the turns of one layer at a time, and no turn twice. It reports how far it is."""

    def __init__(self, turn: TurnSolver, total: int, report: Callable[[str], None]) -> None:
        self._turn, self._total, self._report = turn, total, report
        self._solved: dict[bytes, np.ndarray] = {}
        self._done = 0

    def solve(self, worths: np.ndarray) -> np.ndarray:
        """Each lane's expected worth, from worth tables by scoreboard, score and lane."""
        names = [worth.tobytes() for worth in worths]
        width = worths.shape[2]
        new = list({n: row for row, n in enumerate(names) if n not in self._solved}.values())
        self._done += len(names) - len(new)
        groups = LANES // width
        for start in range(0, len(new), groups):
            rows = new[start : start + groups]
            lanes = self._turn.solve(side_by_side(worths[rows]), width)
            for group, row in enumerate(rows):
                self._solved[names[row]] = lanes[group * width : (group + 1) * width]
            self._done += len(rows)
            self._report(f"solving Bistrio, {self._done:,} of {self._total:,} scoreboards")
        return np.array([self._solved[name] for name in names])


@contextlib.contextmanager
def _solving(turn: TurnSolver, layers: list[_Layer], work: float) -> Iterator[_Turns]:
    total = sum(len(layer.keys) for layer in layers)
    if work < _WORK_WORTH_SHOWING:
        yield _Turns(turn, total, lambda _: None)
        return
    with waiting(COMPUTING, "solving Bistrio") as report:
        yield _Turns(turn, total, report)


def solve_game(game: Bistrio) -> Solution:
    """The whole game's solution, from the cache if it is there. Too large a game is refused."""
    solution = _solve_game(tuple(game.options.items()))
    if isinstance(solution, str):
        raise OutOfReachError(solution)
    return solution


def cached_for(game: Bistrio, what: str, build: Callable[[], Tables]) -> Tables:
    name = "-".join([f"bistrio-{what}", *(str(value).lower() for value in game.options.values())])
    return cached_tables(name, build)


@functools.lru_cache(maxsize=8)
def _solve_game(options: tuple[tuple[str, object], ...]) -> Solution | str:
    """The solution, or why there is none. That is cached too, as it can take a second to find."""
    game = Bistrio(dict(options))
    solution = Solution(game)

    def build() -> Tables:
        solution.start_values()
        return {"keys": solution.keys, "values": solution.values}

    try:
        tables = cached_for(game, "solution", build)
    except OutOfReachError as refusal:
        return str(refusal)
    solution.keys, solution.values = tables["keys"], tables["values"]
    return solution
