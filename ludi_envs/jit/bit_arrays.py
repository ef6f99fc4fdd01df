"""Turning sets of bits into arrays, 32 items at a time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ludi_envs.jit.compilation import inlined


@intrinsic
def write_32_bits(context: Any, array: Any, start: Any, bits: Any, value: Any) -> Any:
    """Write 32 items of a contiguous array: `value` for each low bit that is set, and else 0.

    `value` is one number, or a contiguous array that starts with 32 of them.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = context.make_array(array)(context, builder, arguments[0])
        if context.enable_boundscheck:
            for index in (arguments[1], builder.add(arguments[1], arguments[1].type(31))):
                cgutils.do_boundscheck(context, builder, index, items.nitems)
        vector = ir.VectorType(context.get_value_type(array.dtype), 32)
        if not isinstance(value, types.Array):
            first = builder.insert_element(vector(None), arguments[3], cgutils.int32_t(0))
            values = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, 32)(None))
        else:
            source = context.make_array(value)(context, builder, arguments[3]).data
            values = builder.load(builder.bitcast(source, vector.as_pointer()), align=1)
        low_bits = builder.trunc(arguments[2], cgutils.int32_t)
        chosen = builder.bitcast(low_bits, ir.VectorType(cgutils.bool_t, 32))
        address = builder.bitcast(builder.gep(items.data, [arguments[1]]), vector.as_pointer())
        builder.store(builder.select(chosen, values, vector(None)), address, align=1)
        return context.get_dummy_value()

    if array.layout == "C":
        kind = value if isinstance(value, types.Array) else array.dtype
        return types.void(array, types.int64, types.int64, kind), emit
    return None


@inlined
def transpose_32(words: np.ndarray) -> None:
    """Swap rows and columns in two squares of bits: the low halves of 32 words, and the high."""
    _swap_blocks(words, 16, 0x0000FFFF0000FFFF)
    _swap_blocks(words, 8, 0x00FF00FF00FF00FF)
    _swap_blocks(words, 4, 0x0F0F0F0F0F0F0F0F)
    _swap_blocks(words, 2, 0x3333333333333333)
    _swap_blocks(words, 1, 0x5555555555555555)


@inlined
def _swap_blocks(words: np.ndarray, side: int, columns: int) -> None:
    for pair in range(16):
        row = pair + (pair & -side)
        different = (words[row] >> side ^ words[row + side]) & columns
        words[row] ^= different << side
        words[row + side] ^= different
