"""The best order in which to take in the stages, given the moves between them.

A tour's cost is its number of moves, plus `MISSED` for each stage that it leaves out. Several
boards are solved side by side, one in each lane, which the processor does at the price of one.
"""

from typing import Any

import numpy as np

from ludi_envs.jit.bits import count_bits, lowest_bit
from ludi_envs.jit.compilation import inlined
from ludi_envs.race.constants import MAX_STAGES

MISSED = 256
FAR = 4000  # a leg that cannot be made: dearer than missing every stage, and its sums fit int16

Tours = Any  # a record of `tours_type`


def tours_type(lanes: int) -> np.dtype:
    fields = [
        ("legs", (MAX_STAGES + 1, MAX_STAGES)),  # moves from each target, then the pawn, to each
        ("moves", (2**MAX_STAGES, MAX_STAGES)),  # the fewest, by set of targets and the first
        ("onward", (MAX_STAGES,)),  # the cost from each target, once it is taken in
        ("cost", ()),
    ]
    named = [(name, np.int16, (*shape, lanes)) for name, shape in fields]
    return np.dtype((np.record, named), align=True)


@inlined
def solve_tours(tours: Tours, count: int) -> None:
    """Work out `onward` and `cost` from the legs of `count` targets, as Held and Karp do."""
    legs, moves, onward, cost = tours.legs, tours.moves, tours.onward, tours.cost
    lanes = len(cost)
    for first in range(count):
        for lane in range(lanes):
            moves[1 << first, first, lane] = 0
            onward[first, lane] = MISSED * (count - 1)
    for taken in range(3, 1 << count):
        firsts = taken if taken & taken - 1 else 0
        while firsts:
            first = lowest_bit(firsts)
            firsts &= firsts - 1
            later = seconds = taken ^ 1 << first
            for lane in range(lanes):
                moves[taken, first, lane] = FAR
            while seconds:
                second = lowest_bit(seconds)
                seconds &= seconds - 1
                _lower(moves[taken, first], moves[later, second], legs[first, second], lanes)
            missed = MISSED * (count - count_bits(taken))
            for lane in range(lanes):
                total = np.int16(moves[taken, first, lane] + missed)
                onward[first, lane] = min(onward[first, lane], total)
    for lane in range(lanes):
        cost[lane] = MISSED * count
    for first in range(count):
        _lower(cost, legs[count, first], onward[first], lanes)


@inlined
def _lower(least: np.ndarray, left: np.ndarray, right: np.ndarray, lanes: int) -> None:
    for lane in range(lanes):
        least[lane] = min(least[lane], np.int16(left[lane] + right[lane]))
