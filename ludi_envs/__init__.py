"""Bistrio and Picto Race as reinforcement-learning environments.

Importing this package registers `Bistrio-v0` and `PictoRace-v0` with Gymnasium.
"""

from typing import TYPE_CHECKING, Any

from ludi_envs import bistrio
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.registry import make_game, register_with_gymnasium

if TYPE_CHECKING:
    from ludi_envs.envs.aec import TurnByTurnEnv

__all__ = ["Game", "LudiError", "bistrio", "make_aec", "make_game"]

register_with_gymnasium()


def make_aec(env_id: str, **options: Any) -> "TurnByTurnEnv":
    """The PettingZoo turn-by-turn form of a game, with agents `player_0`, `player_1`…"""
    from ludi_envs.envs.aec import TurnByTurnEnv

    return TurnByTurnEnv(env_id, **options)
