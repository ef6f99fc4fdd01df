"""Bistrio's `heuristic`: look one throw ahead.

It takes the reroll whose very next throw scores most on average, a lost turn counting as
nothing, and banks when no reroll beats the points in hand. The scoreboard matters only at the
end. It banks a certain win. And on its own last turn, if banking would leave it behind, or level
with nobody left to play, it goes for the best chance of overtaking instead of for points.
"""

import functools
from typing import Any

import numpy as np

from ludi_agents.bistrio.odds import KEEP_INDEX, LevelOdds, banked, level_odds, odds_row
from ludi_envs.agent import KeyedAgent
from ludi_envs.bistrio.constants import BANK, HANDS
from ludi_envs.bistrio.dice import hand
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.rules import BistrioRules, free_dice, highest_total, is_legal
from ludi_envs.bistrio.state import DICE, LOCKED, ROLLS, ROUND, SCORE, TOTALS
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.io.cache import cached_tables
from ludi_envs.jit.compilation import compiled, inlined

_UNKNOWN = -1
# By hand and by the three bits of an action for it: whether no lower bits keep the same faces.
_IS_FIRST_WAY = np.array(
    [[row.index(keep) == bits for bits, keep in enumerate(row)] for row in KEEP_INDEX.tolist()]
)


class Heuristic(KeyedAgent):
    game: Bistrio

    def __init__(self, game: Bistrio, seed: int | None = None) -> None:
        super().__init__(game, seed)
        _ = self._for_points  # built now, rather than on the first move's clock

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_odds", "_for_points")}

    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        actions = np.empty(len(states), np.int64)
        worth = self._new_worth()
        _choose(self.game.rules, self._odds, self._for_points, states, worth, actions)
        return actions

    def choose_one(self, state: State, key: int) -> int:
        action = self.game.run(_look_up, self._for_points, state)
        if action == _UNKNOWN:
            return self.game.run(_work_out, self._odds, state, self._new_worth())
        return action

    def _new_worth(self) -> np.ndarray:
        return np.empty(len(self._odds.levels), np.float32)

    @functools.cached_property
    def _odds(self) -> LevelOdds:
        return level_odds(self.game)

    @functools.cached_property
    def _for_points(self) -> np.ndarray:
        """By the three hands: the action that goes for points when every die is free."""
        game, odds = self.game, self._odds
        rules = game.rules._replace(players=1)

        def build() -> dict[str, np.ndarray]:
            actions = np.full(rules.scores.shape, _UNKNOWN, np.int16)
            unknown = actions.copy()
            chosen = np.empty(actions[0].size, np.int64)
            for white in range(len(actions)):
                _choose(rules, odds, unknown, _first_throws(game, white), self._new_worth(), chosen)
                actions[white] = chosen.reshape(actions[white].shape)
            return {"actions": actions}

        options = *game.scoring, int(rules.must_improve), int(rules.set_aside)
        return cached_tables("-".join(map(str, ("heuristic", *options))), build)["actions"]


OneThrowAhead = Heuristic  # its name in environments that Ludi 0.1 pickled


def _first_throws(game: Bistrio, white: int) -> State:
    """Every first throw that has one white hand, by its red and blue hands."""
    states = np.zeros((len(HANDS), len(HANDS), game.state_size), np.int64)
    states[..., DICE : DICE + 3] = HANDS[white]
    states[..., DICE + 3 : DICE + 6] = HANDS[:, np.newaxis]
    states[..., DICE + 6 : DICE + 9] = HANDS
    states[..., SCORE], states[..., ROLLS] = game.rules.scores[white], 1
    return states.reshape(-1, game.state_size)


@compiled
def _choose(
    rules: BistrioRules,
    odds: LevelOdds,
    for_points: np.ndarray,
    states: State,
    worth: np.ndarray,
    actions: np.ndarray,
) -> None:
    for row in range(len(states)):
        actions[row] = _look_up(rules, for_points, states[row])
    for row in range(len(states)):  # apart, so that the look-ups wait for memory together
        if actions[row] == _UNKNOWN:
            actions[row] = _work_out(rules, odds, states[row], worth)


@inlined
def _look_up(rules: BistrioRules, for_points: np.ndarray, state: State) -> int:
    """The action, where it is plain or depends on the throw alone. Otherwise `_UNKNOWN`."""
    reached = state[TOTALS + state[TO_MOVE]] + state[SCORE]
    ends_at_target = rules.players > 1 and rules.target > 0 and not rules.finish_round
    if free_dice(rules, state) == 0 or (ends_at_target and reached >= rules.target):
        return BANK
    if _plays_to_win(rules, state):
        return BANK if _share(rules, state, state[SCORE]) == 1 else _UNKNOWN
    if state[LOCKED]:
        return _UNKNOWN
    return for_points[hand(state, 0), hand(state, 1), hand(state, 2)]


@compiled
def _work_out(rules: BistrioRules, odds: LevelOdds, state: State, worth: np.ndarray) -> int:
    """The best of banking and every reroll. `worth` is room for a float32 for each level."""
    points, plays_to_win = state[SCORE], _plays_to_win(rules, state)
    first_level = 0  # that is worth anything
    for level in range(len(worth)):
        after = banked(rules, state, odds.levels[level])
        worth[level] = _share(rules, state, after) if plays_to_win else after
        if first_level == level and worth[level] == 0:
            first_level += 1
    best = BANK
    best_worth = _share(rules, state, points) if plays_to_win else float(points)
    best_worth *= 1 + 1e-5  # rounding must not make a reroll look better than an equal bank
    white, red, blue = hand(state, 0), hand(state, 1), hand(state, 2)
    locked = state[LOCKED]
    for blues in range(8):
        if not _is_new(blue, blues, locked >> 6):
            continue
        for reds in range(8):
            if not _is_new(red, reds, (locked >> 3) & 7):
                continue
            for whites in range(8):
                action = whites | reds << 3 | blues << 6
                if action and _is_new(white, whites, locked & 7) and is_legal(rules, state, action):
                    kept = KEEP_INDEX[white, whites], KEEP_INDEX[red, reds], KEEP_INDEX[blue, blues]
                    chances, expected = odds.chances[odds_row(*kept)], np.float32(0)
                    for level in range(first_level, len(worth)):
                        expected += chances[level] * worth[level]
                    if expected > best_worth:
                        best, best_worth = action, float(expected)
    return best


@inlined
def _is_new(colour_hand: int, thrown: int, locked: int) -> bool:
    """Whether to try throwing these dice of a colour: no lower bits would do the same."""
    # Of two equal dice the first may be locked, and then only the second can be thrown.
    return thrown & locked == 0 if locked else _IS_FIRST_WAY[colour_hand, thrown]


@inlined
def _plays_to_win(rules: BistrioRules, state: State) -> bool:
    """Whether this is the mover's last turn, and it knows the total that it must beat."""
    if rules.players == 1:
        return False
    is_last_round = state[ROUND] == rules.rounds - 1
    if rules.target > 0:
        reached = max(highest_total(rules, state), state[TOTALS + state[TO_MOVE]] + state[SCORE])
        is_last_round |= reached >= rules.target
    is_last_seat = state[TO_MOVE] == rules.players - 1
    return is_last_round and (is_last_seat or _share(rules, state, state[SCORE]) == 0)


@inlined
def _share(rules: BistrioRules, state: State, points: int) -> float:
    """The mover's share of the win if it banked `points` and the game ended there."""
    total, winners = state[TOTALS + state[TO_MOVE]] + points, 1
    for seat in range(rules.players):
        if seat != state[TO_MOVE]:
            if state[TOTALS + seat] > total:
                return 0.0
            if state[TOTALS + seat] == total:
                winners += 1
    return 1 / winners
