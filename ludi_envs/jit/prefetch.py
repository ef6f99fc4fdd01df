"""Bringing memory into the processor's cache, ahead of the code that uses it."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ludi_envs.jit.compilation import inlined

CACHE_LINE = 64


@inlined
def fetch(table: np.ndarray) -> None:
    """Read a byte in each cache line of a table. So many prefetches at once would be dropped."""
    for offset in range(0, table.size * table.itemsize, CACHE_LINE):
        _touch(table, offset)


@inlined
def prefetch_row(rows: np.ndarray, row: int) -> None:
    """Start to fetch a row. A row past the end is harmless, because a prefetch never faults."""
    width = rows.shape[1] * rows.itemsize
    for offset in range(0, width, CACHE_LINE):
        _prefetch(rows, row * width + offset)


@intrinsic
def _touch(context: Any, array: Any, offset: Any) -> Any:
    """Read a byte in a way that the compiler does not remove."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments)
        builder.load_atomic(address, "monotonic", 1, typ=cgutils.int8_t)

    return types.void(array, types.int64), emit


@intrinsic
def _prefetch(context: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, second_level, as_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [address, for_reading, second_level, as_data])

    return types.void(array, types.int64), emit


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    """The address of one byte of a contiguous array."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, cgutils.voidptr_t), [offset])
