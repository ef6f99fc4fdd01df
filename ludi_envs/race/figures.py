"""What is printed on the tiles. A tile is 100 units wide, round the origin."""

from ludi_envs.drawing.colours import GREY, INK, WHITE
from ludi_envs.drawing.scene import Box, Group, Line, Polygon, Shape, Text, disc, pairs, star
from ludi_envs.race.constants import NEUTRAL_TILE, Variant
from ludi_envs.race.tiles import attributes

_FACE, _NEUTRAL_FACE, _CREAM = "#f1e7d0", "#b9b4a8", "#fff6e0"
_PAINTS = {
    "red": "#d3342f",
    "green": "#2f9e44",
    "blue": "#2867d4",
    "black": "#2b2d33",
    "white": WHITE,
}
INITIALS = {"red": "R", "green": "G", "blue": "B", "black": "K", "white": "W"}
_OUTLINES = {
    "arrow": pairs(-27, -9, 2, -9, 2, -25, 29, 0, 2, 25, 2, 9, -27, 9),
    "triangle": pairs(0, -26, 28, 23, -28, 23),
    "square": pairs(-22, -22, 22, -22, 22, 22, -22, 22),
    "cross": pairs(
        -9, -26, 9, -26, 9, -9, 26, -9, 26, 9, 9, 9, 9, 26, -9, 26, -9, 9, -26, 9, -26, -9, -9, -9
    ),
}


def tile_shapes(variant: Variant, tile: str) -> list[Shape]:
    """A tile with its figure. Its colour is also written in a corner, as an initial."""
    if tile == NEUTRAL_TILE:
        return [Box(0, 0, 94, 94, 11, _NEUTRAL_FACE), Box(0, 0, 66, 66, 6, None, "#a29d90", 3)]
    figure, colour, *vehicle = attributes(variant, tile)
    paint = _PAINTS[colour]
    shapes: list[Shape] = [Box(0, 0, 94, 94, 11, _FACE)]
    if vehicle:
        shapes.append(Group(0, -13, _ANIMALS[figure](paint), 0.92))
        shapes.append(Group(0, 30, _VEHICLES[vehicle[0]]))
    elif figure == "circle":
        shapes.append(disc(0, 2, 25, paint, INK, 2.5))
    else:
        shapes.append(Group(0, 2, [Polygon(_OUTLINES[figure], paint, INK, 2.5)]))
    return [*shapes, Text(-32, -31, INITIALS[colour], 16 if vehicle else 20, GREY, bold=True)]


def _eyes(apart: float, y: float) -> list[Shape]:
    return [disc(x, y, 2.4, INK, WHITE, 1.4) for x in (-apart, apart)]


def _lion(paint: str) -> list[Shape]:
    return [
        Polygon(star(12, 30, 22), paint),
        disc(0, 0, 16.5, _CREAM),
        *_eyes(6.5, -5),
        Polygon(pairs(-4.5, 1, 4.5, 1, 0, 6), INK),
        Line(pairs(-6, 9, -2.5, 10, 0, 6, 2.5, 10, 6, 9), INK, 1.5),
    ]


def _elephant(paint: str) -> list[Shape]:
    return [
        *(Box(x, -5, 23, 32, 11, paint) for x in (-20, 20)),
        Box(0, -6, 31, 34, 15, paint, _FACE, 1.8),
        *(Line(pairs(9 * side, 8, 13 * side, 17), INK, 5.5) for side in (-1, 1)),
        *(Line(pairs(9 * side, 8, 13 * side, 17), WHITE, 3) for side in (-1, 1)),
        Line(pairs(0, 4, 0, 19, 2, 24, 7, 26), paint, 9),
        *_eyes(7, -8),
    ]


def _monkey(paint: str) -> list[Shape]:
    return [
        *(disc(x, 0, 7, _CREAM, paint, 4) for x in (-24, 24)),
        disc(0, 0, 22, paint),
        *(disc(x, -5, 8.5, _CREAM) for x in (-7, 7)),
        Box(0, 8, 28, 18, 9, _CREAM),
        *_eyes(7, -5),
        Line(pairs(-7, 9, -3, 12, 3, 12, 7, 9), INK, 1.6),
        *(disc(x, 4, 1.2, INK) for x in (-2, 2)),
    ]


def _crocodile(paint: str) -> list[Shape]:
    head = pairs(
        -31, -3, -26, -10, -22, -5, -6, -8, 29, -16, 32, -8, -8, 7, 30, 13, 28, 20, -31, 20
    )
    upper = [(x, 7 - (x + 8) * 0.375) for x in (1, 10, 19)]
    lower = [(x, 7 + (x + 8) * 0.158) for x in (11, 20)]
    return [
        *(Polygon(pairs(x, y - 1, x + 8, y - 4, x + 6, y + 5), WHITE, INK, 1) for x, y in upper),
        *(Polygon(pairs(x, y + 1, x + 8, y + 2, x + 5, y - 5), WHITE, INK, 1) for x, y in lower),
        Polygon(head, paint, paint, 2),
        disc(-13, -9, 8.5, paint),
        disc(26, -16, 4, paint),
        disc(-13, -9, 3, INK, WHITE, 2.2),
    ]


_ANIMALS = {"lion": _lion, "elephant": _elephant, "monkey": _monkey, "crocodile": _crocodile}
_VEHICLES: dict[str, list[Shape]] = {
    "jeep": [
        Line(pairs(-17, -3, -17, -11, 2, -11, 7, -3), "#6b5636", 2.5),
        Box(0, 1, 42, 10, 2, "#6b5636"),
        *(disc(x, 7, 4.2, _FACE, INK, 3.5) for x in (-11, 12)),
    ],
    "plane": [
        Polygon(pairs(9, 0, -6, -13, -11, -13, -4, 0, -11, 13, -6, 13), GREY),
        Polygon(pairs(-14, 0, -21, -7, -24, -7, -21, 0, -24, 7, -21, 7), GREY),
        Line(pairs(-18, 0, 20, 0), GREY, 6),
    ],
}
