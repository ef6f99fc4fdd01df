"""A game as an animated GIF."""

import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from ludi_cli.play.history import History
from ludi_envs.drawing.colours import PAPER
from ludi_envs.drawing.raster import paint
from ludi_envs.drawing.scene import Scene
from ludi_envs.errors import LudiError
from ludi_envs.io.progress import progress_bar
from ludi_envs.io.storage import atomic_write
from ludi_envs.io.user_files import user_path

MAX_MOMENTS = 2_000

_MAX_ANIMATED_MOMENTS = 120  # a longer game jumps from move to move
_GLIDE = (0.35, 0.7, 0.9)
_GLIDE_MS, _PAUSE_MS, _END_MS = 60, 1_100, 3_000
_STEPS_A_NOTE = 50  # which a log file gets in place of the bar
_CAPTION_LENGTH = 64  # about as many characters as a frame has room for
_COLOURS, _PALETTE_SAMPLES = 128, 6


def write_gif(history: History, path: Path) -> Path:
    path = user_path(path)
    if path.suffix.lower() != ".gif" or path.is_dir():
        raise LudiError(f"--gif takes a file whose name ends in .gif, not {path}")
    if len(history.moments) > MAX_MOMENTS:
        raise LudiError(
            f"this game has {len(history.moments):,} steps, and a GIF at most {MAX_MOMENTS:,}: "
            "watch it on the page or with --terminal"
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file, progress_bar("Drawing", len(history.moments)) as advance:
            frames = _frames(history, _palette(history), advance)
            next(frames).save(file, "GIF", save_all=True, append_images=frames, loop=0)
    except OSError as error:
        raise LudiError(f"cannot write {path}: {error.strerror}") from None
    return path


def _scene(history: History, number: int) -> Scene:
    return history.picture(number).whole(history.moments[number].caption)


def _frames(
    history: History, palette: Image.Image, advance: Callable[..., None]
) -> Iterator[Image.Image]:
    def frame(scene: Scene, progress: float, milliseconds: int) -> Image.Image:
        image = paint(scene, PAPER, progress).quantize(palette=palette, dither=Image.Dither.NONE)
        image.info["duration"] = milliseconds
        return image

    is_animated = len(history.moments) <= _MAX_ANIMATED_MOMENTS
    for number in range(len(history.moments)):
        scene = _scene(history, number)
        if is_animated and history.moments[number].last:
            yield from (frame(scene, progress, _GLIDE_MS) for progress in _GLIDE)
        yield frame(scene, 1, _PAUSE_MS)
        advance(note="steps drawn" if (number + 1) % _STEPS_A_NOTE == 0 else "")
    for sentence in history.result_sentences():
        for line in textwrap.wrap(sentence, _CAPTION_LENGTH):
            yield frame(history.picture(-1).whole(line), 1, _END_MS)


def _palette(history: History) -> Image.Image:
    """One palette for all frames, so that each stores only what has changed."""
    numbers = np.unique(np.linspace(0, len(history.moments) - 1, _PALETTE_SAMPLES, dtype=int))
    samples = np.vstack([np.asarray(paint(_scene(history, n), PAPER)) for n in numbers])
    return Image.fromarray(samples).quantize(_COLOURS, Image.Quantize.FASTOCTREE)
