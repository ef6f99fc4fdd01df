"""The rules of Bistrio.

die      0 1 2    3 4 5    6 7 8       action 0 banks;
colour   white    red      blue        otherwise bit i rerolls die i
"""

from typing import NamedTuple

import numpy as np

from ludi_envs.bistrio.constants import (
    ALL_DICE,
    BANK,
    DICE,
    HAND_INDEX,
    LOCKED,
    N_ACTIONS,
    ROLLS,
    ROUND,
    SCORE,
    SORTED_COLOURS,
    STATE_SIZE,
    THREE_FACES,
    THROW_BITS,
    THROW_MASK,
    THROWN_DIGITS,
    TOP_SCORE,
    TOTALS,
)
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit.compilation import inlined
from ludi_envs.jit.prefetch import CACHE_LINE, prefetch
from ludi_envs.randomness import derive


class BistrioRules(NamedTuple):
    players: int
    rounds: int
    target: int  # 0 without one
    finish_round: bool
    must_improve: bool
    set_aside: bool
    max_rolls: int  # 0 without a limit
    scores: np.ndarray


@inlined
def start(rules: BistrioRules, state: State, key: int) -> None:
    for index in range(STATE_SIZE):
        state[index] = 0
    throw_dice(rules, state, ALL_DICE, _throw(key, 0, 0, 0))


@inlined
def free_dice(rules: BistrioRules, state: State) -> int:
    """The dice that may be rerolled."""
    if state[SCORE] == TOP_SCORE or state[ROLLS] == rules.max_rolls:
        return 0
    return ALL_DICE & ~state[LOCKED]


@inlined
def _allows(rules: BistrioRules, free: int, action: int) -> bool:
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
    """Two throws: this turn's next one in the high bits, the next turn's first in the low."""
    reroll = _throw(key, state[ROUND], state[TO_MOVE], state[ROLLS])
    next_round, next_seat = _next_turn(rules, state)
    return reroll << THROW_BITS | _throw(key, next_round, next_seat, 0)


@inlined
def play(rules: BistrioRules, state: State, action: int, luck: int) -> int:
    luck_used = 0
    points = state[SCORE]
    if action != BANK:
        if rules.set_aside:
            state[LOCKED] = ALL_DICE & ~action
        luck_used = throw_dice(rules, state, action, luck >> THROW_BITS) << THROW_BITS
        if state[SCORE] > points or not rules.must_improve:
            return luck_used
        points = 0
    end_turn(rules, state, points)
    if not state[OVER]:
        state[LOCKED] = state[ROLLS] = 0
        luck_used |= throw_dice(rules, state, ALL_DICE, luck & THROW_MASK)
    return luck_used


@inlined
def end_turn(rules: BistrioRules, state: State, points: int) -> None:
    """Bank `points` and hand over the dice, which are not yet thrown again."""
    state[TOTALS + state[TO_MOVE]] += points
    state[ROUND], state[TO_MOVE] = _next_turn(rules, state)
    state[OVER] = is_finished(rules, state)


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
        winners += state[TOTALS + other] == highest
    return (state[TOTALS + seat] == highest) / winners


@inlined
def solo_return(rules: BistrioRules, state: State) -> float:
    return float(state[TOTALS])


@inlined
def throw_dice(rules: BistrioRules, state: State, dice: int, throw: int) -> int:
    """Give the chosen dice their faces in `throw`, and return those digits of it."""
    state[ROLLS] += 1
    return _lay_dice(rules, state, dice, throw)


@inlined
def sort_and_score(rules: BistrioRules, state: State) -> None:
    _lay_dice(rules, state, 0, 0)


@inlined
def _lay_dice(rules: BistrioRules, state: State, dice: int, throw: int) -> int:
    locked = state[LOCKED]
    white, white_locks, white_digits = _lay_colour(state, 0, locked, dice, throw >> 18)
    red, red_locks, red_digits = _lay_colour(state, 3, locked, dice, throw >> 9)
    blue, blue_locks, blue_digits = _lay_colour(state, 6, locked, dice, throw)
    state[LOCKED] = white_locks | red_locks << 3 | blue_locks << 6
    state[SCORE] = rules.scores[white, red, blue]
    return white_digits << 18 | red_digits << 9 | blue_digits


@inlined
def _lay_colour(state: State, die: int, locked: int, dice: int, throw: int) -> tuple[int, int, int]:
    """Throw and sort the colour that starts at `die`. Returns its hand, locks and digits used."""
    thrown = THROWN_DIGITS[dice >> die & 7]
    kept = (state[DICE + die] << 6 | state[DICE + die + 1] << 3 | state[DICE + die + 2]) & ~thrown
    colour = SORTED_COLOURS[(locked >> die & 7) << 9 | (kept | throw & thrown) & 0o777]
    for place in range(3):
        state[DICE + die + place] = colour[place]
    return colour[4], int(colour[3]), throw & thrown


@inlined
def warm_up(rules: BistrioRules) -> None:
    for offset in range(0, rules.scores.size, CACHE_LINE):
        prefetch(rules.scores, offset)


@inlined
def hand(state: State, colour: int) -> int:
    first = DICE + 3 * colour
    return HAND_INDEX[state[first], state[first + 1], state[first + 2]]


@inlined
def _next_turn(rules: BistrioRules, state: State) -> tuple[int, int]:
    round_ends = state[TO_MOVE] == rules.players - 1
    return state[ROUND] + round_ends, 0 if round_ends else state[TO_MOVE] + 1


@inlined
def _throw(key: int, round_number: int, seat: int, throw_number: int) -> int:
    # Three base-216 digits of a 48-bit fraction: no throw is favoured by more than 4 in 10⁸.
    white = (derive(key, round_number << 16 | seat << 8 | throw_number) >> 15) * 216
    red = (white & 2**48 - 1) * 216
    blue = (red & 2**48 - 1) * 216
    return THREE_FACES[white >> 48] << 18 | THREE_FACES[red >> 48] << 9 | THREE_FACES[blue >> 48]
