"""Painting a scene as pixels, with Pillow."""

import functools
import io
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ludi_envs.drawing.scene import Box, Group, Line, Point, Polygon, Scene, Shape, Text

_OVERSAMPLING = 3  # Pillow does not smooth edges, so paint large and shrink
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


class Snapshot:
    """Pixels that a notebook displays by itself, and that print as text."""

    def __init__(self, pixels: np.ndarray, text: str) -> None:
        self._pixels, self._text = pixels, text

    def __repr__(self) -> str:
        return self._text

    def _repr_png_(self) -> bytes:
        Image.fromarray(self._pixels).save(png := io.BytesIO(), "PNG")
        return png.getvalue()


class _Placement(NamedTuple):
    x: float
    y: float
    scale: float

    def point(self, x: float, y: float) -> Point:
        return self.x + self.scale * x, self.y + self.scale * y


def paint(scene: Scene, background: str, progress: float = 1) -> Image.Image:
    """The scene as an RGB image, `progress` of the way through its animation."""
    size = (scene.width * _OVERSAMPLING, scene.height * _OVERSAMPLING)
    image = Image.new("RGB", size, background)
    _paint(ImageDraw.Draw(image), scene.shapes, _Placement(0, 0, _OVERSAMPLING), progress)
    return image.reduce(_OVERSAMPLING)


def _paint(
    pen: ImageDraw.ImageDraw, shapes: Sequence[Shape], place: _Placement, progress: float
) -> None:
    for shape in shapes:
        match shape:
            case Group(x, y, inner, scale, came_from, is_new):
                from_x, from_y = came_from or (x, y)
                x, y = from_x + (x - from_x) * progress, from_y + (y - from_y) * progress
                scale *= place.scale * (progress if is_new else 1)
                _paint(pen, inner, _Placement(*place.point(x, y), scale), progress)
            case Box():
                _box(pen, shape, place)
            case Polygon(points, fill, outline, thickness):
                pen.polygon([place.point(*point) for point in points], fill)
                if outline:
                    _line(pen, Line([*points, points[0]], outline, thickness), place)
            case Line():
                _line(pen, shape, place)
            case Text():
                _text(pen, shape, place)


def _box(pen: ImageDraw.ImageDraw, box: Box, place: _Placement) -> None:
    across, down = (box.width + box.thickness) / 2, (box.height + box.thickness) / 2
    corners = (
        *place.point(box.x - across, box.y - down),
        *place.point(box.x + across, box.y + down),
    )
    left, top, right, bottom = map(round, corners)
    radius = round(place.scale * (box.radius + box.thickness / 2))
    # Pillow leaves a seam where a straight side is shorter than four pixels.
    widest_radius = (min(right - left, bottom - top) - 4) // 2
    if widest_radius < 0:
        return
    bounds = left, top, right - 1, bottom - 1
    thickness = round(place.scale * box.thickness)
    if box.width == box.height == 2 * box.radius:
        pen.ellipse(bounds, box.fill, box.outline, thickness)
    else:
        pen.rounded_rectangle(bounds, min(radius, widest_radius), box.fill, box.outline, thickness)


def _line(pen: ImageDraw.ImageDraw, line: Line, place: _Placement) -> None:
    points = [place.point(*point) for point in line.points]
    thickness = round(place.scale * line.thickness)
    pen.line(points, line.colour, thickness)
    for point in points:
        pen.circle(point, max(thickness - 1, 0) / 2, line.colour)


def _text(pen: ImageDraw.ImageDraw, text: Text, place: _Placement) -> None:
    size = max(round(place.scale * text.size), 1)
    font = _font(size)
    # The font that Pillow carries has no accented letters.
    letters = unicodedata.normalize("NFKD", text.text)
    letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
    while letters[:-3] and font.getlength(letters) > text.room * place.scale:
        letters = letters[:-4] + "..."
    baseline = place.point(text.x, text.y + 0.35 * text.size)
    weight = round(size / 45) if text.bold else 0
    pen.text(baseline, letters, text.colour, font, _ANCHORS[text.align], stroke_width=weight)


@functools.cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)
