"""Bistrio's fixed numbers, variants and hands."""

import itertools

import numpy as np

COLOURS = ("white", "red", "blue")
N_DICE = 9
ALL_DICE = 2**N_DICE - 1
N_ACTIONS = 2**N_DICE
BANK = 0

VARIANTS = {
    "standard": "Reroll as often as you dare: a reroll that scores no more loses the turn.",
    "set_aside": "Each reroll sets at least one more die aside for the rest of the turn.",
    "four_rolls": "Reroll any dice, up to four throws in a turn.",
}
RUNS = {
    "permissive": "Three consecutive numbers may lie in any order.",
    "purist": "The middle number of a run must lie in its middle cell.",
}

TOP_SCORE = 50  # under the default rules only: a game's own is `rules.top_score`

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
