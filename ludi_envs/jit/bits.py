"""Sets of up to 64 things, held as the bits of an int64."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from ludi_envs.jit.compilation import inlined


@intrinsic
def count_bits(context: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


@intrinsic
def lowest_bit(context: Any, bits: Any) -> Any:
    """The index of the lowest set bit, or 64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), emit


@intrinsic
def leading_zeros(context: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), emit


@intrinsic
def shift_down(context: Any, bits: Any, places: Any) -> Any:
    """`>>` that brings in zeros, whatever the sign."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.lshr(*arguments)

    return types.int64(types.int64, types.int64), emit


@inlined
def has_bit(bits: int, index: int) -> int:
    return (bits >> index) & 1


@inlined
def nth_bit(bits: int, n: int) -> int:
    """The index of set bit number `n`, counting from the lowest."""
    for _ in range(n):
        bits &= bits - 1
    return lowest_bit(bits)
