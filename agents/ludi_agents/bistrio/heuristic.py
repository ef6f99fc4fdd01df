"""Bistrio's `heuristic`: look one throw ahead.

It takes the reroll whose very next throw scores most on average, a lost turn counting as
nothing, and banks when no reroll beats the points in hand. The scoreboard matters only at the
end. It banks a certain win. And on its own last turn, if banking would leave it behind, or level
with nobody left to play, it goes for the best chance of overtaking instead of for points.
"""

import numpy as np

from ludi_agents.bistrio.odds import (
    IS_FIRST_WAY,
    KEEP_INDEX,
    LEVELS,
    N_LEVELS,
    level_odds,
    odds_row,
)
from ludi_envs.agent import KeyedAgent
from ludi_envs.bistrio.constants import BANK, N_ACTIONS, ROUND, SCORE, TOTALS
from ludi_envs.bistrio.rules import BistrioRules, hand, highest_total, is_legal
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit.compilation import compiled, inlined


class Heuristic(KeyedAgent):
    def __init__(self, game: Game, seed: int | None = None) -> None:
        super().__init__(game, seed)
        level_odds(game.options["runs"])  # built now, rather than on the first move's clock

    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        actions, worth = np.empty(len(states), np.int64), np.empty(N_LEVELS, np.float32)
        _choose(self.game.rules, level_odds(self.game.options["runs"]), states, worth, actions)
        return actions


OneThrowAhead = Heuristic  # its name in environments that version 1 pickled


@compiled
def _choose(
    rules: BistrioRules, odds: np.ndarray, states: State, worth: np.ndarray, actions: np.ndarray
) -> None:
    for row in range(len(states)):
        actions[row] = best_action(rules, odds, states[row], worth)


@compiled
def best_action(rules: BistrioRules, odds: np.ndarray, state: State, worth: np.ndarray) -> int:
    """`worth` is room for a float32 for each level."""
    points, seat = state[SCORE], state[TO_MOVE]
    total = state[TOTALS + seat]
    racing = rules.players > 1 and rules.target > 0
    if racing and not rules.finish_round and total + points >= rules.target:
        return BANK
    reached = max(highest_total(rules, state), total + points)
    last_round = state[ROUND] == rules.rounds - 1 or (racing and reached >= rules.target)
    plays_to_win = rules.players > 1 and last_round
    if plays_to_win and seat < rules.players - 1:
        plays_to_win = _share(rules, state, points) == 0
    for level in range(N_LEVELS):
        banked = 0 if rules.must_improve and LEVELS[level] <= points else LEVELS[level]
        worth[level] = _share(rules, state, banked) if plays_to_win else banked
    best, best_worth = BANK, _share(rules, state, points) if plays_to_win else float(points)
    best_worth *= 1 + 1e-5  # rounding must not make a reroll look better than an equal bank
    white, red, blue = hand(state, 0), hand(state, 1), hand(state, 2)
    first_level = 0
    while first_level < N_LEVELS and worth[first_level] == 0:
        first_level += 1
    for action in range(1, N_ACTIONS):
        whites, reds, blues = action & 7, action >> 3 & 7, action >> 6
        is_new = IS_FIRST_WAY[white, whites] & IS_FIRST_WAY[red, reds] & IS_FIRST_WAY[blue, blues]
        # Of two equal dice the first may be locked, and then only the second can be thrown.
        if (is_new or rules.set_aside) and is_legal(rules, state, action):
            kept = KEEP_INDEX[white, whites], KEEP_INDEX[red, reds], KEEP_INDEX[blue, blues]
            chances, expected = odds[odds_row(*kept)], np.float32(0)
            for level in range(first_level, N_LEVELS):
                expected += chances[level] * worth[level]
            if expected > best_worth:
                best, best_worth = action, float(expected)
    return best


@inlined
def _share(rules: BistrioRules, state: State, points: int) -> float:
    """The mover's share of the win if it banked `points` and the game ended there."""
    total, level_with = state[TOTALS + state[TO_MOVE]] + points, 1
    for seat in range(rules.players):
        if seat != state[TO_MOVE]:
            if state[TOTALS + seat] > total:
                return 0.0
            level_with += state[TOTALS + seat] == total
    return 1 / level_with
