"""Telling the processor what compiled code is about to read."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ludi_envs.jit.compilation import inlined

CACHE_LINE = 64


@intrinsic
def prefetch(context: Any, array: Any, index: Any) -> Any:
    """Start to fetch the cache line that holds item `index` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, second_level, as_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [address, for_reading, second_level, as_data])
        return context.get_dummy_value()

    return types.void(array, types.int64), emit


@inlined
def prefetch_row(rows: np.ndarray, row: int) -> None:
    """A row past the end is harmless: a prefetch never faults."""
    width = rows.shape[1]
    for index in range(row * width, (row + 1) * width, CACHE_LINE // rows.itemsize):
        prefetch(rows, index)
