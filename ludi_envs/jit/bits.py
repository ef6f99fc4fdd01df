"""Sets of up to 64 things, held as the bits of an int64."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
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


@intrinsic
def write_32_bits(context: Any, array: Any, start: Any, bits: Any, value: Any) -> Any:
    """Write 32 items of a contiguous array: `value` for each low bit that is set, and else 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = context.make_array(array)(context, builder, arguments[0])
        if context.enable_boundscheck:
            for index in (arguments[1], builder.add(arguments[1], arguments[1].type(31))):
                cgutils.do_boundscheck(context, builder, index, items.nitems)
        vector, lanes = ir.VectorType(arguments[3].type, 32), ir.VectorType(cgutils.int32_t, 32)
        first = builder.insert_element(vector(None), arguments[3], cgutils.int32_t(0))
        values = builder.shuffle_vector(first, first, lanes(None))
        low_bits = builder.trunc(arguments[2], cgutils.int32_t)
        chosen = builder.bitcast(low_bits, ir.VectorType(cgutils.bool_t, 32))
        address = builder.bitcast(builder.gep(items.data, [arguments[1]]), vector.as_pointer())
        builder.store(builder.select(chosen, values, vector(None)), address, align=1)
        return context.get_dummy_value()

    if array.layout == "C":
        return types.void(array, types.int64, types.int64, array.dtype), emit
    return None


@inlined
def has_bit(bits: int, index: int) -> int:
    return (bits >> index) & 1


@inlined
def nth_bit(bits: int, n: int) -> int:
    """The index of set bit number `n`, counting from the lowest."""
    for _ in range(n):
        bits &= bits - 1
    return lowest_bit(bits)
