"""The `pretrained` agent: networks made by the shipped configs of the same names."""

from pathlib import Path

from ludi_envs.agent import KeyedAgent
from ludi_envs.errors import require_extra
from ludi_envs.game import Game

MODELS = Path(__file__).parent / "models"


def make_pretrained(game: Game, seed: int | None = 0, deterministic: bool = True) -> KeyedAgent:
    require_extra("train", "the pretrained agent")
    from ludi_agents.networks.agent import load_agent

    if game.id == "Bistrio-v0":
        name = "bistrio-solo" if game.players == 1 else "bistrio"
    else:
        name = "race-selfplay"
    return load_agent(MODELS / name, game, seed, deterministic)
