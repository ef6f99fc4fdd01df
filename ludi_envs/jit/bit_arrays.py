"""Turning sets of bits into arrays, 32 items at a time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ludi_envs.jit.compilation import inlined


@inlined
def write_bits(array: np.ndarray, start: int, count: int, bits: int, value: float) -> None:
    """Write 32 to 64 items of a contiguous array: `value` for each bit that is set, and else 0."""
    write_32_bits(array, start, bits, value)
    write_32_bits(array, start + count - 32, bits >> count - 32, value)


@inlined
def write_digits(
    array: np.ndarray, start: int, count: int, ones: int, twos: int, fours: int
) -> None:
    """Write 32 to 64 octal digits as floats, from the sets of the items that have each bit."""
    last = count - 32
    _write_32_digits(array, start, ones, twos, fours)
    _write_32_digits(array, start + last, ones >> last, twos >> last, fours >> last)


@intrinsic
def write_32_bits(context: Any, array: Any, start: Any, bits: Any, value: Any) -> Any:
    """`write_bits` for the low 32 bits. `value` may be an array, with a value for each bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(array.dtype), 32)
        if isinstance(value, types.Array):
            source = context.make_array(value)(context, builder, arguments[3]).data
            values = builder.load(builder.bitcast(source, vector.as_pointer()), align=1)
        else:
            item = context.get_value_as_data(builder, array.dtype, arguments[3])
            first = builder.insert_element(vector(None), item, cgutils.int32_t(0))
            values = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, 32)(None))
        chosen = builder.select(_low_bits(builder, arguments[2]), values, vector(None))
        return _store(context, builder, array, arguments[0], arguments[1], chosen)

    kind = value if isinstance(value, types.Array) else array.dtype
    return (types.void(array, types.int64, types.int64, kind), emit) if array.is_c_contig else None


@intrinsic
def _write_32_digits(context: Any, array: Any, start: Any, ones: Any, twos: Any, fours: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        small = ir.VectorType(cgutils.int8_t, 32)
        digits = small(None)
        for bits in reversed(arguments[2:]):
            doubled = builder.add(digits, digits)
            digits = builder.add(doubled, builder.zext(_low_bits(builder, bits), small))
        floats = builder.uitofp(digits, ir.VectorType(context.get_data_type(array.dtype), 32))
        return _store(context, builder, array, arguments[0], arguments[1], floats)

    return (types.void(array, *[types.int64] * 4), emit) if array.is_c_contig else None


def _low_bits(builder: Any, bits: Any) -> Any:
    return builder.bitcast(builder.trunc(bits, cgutils.int32_t), ir.VectorType(cgutils.bool_t, 32))


def _store(context: Any, builder: Any, kind: Any, array: Any, start: Any, vector: Any) -> Any:
    items = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(31))):
            cgutils.do_boundscheck(context, builder, index, items.nitems)
    address = builder.bitcast(builder.gep(items.data, [start]), vector.type.as_pointer())
    builder.store(vector, address, align=1)
    return context.get_dummy_value()


@intrinsic
def transpose_32(context: Any, array: Any) -> Any:
    """Swap rows and columns in two squares of bits: the low halves of 32 words, and the high."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        whole, half = (ir.VectorType(ir.IntType(64), count) for count in (32, 16))
        words = builder.load(builder.bitcast(data, whole.as_pointer()), align=1)
        for side in (16, 8, 4, 2, 1):  # of the blocks that swap places
            rows = np.argsort(np.arange(32) & side, kind="stable")
            upper, lower = (_pick(builder, words, words, part) for part in np.split(rows, 2))
            columns = half(sum(1 << column for column in range(64) if not column & side))
            differing = builder.and_(builder.xor(builder.lshr(upper, half(side)), lower), columns)
            upper = builder.xor(upper, builder.shl(differing, half(side)))
            words = _pick(builder, upper, builder.xor(lower, differing), rows.argsort())
        return _store(context, builder, array, arguments[0], cgutils.intp_t(0), words)

    return (types.void(array), emit) if array.is_c_contig else None


def _pick(builder: Any, first: Any, second: Any, lanes: np.ndarray) -> Any:
    order = ir.VectorType(cgutils.int32_t, len(lanes))(lanes.tolist())
    return builder.shuffle_vector(first, second, order)
