"""The games by id, and the one look-up of a game's parts."""

import importlib
import importlib.util
import pkgutil
from types import ModuleType
from typing import TYPE_CHECKING, Any

import gymnasium

from ludi_envs import old_paths  # noqa: F401  (saved specs name the old entry points)
from ludi_envs.errors import LudiError, unknown_name

if TYPE_CHECKING:  # a process that only runs a user's agent does without Numba
    from ludi_envs.game import Game

GAMES: dict[str, str] = {}


def register_game(env_id: str, game: str) -> None:
    """Add a game, given as `package.module:Class`, to Ludi and to Gymnasium."""
    GAMES[env_id] = game
    gymnasium.register(
        env_id,
        entry_point="ludi_envs.envs.single:LudiEnv",
        vector_entry_point="ludi_envs.envs.vector:LudiVectorEnv",
        kwargs={"env_id": env_id},
    )


register_game("Bistrio-v0", "ludi_envs.bistrio.game:Bistrio")
register_game("PictoRace-v0", "ludi_envs.race.game:PictoRace")


def game_id(name: object) -> str:
    """The id that `name` means: any letter case, with or without `ludi_envs:` and `-v0`."""
    wanted = str(name).strip().lower().removeprefix("ludi_envs:")
    for known in GAMES:
        if wanted in (known.lower(), known.lower().rpartition("-")[0]):
            return known
    raise LudiError(unknown_name("game", name, GAMES))


def game_class(name: str) -> "type[Game]":
    return pkgutil.resolve_name(GAMES[game_id(name)])


def make_game(env_id: str, /, **options: Any) -> "Game":
    """The rules of a game, under the rule options that its page lists.

    `env_id` is `"Bistrio-v0"` or `"PictoRace-v0"`, in any letter case, with or without `-v0`.
    """
    return game_class(env_id)(options)


def find_part(game: "Game | type[Game]", package: str, part: str) -> ModuleType | None:
    """The module `part` in the game's folder of `package`, or `None` if the game has none.

    A game from outside Ludi keeps all its parts in its own folder.
    """
    folder = game.__module__.rpartition(".")[0]
    if folder.startswith("ludi_envs."):
        folder = package + folder.removeprefix("ludi_envs")
    name = f"{folder}.{part}"
    if folder and importlib.util.find_spec(folder) and importlib.util.find_spec(name):
        return importlib.import_module(name)
    return None


def require_part(game: "Game | type[Game]", package: str, part: str, what: str = "") -> ModuleType:
    """The same, for a part that must be there. The error calls it `what`, or by its name."""
    module = find_part(game, package, part)
    if module is None:
        raise LudiError(f"{game.title} has no {what or part}")
    return module
