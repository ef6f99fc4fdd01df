"""Scoreboards, which are what is left of a position between two turns, and their values.

A scoreboard is a state without dice, in a standard form, so that equivalent ones share a key.
Alone, its value is the points still to come. With rivals it is each seat's share of the win, when
every seat plays for its own. Among moves that are equally good, a seat takes the most points.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ludi_agents.bistrio.exact.turn import TurnSolver
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.rules import BistrioRules, end_turn, highest_total
from ludi_envs.bistrio.state import ROUND, STATE_SIZE, TOTALS
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit import kernels
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.randomness import derive

# Work is counted, never timed. A unit takes about a millisecond on the machine of the docs.
MAX_WORK = 40_000
DECIMALS = 11  # of a value, so that rounding errors never outweigh the tie-break
BEATEN = -(2**40)  # the total of a player who can no longer catch up

_TIE_BREAK = 1e-12  # what the top score adds to a share, so as to choose among equals
_TURN_GOES_ON = -1  # in place of the points banked


class Scoreboards(NamedTuple):
    states: State
    keys: np.ndarray

    def rows(self, chosen: np.ndarray) -> "Scoreboards":
        return Scoreboards(self.states[chosen], self.keys[chosen])

    def distinct(self) -> tuple["Scoreboards", np.ndarray]:
        """Each scoreboard once, and where each of these went."""
        _, first, places = np.unique(self.keys, return_index=True, return_inverse=True)
        return self.rows(first), places


class Valuation(ABC):
    """The value of every scoreboard, whether it is solved or estimated."""

    def __init__(self, game: Bistrio, turn: TurnSolver) -> None:
        self.alone = game.players == 1
        self.each_turn_alike = self.alone and not game.rules.target
        self.rules = game.rules._replace(rounds=1) if self.each_turn_alike else game.rules
        self.turn = turn
        self.width = max(game.players - 1, 1)  # the last seat has what the others leave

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
        if not self.alone:
            worth[:, :, 0] += self.turn.points * (_TIE_BREAK / self.rules.top_score)
        return worth

    @abstractmethod
    def _values(self, scoreboards: Scoreboards, max_work: float) -> np.ndarray: ...

    def _final_values(self, scoreboards: Scoreboards) -> np.ndarray:
        """The values of finished scoreboards, and NaN for the others."""
        shares, returns = np.empty((2, len(scoreboards.keys), self.rules.players))
        kernels.write_results(self.rules, scoreboards.states, shares, returns)
        if self.alone:  # no points are to come
            return np.where(np.isnan(shares), np.nan, 0.0)
        return shares

    def _seen_by(self, movers: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Values with each row's mover first. A lone player's include the points that it banks."""
        if self.alone:
            return values + self.turn.points[:, np.newaxis]
        seats = (movers[:, np.newaxis] + np.arange(self.width)) % self.rules.players
        return np.take_along_axis(values, seats[:, np.newaxis], axis=2)


def scoreboards_of(rules: BistrioRules, states: State) -> Scoreboards:
    return scoreboards_after(rules, states, np.array([_TURN_GOES_ON]))


def scoreboards_after(rules: BistrioRules, states: State, points: np.ndarray) -> Scoreboards:
    """For each state in turn, the scoreboard after banking each of `points`."""
    count = len(states) * len(points)
    scoreboards = Scoreboards(np.zeros((count, STATE_SIZE), np.int64), np.empty(count, np.int64))
    _write_scoreboards(rules, np.ascontiguousarray(states), points, *scoreboards)
    return scoreboards


@compiled
def _write_scoreboards(
    rules: BistrioRules, states: State, points: np.ndarray, scoreboards: State, keys: np.ndarray
) -> None:
    for row in range(len(scoreboards)):
        scoreboard, banked = scoreboards[row], points[row % len(points)]
        _copy_scoreboard(rules, states[row // len(points)], scoreboard)
        if banked != _TURN_GOES_ON:
            end_turn(rules, scoreboard, banked)
        keys[row] = _standardise(rules, scoreboard)


@inlined
def _turns_to_come(rules: BistrioRules, scoreboard: State, seat: int) -> int:
    rounds = rules.rounds - scoreboard[ROUND]
    return rounds - 1 if seat < scoreboard[TO_MOVE] else rounds


@inlined
def _copy_scoreboard(rules: BistrioRules, state: State, scoreboard: State) -> None:
    # Under the rules of a single turn alone, any position of any game is that turn.
    scoreboard[TO_MOVE] = min(state[TO_MOVE], rules.players - 1)
    scoreboard[ROUND] = min(state[ROUND], rules.rounds - 1)
    for seat in range(rules.players):
        scoreboard[TOTALS + seat] = state[TOTALS + seat]


@compiled
def _standardise(rules: BistrioRules, scoreboard: State) -> int:
    """Forget beaten players' totals, keep only differences if no target matters, and hash."""
    lowest = highest = highest_total(rules, scoreboard)
    target_matters = False
    for seat in range(rules.players):
        turns = 0 if scoreboard[OVER] else _turns_to_come(rules, scoreboard, seat)
        most = scoreboard[TOTALS + seat] + rules.top_score * turns
        target_matters |= 0 < rules.target <= most and not scoreboard[OVER]
        if most < highest:
            scoreboard[TOTALS + seat] = BEATEN
        else:
            lowest = min(lowest, scoreboard[TOTALS + seat])
    key = 0 if scoreboard[OVER] else derive(scoreboard[ROUND], scoreboard[TO_MOVE])
    for seat in range(rules.players):
        if scoreboard[TOTALS + seat] != BEATEN and not target_matters:
            scoreboard[TOTALS + seat] -= lowest
        key = derive(key, scoreboard[TOTALS + seat])
    return key
