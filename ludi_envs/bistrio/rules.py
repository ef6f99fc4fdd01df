"""The rules of Bistrio.

die      0 1 2    3 4 5    6 7 8       action 0 banks;
colour   white    red      blue        otherwise bit i rerolls die i
"""

from typing import NamedTuple

import numpy as np

from ludi_envs.bistrio.constants import ALL_DICE, BANK, N_ACTIONS, TOP_SCORE
from ludi_envs.bistrio.dice import draw_throw, lay_dice, pack_luck, unpack_luck
from ludi_envs.bistrio.state import LOCKED, ROLLS, ROUND, SCORE, STATE_SIZE, TOTALS
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit.compilation import inlined
from ludi_envs.randomness import derive


class BistrioRules(NamedTuple):
    players: int
    rounds: int
    target: int  # 0 without one
    finish_round: bool
    must_improve: bool
    set_aside: bool
    max_rolls: int  # 0 without a limit
    scores: np.ndarray  # by the white, red and blue hands
    top_score: int = TOP_SCORE


@inlined
def start(rules: BistrioRules, state: State, key: int) -> None:
    for index in range(STATE_SIZE):
        state[index] = 0
    throw_dice(rules, state, ALL_DICE, draw_throw(key, 0, 0, 0))


@inlined
def free_dice(rules: BistrioRules, state: State) -> int:
    """The dice that may be rerolled."""
    if state[SCORE] == rules.top_score or state[ROLLS] == rules.max_rolls:
        return 0
    return ALL_DICE & ~state[LOCKED]


@inlined
def _allows(rules: BistrioRules, free: int, action: int) -> bool:
    """Whether an action is legal when the dice `free` may be rerolled. It has no branch."""
    keeps_a_die = (action != free) | (not rules.set_aside)
    return (action == BANK) | ((action & ~free == 0) & keeps_a_die)


@inlined
def is_legal(rules: BistrioRules, state: State, action: int) -> bool:
    return _allows(rules, free_dice(rules, state), action)


@inlined
def write_mask(rules: BistrioRules, state: State, mask: np.ndarray) -> None:
    free = free_dice(rules, state)
    if free == ALL_DICE:  # by far the commonest case, and a plain fill
        for action in range(N_ACTIONS):
            mask[action] = 1
        mask[ALL_DICE] = _allows(rules, free, ALL_DICE)
    else:
        for action in range(N_ACTIONS):
            mask[action] = _allows(rules, free, action)


@inlined
def idle_action(rules: BistrioRules) -> int:
    return BANK


@inlined
def random_action(rules: BistrioRules, state: State, key: int) -> int:
    free = free_dice(rules, state)
    key = derive(key, 0)
    while not _allows(rules, free, key & free):
        key = derive(key, 0)
    return key & free


@inlined
def draw_luck(rules: BistrioRules, state: State, key: int) -> int:
    reroll = draw_throw(key, state[ROUND], state[TO_MOVE], state[ROLLS])
    next_round, next_seat = _next_turn(rules, state)
    return pack_luck(reroll, draw_throw(key, next_round, next_seat, 0))


@inlined
def play(rules: BistrioRules, state: State, action: int, luck: int) -> int:
    reroll, first_throw = unpack_luck(luck)
    points, rerolled = state[SCORE], 0
    if action != BANK:
        if rules.set_aside:
            state[LOCKED] = ALL_DICE & ~action
        rerolled = throw_dice(rules, state, action, reroll)
        if state[SCORE] > points or not rules.must_improve:
            return pack_luck(rerolled, 0)
        points = 0
    end_turn(rules, state, points)
    if state[OVER]:
        return pack_luck(rerolled, 0)
    state[LOCKED] = state[ROLLS] = 0
    return pack_luck(rerolled, throw_dice(rules, state, ALL_DICE, first_throw))


@inlined
def throw_dice(rules: BistrioRules, state: State, dice: int, throw: int) -> int:
    """Give the chosen dice their faces in `throw`, and return that part of it."""
    state[ROLLS] += 1
    return lay_dice(rules.scores, state, dice, throw)


@inlined
def end_turn(rules: BistrioRules, state: State, points: int) -> None:
    """Bank `points` and hand over the dice, which are not yet thrown again."""
    state[TOTALS + state[TO_MOVE]] += points
    state[ROUND], state[TO_MOVE] = _next_turn(rules, state)
    state[OVER] = is_finished(rules, state)


@inlined
def _next_turn(rules: BistrioRules, state: State) -> tuple[int, int]:
    """The round and the seat of the next turn."""
    if state[TO_MOVE] == rules.players - 1:
        return state[ROUND] + 1, 0
    return state[ROUND], state[TO_MOVE] + 1


@inlined
def is_finished(rules: BistrioRules, state: State) -> bool:
    if state[ROUND] >= rules.rounds:
        return True
    if rules.target == 0 or (rules.finish_round and state[TO_MOVE] != 0):
        return False
    return highest_total(rules, state) >= rules.target


@inlined
def highest_total(rules: BistrioRules, state: State) -> int:
    highest = 0
    for seat in range(rules.players):
        highest = max(highest, state[TOTALS + seat])
    return highest


@inlined
def share(rules: BistrioRules, state: State, seat: int) -> float:
    highest = highest_total(rules, state)
    winners = 0
    for other in range(rules.players):
        if state[TOTALS + other] == highest:
            winners += 1
    return 1 / winners if state[TOTALS + seat] == highest else 0.0


@inlined
def solo_return(rules: BistrioRules, state: State) -> float:
    return float(state[TOTALS])
