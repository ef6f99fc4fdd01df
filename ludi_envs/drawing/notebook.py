"""A picture that notebooks display by themselves."""

import io

import numpy as np
from PIL import Image


class Snapshot:
    def __init__(self, pixels: np.ndarray, text: str) -> None:
        self._pixels, self._text = pixels, text

    def __repr__(self) -> str:
        return self._text

    def _repr_png_(self) -> bytes:
        Image.fromarray(self._pixels).save(png := io.BytesIO(), "PNG")
        return png.getvalue()
