"""New arrays on memory that nobody uses any more.

The C allocator hands large blocks back to the system, and faulting their pages in again can
take several times as long as a step. Memory is reused only once its last array, and every view
of that, has been collected; so a caller can keep what it is given for as long as it likes.
"""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np

from ludi_envs.jit.prefetch import CACHE_LINE

_SMALL = 2**15  # bytes: the allocator keeps blocks of this size at hand
_SPARES = 3


class Recycler:
    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape, self._dtype = shape, np.dtype(dtype)
        self._bytes = math.prod(shape) * self._dtype.itemsize
        self._lent: deque[tuple[weakref.ref, memoryview]] = deque(maxlen=_SPARES)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.shape, self._dtype)

    def empty(self) -> np.ndarray:
        if self._bytes < _SMALL:
            return np.empty(self.shape, self._dtype)
        for index, (borrower, _) in enumerate(self._lent):
            if borrower() is None:
                memory = self._lent[index][1]
                del self._lent[index]
                break
        else:
            memory = memoryview(bytearray(self._bytes + CACHE_LINE))
            memory = memory[-np.frombuffer(memory, np.uint8).ctypes.data % CACHE_LINE :]
        # Over plain memory, rather than an array, this is the base of all its views.
        array = np.ndarray(self.shape, self._dtype, memory)
        self._lent.append((weakref.ref(array), memory))
        return array
