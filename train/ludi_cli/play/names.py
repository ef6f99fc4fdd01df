"""Users' names and messages, made fit to show."""

import re
from collections.abc import Sequence

from ludi_envs.errors import printable

HUMAN = "human"

_MAX_NAME_LENGTH = 60


def shortened(text: str, length: int = _MAX_NAME_LENGTH) -> str:
    """A user's text, short and with no character that a terminal would obey."""
    text = text if len(text) <= length else text[: length - 3] + "..."
    return printable(" ".join(text.split()))


def short_name(spec: str) -> str:
    """A spec without the folders in front of it."""
    return shortened(re.sub(r"^[^(]*[/\\](?=[^/\\])", "", spec))


def seat_names(seats: Sequence[str]) -> list[str]:
    """A name for each seat. Folders stay where they tell two agents apart."""
    names = [short_name(spec) for spec in seats]
    if len(set(names)) < len(set(seats)):
        names = [shortened(spec) for spec in seats]
    return [f"{name} {seat}" if names.count(name) > 1 else name for seat, name in enumerate(names)]
