"""The games by id. A new game is one folder and one line in `GAMES`."""

import importlib
from typing import Any

import gymnasium

from ludi_envs.errors import LudiError, unknown_name
from ludi_envs.game import Game

GAMES = {
    "Bistrio-v0": "ludi_envs.bistrio.game:Bistrio",
    "PictoRace-v0": "ludi_envs.race.game:PictoRace",
}


def game_id(name: object) -> str:
    """The id that `name` means: any letter case, with or without `ludi_envs:` and `-v0`."""
    wanted = str(name).strip().lower().removeprefix("ludi_envs:")
    for known in GAMES:
        if wanted in (known.lower(), known.lower().rpartition("-")[0]):
            return known
    raise LudiError(unknown_name("game", name, GAMES))


def game_class(name: str) -> type[Game]:
    module, _, attribute = GAMES[game_id(name)].partition(":")
    return getattr(importlib.import_module(module), attribute)


def make_game(env_id: str, /, **options: Any) -> Game:
    """The rules of a game under the given options."""
    return game_class(env_id)(options)


def register_with_gymnasium() -> None:
    for env_id in GAMES:
        gymnasium.register(
            env_id,
            entry_point="ludi_envs.envs.single:LudiEnv",
            vector_entry_point="ludi_envs.envs.vector:LudiVectorEnv",
            kwargs={"env_id": env_id},
        )
