"""Turning sets of bits into arrays, 32 items at a time."""

import numpy as np

from ludi_envs.jit.compilation import inlined
from ludi_envs.jit.vectors import Vector, as_float32, filled, pick, store

LANES = 32


@inlined
def write_bits(array: np.ndarray, start: int, count: int, bits: int, value: float) -> None:
    """Write 32 to 64 items of a contiguous array: `value` for each bit that is set, and else 0."""
    values = filled(array.dtype.type(value), LANES)
    last = count - LANES
    store(array, start, pick(bits, values, 0))
    store(array, start + last, pick(bits >> last, values, 0))


@inlined
def write_digits(
    array: np.ndarray, start: int, count: int, ones: int, twos: int, fours: int
) -> None:
    """Write 32 to 64 octal digits as floats, from the sets of the items that have each bit."""
    last = count - LANES
    store(array, start, _digits(ones, twos, fours))
    store(array, start + last, _digits(ones >> last, twos >> last, fours >> last))


@inlined
def _digits(ones: int, twos: int, fours: int) -> Vector:
    one = filled(np.uint8(1), LANES)  # 32 bytes fit one register
    return as_float32(pick(ones, one, 0) | pick(twos, one << 1, 0) | pick(fours, one << 2, 0))
