"""The `pretrained` agent: networks made by the shipped configs of the same names.

A game's part `pretrained` has `choose(game, version)`, which returns a `Shipped`.
"""

from pathlib import Path
from typing import NamedTuple

from ludi_envs.agent import KeyedAgent
from ludi_envs.errors import LudiError, require_extra
from ludi_envs.game import Game
from ludi_envs.options import whole_number
from ludi_envs.registry import require_part

NEWEST_VERSION = 2


class Shipped(NamedTuple):
    folder: Path
    known: Game
    """Of the rules on which the model has been measured to play well, the nearest."""
    refusal: str = ""
    """Why it cannot play the rules asked for, if it cannot."""


def shipped_model(game: Game, version: int = NEWEST_VERSION) -> Shipped:
    part = require_part(game, "ludi_agents", "pretrained", "pretrained agent")
    return part.choose(game, whole_number("version", version, 1, NEWEST_VERSION))


def check_pretrained(game: Game, version: int = NEWEST_VERSION) -> None:
    """Raise what `make_pretrained` would, without loading torch."""
    require_extra("train", "the pretrained agent")
    if refusal := shipped_model(game, version).refusal:
        raise LudiError(f"pretrained cannot play {refusal}")


def make_pretrained(
    game: Game, seed: int | None = 0, deterministic: bool = True, version: int = NEWEST_VERSION
) -> KeyedAgent:
    check_pretrained(game, version)
    from ludi_agents.networks.model import read_model, warn_of_other_rules

    shipped = shipped_model(game, version)
    agent = read_model(shipped.folder).agent(game, seed, deterministic)
    warn_of_other_rules("pretrained", shipped.known, game)
    return agent
