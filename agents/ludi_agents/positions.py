"""Reading a position file, with the rule options that the position makes plain."""

import os
from collections.abc import Mapping
from typing import Any

from ludi_envs.constants import State
from ludi_envs.game import Game
from ludi_envs.io.documents import Document, read_file
from ludi_envs.options import read_options
from ludi_envs.registry import game_class


def read_position(
    env: str, path: str | os.PathLike[str], options: Mapping[str, Any]
) -> tuple[Game, State]:
    """The game and the state. `options` win over what the position suggests."""
    return load_position(env, read_file(path), options)


def load_position(env: str, document: Document, options: Mapping[str, Any]) -> tuple[Game, State]:
    kind = game_class(env)
    checked = read_options(kind.declared_options, options)  # their faults are not the file's
    position = document.data if isinstance(document.data, dict) else {}
    with document.placing():
        game = kind(kind.infer_options(position, checked) | dict(options))
        return game, game.load(document.data)
