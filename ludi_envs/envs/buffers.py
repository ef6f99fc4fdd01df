"""A batch's observations and masks: new arrays on memory that nobody uses any more.

The C allocator hands large blocks back to the system, and faulting their pages in again can
take several times as long as a step. Memory is reused only once its last array, and every view
of that, has been collected; so a caller can keep what it is given for as long as it likes.
"""

import ctypes
import math
import weakref
from collections import deque
from typing import Any

import numpy as np

from ludi_envs.constants import State
from ludi_envs.io.memory import require_memory
from ludi_envs.jit.prefetch import CACHE_LINE
from ludi_envs.observation import Form
from ludi_envs.options import whole_number

MAX_GAMES = 2**24

_SMALL = 2**15  # bytes: the allocator keeps blocks of this size at hand
_SPARES = 3


class Recycler:
    """Makes arrays of one shape and type, on the memory of those that have been dropped."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape, self._dtype = shape, np.dtype(dtype)
        self._bytes = math.prod(shape) * self._dtype.itemsize
        self._plain = ctypes.c_char * self._bytes
        self._lent: deque[tuple[weakref.ref, Any]] = deque(maxlen=_SPARES)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.shape, self._dtype)

    def empty(self) -> np.ndarray:
        if self._bytes < _SMALL:
            return np.empty(self.shape, self._dtype)
        memory = self._free_memory()
        # Over plain memory, rather than an array, this is the base of all its views.
        array = np.ndarray(self.shape, self._dtype, memory)
        self._lent.append((weakref.ref(array), memory))
        return array

    def _free_memory(self) -> Any:
        for index, (array, memory) in enumerate(self._lent):
            if array() is None:
                del self._lent[index]
                return memory
        block = np.empty(self._bytes + CACHE_LINE, np.uint8)  # NumPy asks for huge pages
        to_next_line = -block.ctypes.data % CACHE_LINE
        return self._plain.from_buffer(block.data, to_next_line)


class Views:
    """Arrays for what the players of `size` games are shown.

    Compiled steps write flat observations as they go. For another form that array has no columns.
    """

    def __init__(self, form: Form, size: int, mask_type: Any = np.int8) -> None:
        self.form, self.is_flat = form, form.name == "flat"
        self._flat = Recycler((size, form.game.layout.size if self.is_flat else 0), np.float32)
        self._masks = Recycler((size, form.game.n_actions), mask_type)
        self._parts = [Recycler((size, *shape), dtype) for shape, dtype in form.shapes.values()]
        self.new_flat, self.new_masks = self._flat.empty, self._masks.empty

    def observe(self, states: State, seats: np.ndarray, flat: np.ndarray | None = None) -> Any:
        """What `seats` see. `flat` is the array of `new_flat`, if a step has just filled one."""
        if self.is_flat and flat is not None:
            return flat
        arrays = [part.empty() for part in self._parts]
        self.form.write(states, np.ascontiguousarray(seats), *arrays)
        return self.form.pack(arrays)


def batch_size(num_envs: Any, form: Form, has_space: bool = False) -> int:
    """`num_envs`, if it is a number of games that fits in memory with Gymnasium's space, if any."""
    size, game = whole_number("num_envs", num_envs, 1, MAX_GAMES), form.game
    each = 8 * game.state_size + 2 * game.n_actions
    for shape, dtype in form.shapes.values():
        itemsize = np.dtype(dtype).itemsize
        each += math.prod(shape) * 2 * itemsize  # two steps' arrays are alive at once
        if has_space:
            each += math.prod(shape) * 2 * (itemsize + 1)  # two bounds, each with a flag
    require_memory(size * each, f"{size:,} games", "num_envs (n_envs in training)")
    return size
