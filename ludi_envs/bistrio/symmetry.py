"""Bistrio's 12 symmetries: the colours in any order, and every die on its opposite face or not."""

import itertools

import numpy as np

from ludi_envs.bistrio.constants import N_ACTIONS, N_DICE
from ludi_envs.bistrio.state import DICE, LOCKED
from ludi_envs.constants import State

_COLOUR_ORDERS = list(itertools.permutations(range(3)))
N_SYMMETRIES = 2 * len(_COLOUR_ORDERS)

_DIE_NUMBERS = np.arange(N_DICE)
_REROLLED = np.arange(N_ACTIONS) >> _DIE_NUMBERS[:, np.newaxis] & 1  # by die and action


def twins(states: State, k: int) -> tuple[State, np.ndarray]:
    """The states under symmetry `k`, and for each state and action the action in its twin."""
    turned_over, order = divmod(k, len(_COLOUR_ORDERS))
    faces = states[:, DICE : DICE + N_DICE]
    faces = 7 - faces if turned_over else faces
    locks = states[:, LOCKED, np.newaxis] >> _DIE_NUMBERS & 1
    colours = np.repeat(_COLOUR_ORDERS[order], 3)
    ranks = 16 * colours + 2 * faces - locks  # by colour, then by face, then a locked die first
    origins = np.argsort(ranks, kind="stable")
    bits = 1 << np.argsort(origins)  # each die's bit in the twin
    after = states.copy()
    after[:, DICE : DICE + N_DICE] = np.take_along_axis(faces, origins, axis=1)
    after[:, LOCKED] = (locks * bits).sum(axis=1)
    return after, bits @ _REROLLED
