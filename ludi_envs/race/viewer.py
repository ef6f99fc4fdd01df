"""Picto Race's picture: the tiles, the stages, the pawns, and each seat's progress."""

from collections.abc import Sequence

import numpy as np

from ludi_envs.constants import Position, State
from ludi_envs.drawing.colours import GOLD, GREY, INK, PALE, SEAT_COLOURS, WHITE
from ludi_envs.drawing.picture import (
    CARD_TEXT_LEFT,
    CARD_WIDTH,
    SURFACE_SIDE,
    Card,
    Picture,
    padlock,
    picture_of,
    seat_badge,
    seat_card,
)
from ludi_envs.drawing.scene import Box, Group, Line, Point, Polygon, Shape, Text, disc, pairs
from ludi_envs.race import text
from ludi_envs.race.constants import HOLE
from ludi_envs.race.figures import tile_shapes
from ludi_envs.race.game import PictoRace

STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))  # in rows and columns, by direction

_BOARD, _PIT, _LABEL = "#3a4150", "#232833", "#c5cad4"
_LEFT_BORDER, _RIGHT_BORDER = 26, 10
_ARROW = pairs(-24, -10, 8, -10, 8, -26, 40, 0, 8, 26, 8, 10, -24, 10)  # to the right
# Where the pawns on one tile stand, clear of its figure, its initial and its stage.
_PAWN_SPOTS = pairs(33, 32, -33, 32, 37, 2, -37, 2, 0, 37, 0, -37)


def picture(
    game: PictoRace, state: State, names: Sequence[str], last: tuple[State, int] | None = None
) -> Picture:
    """Draw a state, and mark and animate the move from the `last` state and action if given."""
    position = game.dump(state)
    cards = [_card(game, state, position, seat, name) for seat, name in enumerate(names)]
    status = text.status(game.rules, position, state)
    words = text.board_in_words(game.variant, position)
    return picture_of(game, status, _BOARD, _board(game, position, last), words, cards)


def pitch(game: PictoRace) -> float:
    return (SURFACE_SIDE - _LEFT_BORDER - _RIGHT_BORDER) / game.rules.size


def centre(game: PictoRace, row: float, column: float) -> Point:
    return _LEFT_BORDER + (column + 0.5) * pitch(game), _LEFT_BORDER + (row + 0.5) * pitch(game)


def _board(game: PictoRace, position: Position, last: tuple[State, int] | None) -> list[Shape]:
    scale = pitch(game) / 100
    shapes: list[Shape] = []
    for index in range(game.rules.size):
        along = centre(game, index, index)[0]
        shapes += [Text(along, 14, str(index), 16, _LABEL), Text(14, along, str(index), 16, _LABEL)]
    slid = _slid_tile(game, last[1]) if last else {}
    tiles: list[Shape] = []
    for row, line in enumerate(position["board"]):
        for column, tile in enumerate(line.split()):
            place = centre(game, row, column)
            shapes.append(Group(*place, [Box(0, 0, 90, 90, 11, _PIT)], scale))
            if tile != HOLE:
                figure = tile_shapes(game.variant, tile) + _stage_mark(game, position, row, column)
                tiles.append(Group(*place, figure, scale, slid.get((row, column))))
    trail = _trail(game, position, *last) if last else []
    before = game.dump(last[0]) if last else None
    return [*shapes, *tiles, *trail, *_pawns(game, position, before)]


def _slid_tile(game: PictoRace, action: int) -> dict[tuple[int, int], Point]:
    """The cell that a slide takes its tile to, with the point that it came from."""
    cell, direction = text.cell_and_direction(game.rules, action)
    if direction is None or action == game.idle_action:
        return {}
    (row, column), (down, right) = divmod(cell, game.rules.size), STEPS[direction]
    return {(row + down, column + right): centre(game, row, column)}


def _trail(game: PictoRace, position: Position, before: State, action: int) -> list[Shape]:
    """The last move, in the colour of the seat that made it: dots, or a slide's arrow and frame."""
    seat, scale = game.to_move(before), pitch(game) / 100
    was, now = game.dump(before)["pawns"][seat], position["pawns"][seat]
    for cell, origin in _slid_tile(game, action).items():
        right, down = np.sign(np.subtract(centre(game, *cell), origin)).tolist()
        turned = [(x * right - y * down, x * down + y * right) for x, y in _ARROW]
        frame = [
            Box(0, 0, 102, 102, 14, None, *pen) for pen in ((WHITE, 11), (SEAT_COLOURS[seat], 6))
        ]
        return [
            Group(*centre(game, *cell), frame, scale, origin),
            Group(*origin, [Polygon(turned, SEAT_COLOURS[seat], WHITE, 4)], scale, is_new=True),
        ]
    if not was or was == now:
        return []
    corner = np.multiply(_PAWN_SPOTS[0], scale)
    start, end = centre(game, *was) + corner, centre(game, *now) + corner
    count = 5 * int(np.abs(np.subtract(was, now)).sum())
    dots = np.linspace(start, end, count, endpoint=False).tolist()
    return [disc(x, y, 5.5 * scale, SEAT_COLOURS[seat], WHITE, 1.2) for x, y in dots]


def _stage_mark(game: PictoRace, position: Position, row: int, column: int) -> list[Shape]:
    if [row, column] not in position["stages"]:
        return []
    letter = text.STAGE_LETTERS[position["stages"].index([row, column])]
    shapes: list[Shape] = [
        Box(0, 0, 92, 92, 10, None, GOLD, 6),
        Box(32, -32, 32, 32, 7, GOLD, INK, 2),
        Text(32, -32, letter, 25, INK, bold=True),
    ]
    if game.rules.fixed_stages:
        shapes.append(Group(2, -44, padlock(), 0.9))
    return shapes


def _pawns(game: PictoRace, position: Position, before: Position | None) -> list[Shape]:
    scale = pitch(game) / 100
    rings: list[Shape] = []
    badges: list[Shape] = []
    for seat, cell in enumerate(position["pawns"]):
        if cell is None:
            continue
        was = before["pawns"][seat] if before else cell
        origin = centre(game, *was) if was and was != cell else None
        earlier = position["pawns"][:seat].count(cell)
        x, y = _PAWN_SPOTS[earlier]
        size = 1.15 if position["pawns"].count(cell) <= 2 else 0.85
        badge = Group(x, y, seat_badge(seat), size * min(1, 0.75 / scale))
        badges.append(Group(*centre(game, *cell), [badge], scale, origin, was is None))
        if not earlier and cell not in position["stages"]:
            ring = Box(0, 0, 91, 91, 10, None, SEAT_COLOURS[seat], 7)
            rings.append(Group(*centre(game, *cell), [ring], scale, origin, was is None))
    return rings + badges


def _card(game: PictoRace, state: State, position: Position, seat: int, name: str) -> Card:
    tokens, visited = position["tokens"][seat], position["visited"][seat]
    room = CARD_WIDTH - CARD_TEXT_LEFT - 12
    details: list[Shape] = [Text(CARD_TEXT_LEFT, 20, name, 20, INK, "start", room=room)]
    for stage, letter in enumerate(text.STAGE_LETTERS[: game.rules.stages]):
        fill, outline, ink = (GOLD, INK, INK) if stage in visited else (WHITE, PALE, GREY)
        mark: list[Shape] = [
            Box(0, 0, 20, 20, 5, fill, outline, 1.5),
            Text(0, 0, letter, 15, ink, bold=True),
        ]
        details.append(Group(CARD_TEXT_LEFT + 11 + 24 * stage, 47, mark))
    details.append(Group(CARD_WIDTH - 22, 47, token_shapes(tokens)))
    letters = ", ".join(text.STAGE_LETTERS[stage] for stage in visited) or "none"
    words = f"{name}: stages {letters}; slides {'unlimited' if tokens is None else tokens}"
    return seat_card(game, state, seat, details, words)


def token_shapes(tokens: int | None) -> list[Shape]:
    """A disc for each slide token, leftward from the origin; or one disc, and how many."""
    token: list[Shape] = [disc(0, 0, 9.5, _BOARD), Line(pairs(-2, -4.5, 3, 0, -2, 4.5), WHITE, 2.2)]
    if tokens is None:
        return [*token, *(Box(x, 0, 10, 9, 4.5, None, INK, 1.8) for x in (-30, -20))]
    if 0 < tokens <= 3:
        return [Group(-22 * index, 0, token) for index in range(tokens)]
    return [*token, Text(-13, 0, str(tokens), 17 if tokens < 1000 else 14, INK, "end")]
