"""The odds of a reroll.

A colour has 56 sorted hands and 84 sets of dice that it can keep. The colours are thrown
independently, so an expectation over a reroll is one 84×56 matrix applied along each in turn.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from ludi_envs.bistrio.constants import HAND_INDEX, HANDS, N_HANDS, RUNS
from ludi_envs.bistrio.dice import hand
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.rules import BistrioRules, free_dice
from ludi_envs.bistrio.scoring import Scoring, scoring
from ludi_envs.bistrio.state import DICE, SCORE
from ludi_envs.constants import State
from ludi_envs.jit.bits import each_bit
from ludi_envs.jit.compilation import inlined

LOGISTIC_SLOPE = 1.7  # makes a logistic curve fit the normal distribution's

FACES = range(1, 7)
KEEPS = [
    kept for count in range(4) for kept in itertools.combinations_with_replacement(FACES, count)
]
N_KEEPS = len(KEEPS)


def _keep_index() -> np.ndarray:
    index = np.empty((N_HANDS, 8), np.int64)
    for number, faces in enumerate(HANDS.tolist()):
        for thrown in range(8):
            kept = tuple(face for die, face in enumerate(faces) if not thrown >> die & 1)
            index[number, thrown] = KEEPS.index(kept)
    return index


def _transitions() -> np.ndarray:
    chances = np.zeros((N_KEEPS, N_HANDS))
    for number, kept in enumerate(KEEPS):
        for thrown in itertools.product(FACES, repeat=3 - len(kept)):
            chances[number, HAND_INDEX[kept + thrown]] += 6.0 ** -len(thrown)
    return chances


# By hand and by the three bits of an action for that colour: what is kept.
KEEP_INDEX = _keep_index()
# By what is kept: the chance of each hand.
TRANSITIONS = _transitions()


class LevelOdds(NamedTuple):
    levels: np.ndarray  # the scores that a throw can have
    chances: np.ndarray  # of each level, as float32, by what the white, red and blue dice keep


def score_levels(game: Bistrio) -> np.ndarray:
    """Every score that a throw can have at the game's points, under either run rule."""
    return _score_levels(game.scoring)


def level_odds(game: Bistrio) -> LevelOdds:
    return LevelOdds(_score_levels(game.scoring), _level_odds(game.scoring))


@functools.cache
def points_scale(rules: Scoring) -> float:
    """How much more a turn is worth than with the usual points, roughly. High scores count most."""
    chances = TRANSITIONS[KEEPS.index(())]
    here, usual = (
        np.square(table, dtype=float) @ chances @ chances @ chances
        for table in (rules.table, scoring(rules.runs).table)
    )
    return float(np.sqrt(here / usual))


@functools.cache
def _score_levels(rules: Scoring) -> np.ndarray:
    levels = {level for runs in RUNS for level in rules._replace(runs=runs).levels}
    return np.array(sorted(levels), np.int64)


@functools.lru_cache(maxsize=4)  # each takes about 30 MB
def _level_odds(rules: Scoring) -> np.ndarray:
    # The ways to throw nine dice are few enough for float32 to count them exactly.
    ways = (TRANSITIONS * 6**3).round().astype(np.float32)
    counts = ways @ (rules.table[..., np.newaxis] == _score_levels(rules)).astype(np.float32)
    counts = ways @ counts.reshape(N_HANDS, N_HANDS, -1)
    odds = ways @ counts.reshape(N_HANDS, -1)
    odds /= 6**9
    return odds.reshape(N_KEEPS, N_KEEPS, N_KEEPS, -1)


@inlined
def odds_row(white: int, red: int, blue: int) -> tuple[int, int, int]:
    """Where to read the `chances`. Sorting the colours keeps the reads within a sixth of them."""
    low, high = min(white, red, blue), max(white, red, blue)
    return low, white + red + blue - low - high, high


@inlined
def kept_sets(state: State, action: int) -> tuple[int, int, int]:
    """The white, red and blue dice that an action leaves on the table."""
    return (
        KEEP_INDEX[hand(state, 0), action & 7],
        KEEP_INDEX[hand(state, 1), (action >> 3) & 7],
        KEEP_INDEX[hand(state, 2), action >> 6],
    )


@inlined
def banked(rules: BistrioRules, state: State, score: int) -> int:
    """What a reroll that comes to this score leaves in hand."""
    return 0 if rules.must_improve and score <= state[SCORE] else score


@inlined
def free_pairs(rules: BistrioRules, state: State) -> int:
    """The set of free dice whose colour and face are those of the next die."""
    pairs = 0
    for die in each_bit(free_dice(rules, state)):
        if die % 3 < 2 and state[DICE + die] == state[DICE + die + 1]:
            pairs |= 1 << die
    return pairs
