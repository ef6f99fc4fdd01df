"""Picto Race's limits, tile sets and variants, and the geometry of its grids."""

import itertools
from dataclasses import dataclass

import numpy as np

SHAPES = ("arrow", "triangle", "square", "cross", "circle")
COLOURS = ("red", "green", "blue", "black", "white")
ANIMALS = ("lion", "elephant", "monkey", "crocodile")
VEHICLES = ("jeep", "plane")
DIRECTIONS = ("up", "right", "down", "left")
UP, RIGHT, DOWN, LEFT = range(4)

TIEBREAKS = {
    "none": "At the turn limit, the game is drawn among all.",
    "stages": "At the turn limit, those who have landed on most stages share the win.",
}

NEUTRAL_TILE, HOLE = "*", "."

MAX_PLAYERS = 6
MAX_STAGES = 6
MAX_TURNS = 100_000
MAX_SIZE = 8
MAX_CELLS = MAX_SIZE**2


@dataclass(frozen=True)
class Variant:
    size: int
    attributes: tuple[tuple[str, ...], ...]  # the names of each attribute's values
    copies: int
    neutral_tiles: int
    matches_needed: int
    slides: int | str
    share_tiles: bool
    summary: str

    @property
    def pictures(self) -> list[str]:
        digits = (map(str, range(len(values))) for values in self.attributes)
        return ["".join(picture) for picture in itertools.product(*digits)]

    @property
    def bag(self) -> list[str]:
        return self.pictures * self.copies + [NEUTRAL_TILE] * self.neutral_tiles


_JUNGLE = (ANIMALS, COLOURS[:4], VEHICLES)
_SMALL = (SHAPES[:4], COLOURS[:4])
VARIANTS = {
    "standard": Variant(8, (SHAPES, COLOURS), 2, 5, 1, 3, False, "8×8: match shape or colour."),
    "small": Variant(6, _SMALL, 2, 0, 1, "unlimited", True, "6×6: match shape or colour."),
    "jungle_easy": Variant(
        6, _JUNGLE, 1, 0, 1, "unlimited", True, "6×6: match animal, colour or vehicle."
    ),
    "jungle_hard": Variant(
        6, _JUNGLE, 1, 0, 2, "unlimited", True, "6×6: match two of animal, colour and vehicle."
    ),
}

# A tile's code has one octal digit for each attribute, the first attribute lowest:
# the value plus 1, or NEUTRAL_DIGIT. A hole's code is 0.
MAX_ATTRIBUTES = 3
NEUTRAL_DIGIT = 6


def _geometry() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rays = np.zeros((MAX_SIZE + 1, MAX_CELLS, 4), np.uint64)
    edges = np.zeros((MAX_SIZE + 1, 4), np.uint64)
    grids = np.zeros(MAX_SIZE + 1, np.uint64)
    for size in {variant.size for variant in VARIANTS.values()}:
        grids[size] = 2 ** (size * size) - 1
        for cell in range(size * size):
            row, column = divmod(cell, size)
            distances_to_edge = (row, size - 1 - column, size - 1 - row, column)
            for direction, step in enumerate((-size, 1, size, -1)):
                ahead = range(1, distances_to_edge[direction] + 1)
                rays[size, cell, direction] = sum(1 << (cell + step * count) for count in ahead)
                if not ahead:
                    edges[size, direction] |= np.uint64(1 << cell)
    return rays.view(np.int64), edges.view(np.int64), grids.view(np.int64)


# By grid size: the cells beyond a cell in a direction, those on each edge, and all of them.
RAYS, EDGES, GRIDS = _geometry()
