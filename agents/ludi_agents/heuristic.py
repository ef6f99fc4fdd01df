"""The `heuristic` agent of each game."""

import pkgutil

from ludi_envs.agent import KeyedAgent
from ludi_envs.errors import LudiError
from ludi_envs.game import Game

_HEURISTICS = {
    "Bistrio-v0": "ludi_agents.bistrio.heuristic:OneThrowAhead",
    "PictoRace-v0": "ludi_agents.race.heuristic:ShortestRoute",
}


def make_heuristic(game: Game, seed: int | None = None) -> KeyedAgent:
    if game.id not in _HEURISTICS:
        raise LudiError(f"{game.title} has no heuristic agent")
    return pkgutil.resolve_name(_HEURISTICS[game.id])(game, seed)
