"""Building the agent that a spec names."""

import os
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ludi_agents.builtin import BUILT_IN
from ludi_agents.specs import Spec, parse_spec
from ludi_agents.user_code.entries import locate
from ludi_agents.user_code.recipe import Recipe, check_options, parameters_of
from ludi_envs.errors import LudiError, require_extra, shown
from ludi_envs.game import Game
from ludi_envs.protocol import Agent, as_agent
from ludi_envs.randomness import check_seed


def make_agent(
    spec: str | os.PathLike[str] | Spec | Callable[..., Any], env: Any, seed: int | None = 0
) -> Agent:
    """Build the agent that a spec names.

    A file of your own is imported again whenever it, or anything that it loaded, has changed.

    Args:
        spec: A spec such as `"heuristic"`, `"runs/first"` or `"agent.py:Agent(depth=2)"`; or a
            class with `act`; or a function of `(observation, action_mask)`.
        env: A game, or any form of a Ludi environment.
        seed: Seeds the agent's own randomness. `None` leaves it unpredictable.

    Returns:
        An object with `act(observation, action_mask)`.

    Raises:
        LudiError: The spec names nothing, the agent cannot play these rules, or its code fails.
    """
    game, seed = game_of(env), None if seed is None else check_seed(seed)
    if isinstance(spec, type):
        return Recipe(spec).build(lambda: game, seed)
    if callable(spec):
        return as_agent(spec)
    found = locate(parse_spec(spec))
    if found.attribute:
        return Recipe(found).build(lambda: game, seed)
    builder = _loader(found.path) if found.path else _built_in(found.source)
    offered = {"game": game, "seed": seed, "path": found.path}
    parameters = parameters_of(builder) or {}
    check_options(parameters, found, hidden=offered)
    return builder(**{k: v for k, v in offered.items() if k in parameters} | found.options)


def game_of(env: Any) -> Game:
    """The game of a Gymnasium, PettingZoo or Stable-Baselines3 environment, or the game itself."""
    game = getattr(getattr(env, "unwrapped", env), "game", env)
    if not isinstance(game, Game) and hasattr(getattr(env, "unwrapped", env), "get_attr"):
        game = env.unwrapped.get_attr("game")[0]
    if not isinstance(game, Game):
        raise LudiError(f"an agent needs a Ludi environment or game, not {shown(env)}")
    return game


def _built_in(name: str) -> Callable[..., Agent]:
    return pkgutil.resolve_name(BUILT_IN[name.lower()][1])


def _loader(path: Path) -> Callable[..., Agent]:
    from ludi_agents.search import value_model

    if value_model.is_value_model(path):
        return value_model.load_agent
    require_extra("train", f"the trained agent {path}")
    from ludi_agents.networks.loading import load_agent

    return load_agent
