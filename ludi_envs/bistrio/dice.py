"""How throws are packed into numbers, how likely each is, and how dice are sorted and scored.

A throw is nine octal digits, die 0 first; a 0 is a die that was not thrown. An action's luck is
two throws: this turn's next one in the high bits, and the next turn's first in the low.
"""

import itertools
from collections import Counter
from typing import Any

import numpy as np

from ludi_envs.bistrio.constants import BANK, HAND_INDEX, N_DICE
from ludi_envs.bistrio.state import DICE, LOCKED, SCORE
from ludi_envs.constants import State
from ludi_envs.jit.bits import has_bit, members
from ludi_envs.jit.compilation import inlined
from ludi_envs.jit.prefetch import fetch
from ludi_envs.randomness import derive

THROW_BITS = 3 * N_DICE

_THREE_FACES = np.array(
    [a << 6 | b << 3 | c for a, b, c in itertools.product(range(1, 7), repeat=3)], np.int16
)
# By the three bits of an action for one colour: the octal digits of the dice that it throws.
_THROWN_DIGITS = np.array(
    [sum(0o700 >> 3 * d for d in range(3) if bits >> d & 1) for bits in range(8)]
)


def _sorted_colours() -> np.ndarray:
    locks, *faces = np.indices((8, 8, 8, 8)).reshape(4, -1)
    is_free = 1 - (locks >> np.arange(3)[:, np.newaxis]) % 2
    sorted_faces, is_free = np.divmod(np.sort(2 * np.array(faces) + is_free, axis=0), 2)
    sorted_locks = np.array([1, 2, 4]) @ (1 - is_free)
    hands = HAND_INDEX[tuple(np.minimum(sorted_faces, 6))]
    return np.column_stack([*sorted_faces, sorted_locks, hands]).astype(np.uint8)


# By a colour's lock bits and faces, as four octal digits: its three faces sorted, a locked die
# first among equals, then their lock bits, then the hand's number.
_SORTED_COLOURS = _sorted_colours()
_LOCKS, _HAND = 3, 4

_FRACTION = 2**48 - 1
_ONE_THROW = 2**THROW_BITS - 1


@inlined
def draw_throw(key: int, round_number: int, seat: int, throw_number: int) -> int:
    """The nine faces that a deal holds for one throw of one turn."""
    # Three base-216 digits of a 48-bit fraction: no throw is favoured by more than 4 in 10⁸.
    fraction = derive(key, round_number << 16 | seat << 8 | throw_number) >> 15
    white = fraction * 216
    red = (white & _FRACTION) * 216
    blue = (red & _FRACTION) * 216
    return _THREE_FACES[white >> 48] << 18 | _THREE_FACES[red >> 48] << 9 | _THREE_FACES[blue >> 48]


@inlined
def pack_luck(reroll: int, next_turn: int) -> int:
    return reroll << THROW_BITS | next_turn


@inlined
def unpack_luck(luck: int) -> tuple[int, int]:
    return luck >> THROW_BITS, luck & _ONE_THROW


@inlined
def lay_dice(scores: np.ndarray, state: State, dice: int, throw: int) -> int:
    """Give the chosen dice their faces in `throw`, then sort and score. Returns the digits used."""
    locked = state[LOCKED]
    white, white_locks, white_digits = _lay_colour(state, 0, locked, dice, throw >> 18)
    red, red_locks, red_digits = _lay_colour(state, 3, locked, dice, throw >> 9)
    blue, blue_locks, blue_digits = _lay_colour(state, 6, locked, dice, throw)
    state[LOCKED] = white_locks | red_locks << 3 | blue_locks << 6
    state[SCORE] = scores[white, red, blue]
    return white_digits << 18 | red_digits << 9 | blue_digits


@inlined
def _lay_colour(state: State, die: int, locked: int, dice: int, throw: int) -> tuple[int, int, int]:
    """Throw and sort the colour that starts at `die`. Returns its hand, locks and digits used."""
    thrown = _THROWN_DIGITS[(dice >> die) & 7]
    locks = (locked >> die) & 7
    before = state[DICE + die] << 6 | state[DICE + die + 1] << 3 | state[DICE + die + 2]
    faces = ((before & ~thrown) | (throw & thrown)) & 0o777
    colour = _SORTED_COLOURS[locks << 9 | faces]
    for place in range(3):
        state[DICE + die + place] = colour[place]
    return colour[_HAND], int(colour[_LOCKS]), throw & thrown


@inlined
def is_laid(scores: np.ndarray, state: State) -> bool:
    """Whether the dice are faces, sorted with their locks, and have the score of the state."""
    for die in range(N_DICE):
        if not 1 <= state[DICE + die] <= 6:
            return False
        if die % 3 and _rank(state, die - 1) > _rank(state, die):
            return False
    return state[SCORE] == scores[hand(state, 0), hand(state, 1), hand(state, 2)]


@inlined
def _rank(state: State, die: int) -> int:
    """What a colour's dice are sorted by: the face, and a locked die first among equals."""
    return 2 * state[DICE + die] - has_bit(state[LOCKED], die)


@inlined
def hand(state: State, colour: int) -> int:
    """The number of the hand that one colour's dice show."""
    first = DICE + 3 * colour
    return HAND_INDEX[state[first], state[first + 1], state[first + 2]]


@inlined
def warm_up(rules: Any) -> None:
    fetch(rules.scores)


def list_chances(rules: Any, state: State, action: int, luck: int) -> tuple[np.ndarray, np.ndarray]:
    """The luck for each distinct result of an action, and its chance.

    All share the next turn's first throw in `luck`.
    """
    if action == BANK:
        return np.array([luck]), np.ones(1)
    by_colour = zip(*(_colour_results(state, action, colour) for colour in range(3)), strict=True)
    digits, ways, hands = (np.ix_(*arrays) for arrays in by_colour)
    throws = (digits[0] << 18 | digits[1] << 9 | digits[2]).ravel()
    counts = (ways[0] * ways[1] * ways[2]).ravel()
    lost = (rules.scores[hands] <= state[SCORE]).ravel()
    if rules.must_improve and lost.any():
        throws = np.append(throws[~lost], throws[lost.argmax()])
        counts = np.append(counts[~lost], counts[lost].sum())
    return throws << THROW_BITS | luck & _ONE_THROW, counts / counts.sum()


def _colour_results(state: State, action: int, colour: int) -> np.ndarray:
    """For each set of faces that one colour's dice can show: its digits, its ways and the hand."""
    faces = state[DICE + 3 * colour : DICE + 3 * colour + 3].tolist()
    thrown = [die % 3 for die in members(action) if die // 3 == colour]
    orders = itertools.product(range(1, 7), repeat=len(thrown))
    results = []
    for fallen, ways in Counter(tuple(sorted(order)) for order in orders).items():
        for die, face in zip(thrown, fallen, strict=True):
            faces[die] = face
        results.append((faces[0] << 6 | faces[1] << 3 | faces[2], ways, HAND_INDEX[tuple(faces)]))
    return np.array(results, np.int64).T
