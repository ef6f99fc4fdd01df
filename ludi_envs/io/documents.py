"""A user's YAML or JSON file as plain data, with the place of every value for messages."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ludi_envs.errors import LudiError
from ludi_envs.io.plain_values import plain_value
from ludi_envs.io.user_files import read_text, user_path
from ludi_envs.io.yaml_reader import KeyPath, YamlReader


@dataclass
class Document:
    """Plain data, and where each part of it was written."""

    data: Any
    path: Path | None = None
    places: dict[KeyPath, str] = field(default_factory=dict)
    is_pairs: bool = False
    """Whether it was written as the `OrderedDict` of RL Baselines3 Zoo."""

    @property
    def folder(self) -> Path:
        """What the document's relative paths are relative to."""
        return self.path.parent if self.path else Path()

    def error(self, keys: Sequence[str | int], message: str) -> LudiError:
        """An error placed at the value under `keys`, or at the nearest one that holds it."""
        place = self._place(tuple(keys))
        return LudiError(f"{place}: {message}" if place else message)

    @contextlib.contextmanager
    def placing(self, *keys: str | int) -> Iterator[None]:
        """Place the errors raised inside under `keys`, and there at their own `key` if any."""
        try:
            yield
        except LudiError as error:
            raise self.error([*keys, error.key] if error.key else keys, str(error)) from None

    def _place(self, keys: KeyPath) -> str | Path | None:
        while keys and keys not in self.places:
            keys = keys[:-1]
        return self.places[keys] if keys else self.path


def read_file(path: str | os.PathLike[str]) -> Document:
    """The one YAML or JSON document in a file."""
    path = user_path(path)
    reader = YamlReader(read_text(path), lambda line: f"{path}, line {line + 1}")
    return Document(reader.read(), path, reader.places, reader.is_pairs)


def read_value(text: str, place: str) -> Any:
    """A value typed on the command line: read as in a file if a list or quoted, else one word."""
    text = text.strip()
    if text.startswith(("[", "{", '"', "'")):
        return YamlReader(text, lambda line: place).read()
    try:
        return plain_value(text)
    except LudiError as error:
        raise LudiError(f"{place}: {error}") from None
