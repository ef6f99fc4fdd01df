"""Bistrio and Picto Race as reinforcement-learning environments.

Importing this package registers `Bistrio-v0` and `PictoRace-v0` with Gymnasium.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ludi_envs.errors import LudiError, LudiWarning
from ludi_envs.registry import make_game

if TYPE_CHECKING:
    from ludi_envs import bistrio
    from ludi_envs.envs.aec import TurnByTurnEnv
    from ludi_envs.envs.every_seat import EverySeatBatch
    from ludi_envs.game import Game

__all__ = ["Game", "LudiError", "LudiWarning", "bistrio", "make_aec", "make_batch", "make_game"]


def __getattr__(name: str) -> Any:
    """Import what is compiled on first use, because Numba takes time and memory."""
    if name == "Game":
        return importlib.import_module("ludi_envs.game").Game
    if name == "bistrio":
        return importlib.import_module("ludi_envs.bistrio")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def make_aec(env_id: str, **options: Any) -> "TurnByTurnEnv":
    """One game as a PettingZoo `AECEnv`, in which you play `player_0`, `player_1` and so on.

    It takes the keywords of `gym.make` other than `opponent` and `seat`.
    """
    from ludi_envs.envs.aec import TurnByTurnEnv

    return TurnByTurnEnv(env_id, **options)


def make_batch(
    env_id: str, num_envs: int, observation: str = "flat", **options: Any
) -> "EverySeatBatch":
    """Many games in which you play every seat: each step is one ply in every game.

    `observation` is one of the game's `forms`. It also takes rule options and numbered deals.
    """
    from ludi_envs.envs.every_seat import EverySeatBatch

    return EverySeatBatch(env_id, num_envs, observation, **options)
