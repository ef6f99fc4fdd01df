"""What the pictures of all games share: a heading, a square surface and a card for each seat."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ludi_envs.constants import State
from ludi_envs.drawing.colours import GOLD, GREY, INK, PALE, PAPER, SEAT_COLOURS, WHITE
from ludi_envs.drawing.scene import Box, Group, Polygon, Scene, Shape, Text, disc, pairs, star
from ludi_envs.game import Game

SURFACE_SIDE = 600
CARD_WIDTH, CARD_HEIGHT = 296, 68
CARD_TEXT_LEFT = 66

_MARGIN, _HEADING_HEIGHT, _GAP, _CAPTION_HEIGHT = 20, 60, 8, 32


class Card(NamedTuple):
    """A seat's card: a frame round `details`, which `words` spell out."""

    seat: int
    details: Sequence[Shape]
    words: str
    is_moving: bool
    has_won: bool

    def scene(self) -> Scene:
        """The card, with an arrow for the seat to move and a star for a winner."""
        stands_out = self.is_moving or self.has_won
        outline, thickness = (SEAT_COLOURS[self.seat], 3) if stands_out else (PALE, 1.5)
        width = CARD_WIDTH - 3
        height = CARD_HEIGHT - 3
        middle = CARD_HEIGHT / 2
        words = self.words
        shapes: list[Shape] = [
            Box(CARD_WIDTH / 2, middle, width, height, 12, WHITE, outline, thickness),
            Group(39, middle, seat_badge(self.seat), 1.1),
            *self.details,
        ]
        if self.is_moving:
            shapes.append(Group(9, middle, [Polygon(pairs(0, -8, 10, 0, 0, 8), INK)]))
            words += ", to move"
        if self.has_won:
            shapes.append(Group(22, middle - 15, [Polygon(star(5, 14, 6), GOLD, INK, 1.2)]))
            words += ", winner"
        return Scene(CARD_WIDTH, CARD_HEIGHT, shapes, words)


class Picture(NamedTuple):
    """The parts of a picture. A page lays them out to fit its screen."""

    title: str
    status: str
    surface: Scene
    seats: Sequence[Card]

    @property
    def cards(self) -> list[Scene]:
        return [card.scene() for card in self.seats]

    def ended(self, status: str, winners: Collection[int]) -> "Picture":
        """The picture of a game that a forfeit decided, whatever its position says."""
        seats = [
            card._replace(is_moving=False, has_won=card.seat in winners) for card in self.seats
        ]
        return self._replace(status=status, seats=seats)

    def whole(self, caption: str | None = None) -> Scene:
        """All the parts in one scene, whose size depends only on the number of seats."""
        right, cards_top = _MARGIN + SURFACE_SIDE, _HEADING_HEIGHT + SURFACE_SIDE + _GAP
        shapes: list[Shape] = [
            Text(_MARGIN, 32, self.title, 28, INK, "start", bold=True),
            Text(right, 34, self.status, 19, GREY, "end", room=440),
            Group(_MARGIN, _HEADING_HEIGHT, self.surface.shapes),
        ]
        if caption is not None:
            shapes.append(
                Text(_MARGIN, cards_top + 13, caption, 18, INK, "start", room=SURFACE_SIDE)
            )
            cards_top += _CAPTION_HEIGHT
        for seat, card in enumerate(self.cards):
            row, column = divmod(seat, 2)
            x, y = _MARGIN + column * (CARD_WIDTH + _GAP), cards_top + row * (CARD_HEIGHT + _GAP)
            shapes.append(Group(x, y, card.shapes))
        bottom = cards_top + (len(self.seats) + 1) // 2 * (CARD_HEIGHT + _GAP) - _GAP
        return Scene(right + _MARGIN, bottom + _MARGIN, shapes)

    def pixels(self) -> np.ndarray:
        from ludi_envs.drawing.raster import paint

        return np.array(paint(self.whole(), PAPER))


def picture_of(
    game: Game, status: str, ground: str, shapes: Sequence[Shape], words: str, seats: Sequence[Card]
) -> Picture:
    """A picture whose surface has the colour `ground`, under `shapes` that `words` spell out."""
    middle = SURFACE_SIDE / 2
    surface = [Box(middle, middle, SURFACE_SIDE, SURFACE_SIDE, 16, ground), *shapes]
    return Picture(game.title, status, Scene(SURFACE_SIDE, SURFACE_SIDE, surface, words), seats)


def seat_badge(seat: int) -> list[Shape]:
    """A seat's numbered disc, of radius 16 round the origin."""
    return [
        disc(0, 0, 16, SEAT_COLOURS[seat], WHITE, 2.5),
        Text(0, 0, str(seat), 21, WHITE, bold=True),
    ]


def padlock() -> list[Shape]:
    """A padlock on a disc, of radius 14 round the origin."""
    return [
        disc(0, 0, 14, INK, WHITE, 1.5),
        Box(0, -2.5, 8, 11, 4, None, WHITE, 2),
        Box(0, 3, 14, 10, 2, WHITE),
    ]


def seat_card(game: Game, state: State, seat: int, details: Sequence[Shape], words: str) -> Card:
    is_over = game.is_over(state)
    is_moving = not is_over and seat == game.to_move(state)
    has_won = is_over and game.players > 1 and bool(game.returns(state)[seat] > 0)
    return Card(seat, details, words, is_moving, has_won)
