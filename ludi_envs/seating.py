"""Building and seeding an agent: the one way, for environments, tournaments, training and play."""

import functools
import os
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

from ludi_envs.agent import RandomAgent
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.protocol import Agent, as_agent
from ludi_envs.randomness import agent_key, derive


def is_spec(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def build_agent(given: Any, game: Game, seed: int = 0) -> Agent:
    """The agent that a spec or a class names, or the given object or function as an agent."""
    if isinstance(given, str) and given == "random":
        return RandomAgent(game, seed)
    if is_spec(given) or isinstance(given, type):
        return _factory()(given, game, seed)
    return as_agent(given)


def seeded(agent: Agent, given: Any, game: Game, seed: int, rebuild: bool = True) -> Agent:
    """`agent`, which was built from `given`, with its own generator set to `seed`.

    An agent without `seed_game` can only be built anew, which `rebuild` allows.
    """
    if seed_game := getattr(agent, "seed_game", None):
        seed_game(seed)
        return agent
    return build_agent(given, game, seed) if rebuild else agent


def seat_seed(deal: int, seat: int) -> int:
    """The seed of the agent in one seat of one deal."""
    return derive(agent_key(deal, seat, 0), 0) % 2**32


@functools.cache
def _factory() -> Callable[..., Agent]:
    for entry_point in entry_points(group="ludi_envs", name="make_agent"):
        return entry_point.load()
    raise LudiError("agent specs need Ludi to be installed: run pip install . in a clone of it")
