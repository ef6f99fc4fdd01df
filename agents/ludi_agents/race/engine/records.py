"""Records of named fields, which compiled code takes as one pointer."""

from typing import Any

import numpy as np

Record = Any

_CACHE_LINE = 64


def record_type(**fields: Any) -> np.dtype:
    """Each field is a type, or a type followed by the shape of an array of it."""
    described = [
        (name, field[0], field[1:]) if isinstance(field, tuple) else (name, field)
        for name, field in fields.items()
    ]
    size = np.dtype(described, align=True).itemsize
    if size > 16 * _CACHE_LINE:  # so that whatever follows it in another record is aligned too
        described.append(("padding", np.uint8, (_CACHE_LINE - size % _CACHE_LINE,)))
    return np.dtype((np.record, np.dtype(described, align=True)))


def new_record(kind: np.dtype) -> Record:
    """Zeros, which take up memory only once used. Vectors load faster from the aligned start."""
    memory = np.zeros(kind.itemsize + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][: kind.itemsize].view(kind)[0]
