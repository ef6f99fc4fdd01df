"""Declaring the fields of a flat observation once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Box


@dataclass(frozen=True)
class Field:
    """Whole numbers from `low` to `high`, stored divided by `unit`.

    A unit is a power of two, so that a long count stays exact and still suits a network.
    """

    name: str
    shape: tuple[int, ...]
    low: int
    high: int
    meaning: str
    unit: int = 1

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Layout:
    """Fields laid end to end in one float32 vector."""

    def __init__(self, *fields: Field) -> None:
        self._fields = {field.name: field for field in fields}
        sizes = [field.size for field in fields]
        self.offsets = {field.name: sum(sizes[:index]) for index, field in enumerate(fields)}
        self.size = sum(sizes)
        self.low = np.repeat([f.low / f.unit for f in fields], sizes).astype(np.float32)
        self.high = np.repeat([f.high / f.unit for f in fields], sizes).astype(np.float32)

    def __iter__(self) -> Iterator[Field]:
        return iter(self._fields.values())

    def space(self) -> Box:
        return Box(self.low.copy(), self.high.copy(), dtype=np.float32)

    def span(self, name: str) -> slice:
        return slice(self.offsets[name], self.offsets[name] + self._fields[name].size)

    def read(self, observations: np.ndarray, name: str) -> np.ndarray:
        """One field of an observation, or of a batch of them, as whole numbers in its shape."""
        field = self._fields[name]
        values = np.rint(observations[..., self.span(name)] * field.unit).astype(np.int64)
        return values.reshape(observations.shape[:-1] + field.shape)
