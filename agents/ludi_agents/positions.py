"""Reading a position file, with the rule options that the position makes plain."""

import os
from collections.abc import Mapping
from typing import Any

from ludi_envs.bistrio.game import Bistrio
from ludi_envs.constants import Position, State
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.io.documents import read_file
from ludi_envs.options import is_whole, read_options
from ludi_envs.race.constants import VARIANTS
from ludi_envs.registry import game_class


def read_puzzle(
    env: str, path: str | os.PathLike[str], options: Mapping[str, Any]
) -> tuple[Game, State]:
    """The game and the state. `options` win over what the position suggests."""
    kind = game_class(env)
    variant = read_options(kind.declared_options, options)["variant"]
    document = read_file(path)
    position = document.data if isinstance(document.data, dict) else {}
    try:
        plain = _bistrio_options(position) if kind is Bistrio else _race_options(position, variant)
        game = kind(plain | dict(options))
        return game, game.load(document.data)
    except LudiError as error:
        raise document.locate(error) from None


def _bistrio_options(position: Position) -> dict[str, Any]:
    """Dice without a scoreboard are a lone player's."""
    options: dict[str, Any] = {"players": len(_listed(position, "scores")) or 1}
    if not _listed(position, "scores") and position.get("to_move"):
        del options["players"]
    if any(locked is True for locked in _listed(position, "locked")):
        options["variant"] = "set_aside"
    return options


def _race_options(position: Position, variant: str) -> dict[str, Any]:
    """A 6×6 board of jungle tiles does not say how they match, so that needs `variant`."""
    by_seat = (_listed(position, name) for name in ("pawns", "visited", "tokens"))
    options: dict[str, Any] = {"players": len(next(filter(None, by_seat), [None]))}
    if stages := _listed(position, "stages"):
        options["stages"] = len(stages)
    rows = _listed(position, "board")
    digits = {len(tile) for tile in " ".join(map(str, rows)).split() if tile.isdigit()}
    fitting = [
        name
        for name, kind in VARIANTS.items()
        if kind.size == len(rows) and digits == {len(kind.attributes)}
    ]
    if len(fitting) > 1 and variant not in fitting:
        choices = " or ".join(f"--set variant={name}" for name in fitting)
        raise LudiError(f"this board fits more than one variant: add {choices}")
    if len(fitting) == 1 and variant not in fitting:
        options["variant"] = variant = fitting[0]
    tokens, usual = _listed(position, "tokens"), VARIANTS[variant].slides
    if tokens and all(count is None for count in tokens):
        options["slides"] = "unlimited"
    elif tokens and all(map(is_whole, tokens)):
        options["slides"] = max(*tokens, usual if isinstance(usual, int) else 0)
    return options


def _listed(position: Position, name: str) -> list[Any]:
    value = position.get(name)
    return value if isinstance(value, list) else []
