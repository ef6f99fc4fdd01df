"""The `pretrained` agent: networks made by the shipped configs of the same names."""

from pathlib import Path

from ludi_envs.agent import KeyedAgent
from ludi_envs.errors import require_extra
from ludi_envs.game import Game
from ludi_envs.registry import require_part


def shipped_model(game: Game) -> Path:
    """A game's part `pretrained` has `model_name(game)`, and the folder `models` beside it."""
    part = require_part(game, "ludi_agents", "pretrained")
    return Path(str(part.__file__)).with_name("models") / part.model_name(game)


def make_pretrained(game: Game, seed: int | None = 0, deterministic: bool = True) -> KeyedAgent:
    require_extra("train", "the pretrained agent")
    from ludi_agents.networks.agent import load_agent

    return load_agent(shipped_model(game), game, seed, deterministic)
