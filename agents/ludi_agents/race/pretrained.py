"""Picto Race's shipped model, which reads routes and so fits every grid."""

from pathlib import Path

from ludi_agents.pretrained import Shipped
from ludi_envs.game import Game

MODEL = Path(__file__).with_name("models") / "race-selfplay"


def choose(game: Game, version: int) -> Shipped:
    variant = game.options["variant"]
    if version == 1 and variant != "standard":
        return Shipped(MODEL, game, f"variant={variant} as version 1, which has only one grid")
    return Shipped(MODEL, type(game)({"variant": variant}))
