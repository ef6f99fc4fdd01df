"""Tables whose rows are vectors, so that eight turns are solved in the time of one.

A table is contiguous, and has `LANES` columns. One with a single dimension has one lane.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from ludi_envs.jit import vectors
from ludi_envs.jit.compilation import inlined
from ludi_envs.jit.structs import aligned_zeros
from ludi_envs.jit.vectors import Vector, exceeds, greater, pick

LANES = 8


class LaneGroups(NamedTuple):
    """The lanes, divided into groups of equal width. The first lane of each decides for it."""

    leaders: int  # the set of each group's first lane
    first: int  # the set of the first group's lanes

    @classmethod
    def of(cls, width: int) -> "LaneGroups":
        return cls(sum(1 << (width * group) for group in range(LANES // width)), 2**width - 1)


def aligned_rows(count: int) -> np.ndarray:
    """Zeroed rows of lanes, each within one cache line."""
    return aligned_zeros(count * LANES, np.dtype(float)).reshape(count, LANES)


def side_by_side(worths: np.ndarray) -> np.ndarray:
    """Several turns' worth tables as the lanes of one."""
    columns = np.column_stack(list(worths))
    return np.pad(columns, ((0, 0), (0, LANES - columns.shape[1])))


@intrinsic
def _lanes_of(context: Any, table: Any) -> Any:
    """A table's number of lanes, as the constant that a vector's type needs."""
    lanes = LANES if table.ndim == 2 else 1
    return types.literal(lanes)(table), lambda context, *_: context.get_constant(types.int64, lanes)


@inlined
def load(table: np.ndarray, row: int) -> Vector:
    return vectors.load(table, row * _lanes_of(table), _lanes_of(table))


@inlined
def store(table: np.ndarray, row: int, values: Vector) -> None:
    vectors.store(table, row * _lanes_of(table), values)


@inlined
def filled(table: np.ndarray, number: float) -> Vector:
    """A row such as `table` has, with one number in every lane."""
    return vectors.filled(number, _lanes_of(table))


@inlined
def better(held: Vector, offered: Vector, groups: LaneGroups) -> Vector:
    """For each group of lanes, those of the side whose first lane is greater."""
    if groups.first == 1:
        return greater(offered, held)
    gaining_leaders = exceeds(offered, held) & groups.leaders
    return pick(gaining_leaders * groups.first, offered, held)  # the product fills their groups
