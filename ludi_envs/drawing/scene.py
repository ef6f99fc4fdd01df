"""The shapes that pictures are made of. x runs right and y down; colours are `#rrggbb`."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

Point = tuple[float, float]


class Box(NamedTuple):
    """A rectangle round its centre. An outline straddles the edge, here and in other shapes."""

    x: float
    y: float
    width: float
    height: float
    radius: float
    fill: str | None
    outline: str | None = None
    thickness: float = 0


class Polygon(NamedTuple):
    points: Sequence[Point]
    fill: str
    outline: str | None = None
    thickness: float = 0


class Line(NamedTuple):
    """A stroke through points, with round ends."""

    points: Sequence[Point]
    colour: str
    thickness: float


class Text(NamedTuple):
    """One line, centred on `y`, and shortened if it is wider than `room`."""

    x: float
    y: float
    text: str
    size: float
    colour: str
    align: Literal["start", "middle", "end"] = "middle"
    bold: bool = False
    room: float = math.inf


class Group(NamedTuple):
    """Shapes with an origin and a scale of their own.

    In an animation, the group glides from `came_from`, or grows from nothing if it `is_new`.
    """

    x: float
    y: float
    shapes: Sequence["Shape"]
    scale: float = 1
    came_from: Point | None = None
    is_new: bool = False


Shape = Box | Polygon | Line | Text | Group


class Scene(NamedTuple):
    width: int
    height: int
    shapes: Sequence[Shape]
    description: str = ""
    """What the scene shows, for those who cannot see it."""


def disc(
    x: float, y: float, radius: float, fill: str, outline: str | None = None, thickness: float = 0
) -> Box:
    return Box(x, y, 2 * radius, 2 * radius, radius, fill, outline, thickness)


def pairs(*numbers: float) -> list[Point]:
    """Points, from their coordinates in a row."""
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def star(points: int, outer: float, inner: float) -> list[Point]:
    """The corners of a star round the origin, one tip pointing up."""
    corners = ((math.pi * i / points, inner if i % 2 else outer) for i in range(2 * points))
    return [(radius * math.sin(angle), -radius * math.cos(angle)) for angle, radius in corners]
