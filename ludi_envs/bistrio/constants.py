"""Bistrio's fixed numbers, and the layout of its state."""

import itertools

import numpy as np

from ludi_envs.constants import COMMON_SIZE

COLOURS = ("white", "red", "blue")
N_DICE = 9
ALL_DICE = 2**N_DICE - 1
N_ACTIONS = 2**N_DICE
BANK = 0

VARIANTS = ("standard", "set_aside", "four_rolls")
RUNS = ("permissive", "purist")

LINE_POINTS = 3
CROSSING_POINTS = 1
HOLLOW_SQUARE_POINTS = 30
TOP_SCORE = 50

MAX_PLAYERS = 8
MAX_ROUNDS = 10_000
MAX_TOTAL = 1_000_000
MAX_ROLLS = 100

# A hand is the three dice of one colour, sorted. HAND_INDEX takes the faces in any order.
HANDS = np.array(list(itertools.combinations_with_replacement(range(1, 7), 3)))
N_HANDS = len(HANDS)
HAND_INDEX = np.zeros((7, 7, 7), np.uint8)
for _order in itertools.permutations(range(3)):
    HAND_INDEX[tuple(HANDS[:, _order].T)] = np.arange(N_HANDS)

# A throw is nine octal digits, die 0 first; a 0 is a die that was not thrown.
THROW_BITS = 3 * N_DICE
THROW_MASK = 2**THROW_BITS - 1
THREE_FACES = np.array(
    [a << 6 | b << 3 | c for a, b, c in itertools.product(range(1, 7), repeat=3)], np.int16
)
# By the three bits of an action for one colour: the octal digits of the dice that it throws.
THROWN_DIGITS = np.array(
    [sum(0o700 >> 3 * d for d in range(3) if bits >> d & 1) for bits in range(8)]
)


def _sorted_colours() -> np.ndarray:
    locks, *faces = np.indices((8, 8, 8, 8)).reshape(4, -1)
    ranks = np.sort([2 * face + (~locks >> die & 1) for die, face in enumerate(faces)], axis=0)
    sorted_locks = sum((~ranks[die] & 1) << die for die in range(3))
    hands = HAND_INDEX[tuple(np.minimum(ranks >> 1, 6))]
    return np.column_stack([*ranks >> 1, sorted_locks, hands]).astype(np.uint8)


# By a colour's lock bits and faces, as four octal digits: its three faces sorted, a locked die
# first among equals, then their lock bits, then the hand's number.
SORTED_COLOURS = _sorted_colours()

DICE = COMMON_SIZE  # nine faces: white, red, blue, each colour sorted
LOCKED = DICE + N_DICE  # bit i: die i is set aside
SCORE = LOCKED + 1  # of the dice on the table
ROLLS = SCORE + 1
ROUND = ROLLS + 1
TOTALS = ROUND + 1  # banked points, by seat
STATE_SIZE = TOTALS + MAX_PLAYERS
