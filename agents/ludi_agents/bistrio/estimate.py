"""An estimate of each scoreboard's value, for games with too many scoreboards to solve.

The seats are taken to play on independently, each turn for the most points, except where they
have a score to aim at. That gives each seat its chance of every way to end the game. Those ways
are ranked, and the highest wins.
"""

import functools
from typing import NamedTuple

import numpy as np

from ludi_agents.bistrio.exact.lanes import LANES, side_by_side
from ludi_agents.bistrio.exact.rising_turn import RisingTurnSolver
from ludi_agents.bistrio.exact.scoreboards import DECIMALS, Scoreboards, Valuation
from ludi_agents.bistrio.exact.solution import cached_for
from ludi_agents.bistrio.exact.turn import TurnSolver
from ludi_agents.bistrio.odds import LOGISTIC_SLOPE
from ludi_envs.bistrio.constants import MAX_PLAYERS
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.state import ROUND, TOTALS
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.io.cache import Tables
from ludi_envs.jit.compilation import compiled

# In rounds until the end. Between the two, counting fades into a normal approximation.
_NEAR, _FAR = 12, 24
_MAX_TURNS_COUNTED = 2 * _FAR
_MAX_REMEMBERED = 200_000
_HASTE = 0.01  # a lone player prefers a point now to one that it expects later

# A tie among k seats is worth the integral of u^(k-1) from 0 to 1, which these make exact.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(MAX_PLAYERS // 2)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2


class TurnOdds(NamedTuple):
    """By level: the chance that a turn banks at least so much."""

    points: tuple[int, ...]
    usual: tuple[float, ...]  # when it is played for the most points
    aiming: tuple[float, ...]  # when it is played for that level


class _Endings(NamedTuple):
    """The chance of each way in which one seat's turns can go."""

    short: np.ndarray  # of the target, by the points gained
    reached: np.ndarray  # by the turn that reaches the target, and the points beyond it


class Estimate(Valuation):
    def __init__(self, game: Bistrio) -> None:
        super().__init__(game, _fastest_solver(game))
        self._odds = turn_odds(game)
        points = self.turn.points
        chances = _exactly(np.array(self._odds.usual))
        self._mean = chances @ points
        self._deviation = np.sqrt(chances @ (points - self._mean) ** 2)
        self._remembered: dict[int, np.ndarray] = {}

    def _values(self, scoreboards: Scoreboards, max_work: float) -> np.ndarray:
        if len(self._remembered) > _MAX_REMEMBERED:
            self._remembered = {}
        values, remembered = self._final_values(scoreboards), self._remembered
        estimate = self._points_to_come if self.alone else self._shares
        for row in np.flatnonzero(np.isnan(values[:, 0])).tolist():
            if (key := int(scoreboards.keys[row])) not in remembered:
                remembered[key] = estimate(scoreboards.states[row]).round(DECIMALS)
            values[row] = remembered[key]
        return values

    def _points_to_come(self, scoreboard: State) -> np.ndarray:
        """A lone player's value. It stops short of the target, and then tries for the top score."""
        turns, mean = self.rules.rounds - scoreboard[ROUND], self._mean
        room = (self.rules.target or np.inf) - 1 - scoreboard[TOTALS]
        spare_turns = max(turns - 1 - room / mean, 0)
        gets_top = 1 - (1 - self._odds.aiming[-1]) ** spare_turns
        last_turn = mean + gets_top * (self.rules.top_score - mean)
        return np.array([min(turns * mean, room * (1 - _HASTE) + last_turn)])

    def _shares(self, scoreboard: State) -> np.ndarray:
        """Each seat's share of the win: counted near the end, and approximated far from it."""
        rules = self.rules
        totals = scoreboard[TOTALS : TOTALS + rules.players]
        has_played = np.arange(rules.players) < scoreboard[TO_MOVE]
        rounds = int(rules.rounds - scoreboard[ROUND])
        target = rules.target
        if 0 < target <= totals.max():  # the round is being finished
            rounds, target = 1, 0
        horizon = min(rounds, (target - totals.max()) / self._mean) if target else rounds
        nearness = min(max((_FAR - horizon) / (_FAR - _NEAR), 0), 1)
        shares = np.zeros(rules.players)
        if nearness > 0:
            shares += nearness * _share_of_highest(self._ranks(totals, has_played, rounds, target))
        if nearness < 1:
            expected = np.where(has_played, totals - self._mean, totals)
            spread = self._deviation * np.sqrt(2 * horizon) / LOGISTIC_SLOPE
            weights = np.exp((expected - expected.max()) / spread)
            shares += (1 - nearness) * weights / weights.sum()
        return shares

    def _ranks(
        self, totals: np.ndarray, has_played: np.ndarray, rounds: int, target: int
    ) -> np.ndarray:
        """By seat: the chance of each rank. Totals come first, then ways to reach the target."""
        players, top = self.rules.players, self.rules.top_score
        counted, highest = min(rounds, _MAX_TURNS_COUNTED), totals.max()
        by_total, by_round = [], []
        for seat, (total, played) in enumerate(zip(totals.tolist(), has_played, strict=True)):
            turns = counted - 1 if played else counted
            can_reach_target = target and target - total <= turns * top
            need = target - total if can_reach_target else None
            informed = seat / (players - 1) if counted == rounds else 0.0
            short, reached = _endings(self._odds, need, turns, informed)
            # Rank 0 holds every total that is already beaten.
            ranks = np.maximum(np.arange(len(short)) + (total - highest + 1), 0)
            by_total.append(np.bincount(ranks, short, counted * top + 2))
            by_round.append(np.zeros((counted, top if self.rules.finish_round else players)))
            if self.rules.finish_round:
                by_round[seat][:turns] = reached[::-1]
            else:
                by_round[seat][:turns, -1 - seat] = reached[::-1].sum(axis=1)
        return np.hstack([by_total, np.reshape(by_round, (players, -1))])


def turn_odds(game: Bistrio) -> TurnOdds:
    alone = game.with_options(players=1, rounds=1, target=None, finish_round=False)

    def build() -> Tables:
        turn, usual, aiming = _fastest_solver(alone), [], []
        goals = (turn.points >= turn.points[1:, np.newaxis]).astype(float)
        for start in range(0, len(goals), LANES - 1):
            some = goals[start : start + LANES - 1]
            led_by_points = side_by_side(np.vstack([turn.points, some]))
            usual += turn.solve(led_by_points, LANES)[1 : 1 + len(some)].tolist()
            aiming += turn.solve(side_by_side(some))[: len(some)].tolist()
        chances = {"usual": np.array([1, *usual]), "aiming": np.array([1, *aiming])}
        return {"points": turn.points, **chances}

    tables = cached_for(alone, "turn-odds", build)
    return TurnOdds(**{name: tuple(table.tolist()) for name, table in tables.items()})


def _fastest_solver(game: Bistrio) -> TurnSolver:
    rises = game.rules.set_aside and game.rules.must_improve
    return (RisingTurnSolver if rises else TurnSolver)(game.rules)


def _exactly(at_least: np.ndarray) -> np.ndarray:
    """The chance of each level, from the chance of that level or a higher one."""
    return -np.diff(at_least, append=0)


@functools.lru_cache(maxsize=1024)
def _endings(odds: TurnOdds, need: int | None, turns: int, informed: float) -> _Endings:
    """The endings of a seat that lacks `need` points, and is partly `informed` of its last aim."""
    points, usual, aiming = map(np.array, odds)
    top = points[-1]
    # By the points that it lacks, if one turn can bring them: it aims at those. Row 0 has no aim.
    goals = np.searchsorted(points, np.arange(top + 1))[:, np.newaxis]
    at_least = np.maximum(usual, np.where(np.arange(len(points)) <= goals, aiming[goals], 0))
    chances, last_chances = _exactly(at_least), _exactly(at_least + informed * (aiming - at_least))
    endings = _Endings(np.zeros(need or turns * top + 1), np.zeros((turns, top)))
    _play_turns(points, chances, last_chances, need or 0, *endings)
    return endings


@compiled
def _play_turns(
    points: np.ndarray,
    chances: np.ndarray,
    last_chances: np.ndarray,
    need: int,
    short: np.ndarray,
    reached: np.ndarray,
) -> None:
    short[0], top = 1, points[-1]
    for turn in range(len(reached)):
        by_lack = last_chances if turn == len(reached) - 1 else chances
        for gained in range(min(turn * top, len(short) - 1), -1, -1):  # downwards, so in place
            here, short[gained] = short[gained], 0
            if here == 0:
                continue
            lack = need - gained if 0 < need - gained <= top else 0
            for level in range(len(points)):
                after, chance = gained + points[level], here * by_lack[lack, level]
                if after < len(short):
                    short[after] += chance
                else:
                    reached[turn, after - len(short)] += chance


def _share_of_highest(chances: np.ndarray) -> np.ndarray:
    """Each seat's share of the win, when each draws a rank by its row and equals share."""
    chances = np.maximum(chances[:, chances.any(axis=0)], 0)
    lower = chances.cumsum(axis=1) - (1 - _NODES[:, np.newaxis, np.newaxis]) * chances
    all_others_lower = lower.prod(axis=1, keepdims=True) / np.maximum(lower, 1e-300)
    return _WEIGHTS @ (chances * all_others_lower).sum(axis=2)
