"""Bistrio's picture: the dice in their best layout, its lines, and the totals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ludi_envs.bistrio import text
from ludi_envs.bistrio.constants import COLOURS, N_DICE
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.shapes import Cell, tally, touching_runs
from ludi_envs.bistrio.state import SCORE, TOTALS
from ludi_envs.constants import OVER, State
from ludi_envs.drawing.colours import GOLD, INK, WHITE
from ludi_envs.drawing.picture import (
    CARD_TEXT_LEFT,
    CARD_WIDTH,
    SURFACE_SIDE,
    Card,
    Picture,
    padlock,
    picture_of,
    seat_card,
)
from ludi_envs.drawing.scene import Box, Group, Line, Point, Polygon, Shape, Text, disc, pairs
from ludi_envs.jit.bits import members
from ludi_envs.wording import count

DIE_SIDE = 72

_PITCH = 92
_FELT, _TRAY, _SHADOW, _CHALK = "#1f5c46", "#194c3a", "#123a2c", "#cfe6db"
_BODIES = {"white": "#fdfcf7", "red": "#d3342f", "blue": "#2867d4"}
_LAYOUT_TOP, _TRAY_TOP, _TRAY_MIDDLE = 92, 468, 544
_PIPS = {
    1: pairs(0, 0),
    2: pairs(-1, 1, 1, -1),
    3: pairs(-1, 1, 0, 0, 1, -1),
    4: pairs(-1, -1, -1, 1, 1, -1, 1, 1),
    5: pairs(-1, -1, -1, 1, 0, 0, 1, -1, 1, 1),
    6: pairs(-1, -1, -1, 0, -1, 1, 1, -1, 1, 0, 1, 1),
}


class Arrangement(NamedTuple):
    """Where each die's centre lies on the surface, the ends of each line, and the idle dice."""

    centres: list[Point]
    lines: list[tuple[Point, Point]]
    spare: list[int]


def picture(
    game: Bistrio, state: State, names: Sequence[str], last: tuple[State, int] | None = None
) -> Picture:
    """Draw a state, animated from the `last` state and action if these are given."""
    position = game.dump(state)
    cards = [_card(game, state, seat, name) for seat, name in enumerate(names)]
    worth, reason = f"{state[SCORE]} points", _reason(game, position["dice"])
    shapes = [
        Text(SURFACE_SIDE / 2, 38, worth, 34, WHITE, bold=True),
        Text(SURFACE_SIDE / 2, 72, reason, 20, _CHALK),
        *_dice(game, state, last),
    ]
    dice = ", ".join(text.die_name(state, die) for die in range(N_DICE))
    status = text.status(game.options, position, state)
    return picture_of(game, status, _FELT, shapes, f"{dice}: {worth}, {reason}", cards)


def arrange(game: Bistrio, state: State) -> Arrangement:
    cells = _compact(game.scoring.best_layout(game.dump(state)["dice"]))
    spare = [die for die in range(N_DICE) if die not in cells]
    middle = (_LAYOUT_TOP + (_TRAY_TOP if cells and spare else SURFACE_SIDE - 16)) / 2
    if not cells:  # staggered, so as not to look like a layout
        centres = [(108 + 48 * die, middle - 52 + 104 * (die % 2)) for die in spare]
        return Arrangement(list(centres), [], [])
    last_row, last_column = np.max(list(cells.values()), axis=0).tolist()

    def centre(cell: Cell) -> Point:
        row, column = cell[0] - last_row / 2, cell[1] - last_column / 2
        return SURFACE_SIDE / 2 + column * _PITCH, middle + row * _PITCH

    places = {die: centre(cell) for die, cell in cells.items()}
    for index, die in enumerate(spare):
        places[die] = (SURFACE_SIDE / 2 + (index - (len(spare) - 1) / 2) * _PITCH, _TRAY_MIDDLE)
    lines = [(centre(run[0]), centre(run[-1])) for run in touching_runs(tuple(cells.values()))]
    return Arrangement([places[die] for die in range(N_DICE)], lines, spare)


def die_shapes(colour: str, face: int, locked: bool = False) -> list[Shape]:
    """A die round the origin. Each colour has its own shape of pip."""
    pips: dict[str, Shape] = {
        "white": disc(0, 0, 7, INK),
        "red": Polygon(pairs(0, -9, 9, 0, 0, 9, -9, 0), WHITE),
        "blue": Box(0, 0, 13, 13, 1, WHITE),
    }
    shapes: list[Shape] = [
        Box(0, 3, DIE_SIDE, DIE_SIDE, 13, _SHADOW),
        Box(0, 0, DIE_SIDE, DIE_SIDE, 13, _BODIES[colour], _SHADOW, 1.5),
        *(Group(19.5 * x, 19.5 * y, [pips[colour]]) for x, y in _PIPS[face]),
    ]
    if locked:  # no face has a pip in the middle of an edge
        shapes.append(Group(0, -DIE_SIDE / 2 - 2, padlock(), 0.85))
    return shapes


def _compact(layout: Sequence[Cell | None]) -> dict[int, Cell]:
    """The layout's separate groups side by side, each turned so that all fit the surface."""
    placed = {die: cell for die, cell in enumerate(layout) if cell}
    columns = {column for _, column in placed.values()}
    cells: dict[int, Cell] = {}
    for left in sorted(column for column in columns if column - 1 not in columns):
        right = min(column for column in columns if column >= left and column + 1 not in columns)
        group = {die: (r, c - left) for die, (r, c) in placed.items() if left <= c <= right}
        last_row = max(row for row, _ in group.values())
        is_one_line_of_several = len(group) == 3 < len(placed)
        if is_one_line_of_several or last_row > right - left:
            group = {die: (column, row) for die, (row, column) in group.items()}
        start = max((column + 2 for _, column in cells.values()), default=0)
        cells |= {die: (row, start + column) for die, (row, column) in group.items()}
    return cells


def _dice(game: Bistrio, state: State, last: tuple[State, int] | None) -> list[Shape]:
    position, middle = game.dump(state), SURFACE_SIDE / 2
    centres, lines, spare = arrange(game, state)
    shapes: list[Shape] = []
    if spare:
        shapes.append(Box(middle, (_TRAY_TOP + 592) / 2, 584, 592 - _TRAY_TOP, 10, _TRAY))
        shapes.append(Text(middle, _TRAY_TOP + 15, "off the grid", 18, _CHALK))
    shapes += [_line_mark(*ends) for ends in lines]
    origins = _origins(game, state, *last) if last else {}
    for die, face in enumerate(position["dice"]):
        body = die_shapes(COLOURS[die // 3], face, position["locked"][die])
        is_new = last is not None and die not in origins
        shapes.append(Group(*centres[die], body, came_from=origins.get(die), is_new=is_new))
    return shapes


def _line_mark(first: Point, last: Point) -> Line:
    """A bar under three dice, which shows between them and at both ends."""
    beyond = (DIE_SIDE / 2 + 3) / (2 * _PITCH)
    x, y = (last[0] - first[0]) * beyond, (last[1] - first[1]) * beyond
    return Line([(first[0] - x, first[1] - y), (last[0] + x, last[1] + y)], GOLD, 16)


def _reason(game: Bistrio, dice: list[int]) -> str:
    counted = tally(tuple(filter(None, game.scoring.best_layout(dice))))
    if counted.full_squares or counted.hollow_squares:
        return "the full square" if counted.full_squares else "the hollow square"
    if counted.crossings:
        return f"{count(counted.lines, 'line')}, {count(counted.crossings, 'crossing')}"
    if counted.lines:
        return count(counted.lines, "line")
    return "no line" if game.scoring.line_points else "nothing that scores"


def _origins(game: Bistrio, state: State, before: State, action: int) -> dict[int, Point]:
    """Where each die that was not thrown lay before."""
    old, new = game.dump(before), game.dump(state)
    centres = arrange(game, before).centres
    origins: dict[int, Point] = {}
    if new["rolls"] == 1 and not state[OVER]:  # another turn has begun
        return origins
    for kept in range(N_DICE):
        first = kept - kept % 3
        alike = [die for die in range(first, first + 3) if new["dice"][die] == old["dice"][kept]]
        unclaimed = [die for die in alike if die not in origins]
        if unclaimed and kept not in members(action):
            origins[unclaimed[0]] = centres[kept]
    return origins


def _card(game: Bistrio, state: State, seat: int, name: str) -> Card:
    total = state[TOTALS + seat]
    room = CARD_WIDTH - CARD_TEXT_LEFT - 24 - 18 * len(str(total))
    details = [
        Text(CARD_TEXT_LEFT, 34, name, 22, INK, "start", room=room),
        Text(CARD_WIDTH - 16, 34, str(total), 30, INK, "end", bold=True),
    ]
    return seat_card(game, state, seat, details, f"{name}: {total} points")
