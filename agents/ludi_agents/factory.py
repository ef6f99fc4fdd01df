"""Building the agent that a spec names."""

import functools
import os
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ludi_agents.builtin import BUILT_IN
from ludi_agents.specs import Spec, parse_spec
from ludi_agents.user_code import importing, recipe
from ludi_agents.user_code.entries import locate
from ludi_agents.user_code.recipe import Maker
from ludi_envs.errors import LudiError, require_extra, shown
from ludi_envs.game import Game
from ludi_envs.protocol import Agent, as_agent, is_live_model
from ludi_envs.randomness import check_seed


def make_agent(
    spec: str | os.PathLike[str] | Spec | Callable[..., Any], env: Any, seed: int | None = 0
) -> Agent:
    """Build the agent that a spec names.

    A file of your own is imported again whenever it, or anything that it loaded, has changed.

    Args:
        spec: A spec such as `"heuristic"`, `"runs/first"` or `"agent.py:Agent(depth=2)"`; a
            class with `act`; a function of `(observation, action_mask)`; or a live
            Stable-Baselines3 model.
        env: A game, or any form of a Ludi environment.
        seed: Seeds the agent's own randomness. `None` leaves it unpredictable.

    Returns:
        An object with `act(observation, action_mask)`.

    Raises:
        LudiError: The spec names nothing, the agent cannot play these rules, or its code fails.
    """
    game = game_of(env)
    seed = None if seed is None else check_seed(seed)
    if isinstance(spec, str | os.PathLike | Spec):
        found = locate(parse_spec(spec))
        if found.attribute and not found.entry:
            return recipe.own_agent(found, game, seed)
    return builder_of(spec, game)(seed)


def builder_of(given: Any, game: Game) -> Maker:
    """How to build, from a seed, whatever `make_agent` takes. A user's code is imported once."""
    if isinstance(given, type):
        return functools.partial(_from_class, given, game)
    if is_live_model(given):
        from ludi_agents.networks.loading import live_agent

        return functools.partial(live_agent, given, game)
    if not isinstance(given, str | os.PathLike | Spec):
        return lambda seed: as_agent(given)
    spec = locate(parse_spec(given))
    if spec.attribute:
        return recipe.guest_builder(spec, game)
    return functools.partial(_from_ludi, spec, game)


def game_of(env: Any) -> Game:
    """The game of a Gymnasium, PettingZoo or Stable-Baselines3 environment, or the game itself."""
    game = getattr(getattr(env, "unwrapped", env), "game", env)
    if not isinstance(game, Game) and hasattr(getattr(env, "unwrapped", env), "get_attr"):
        game = env.unwrapped.get_attr("game")[0]
    if not isinstance(game, Game):
        raise LudiError(f"an agent needs a Ludi environment or game, not {shown(env)}")
    return game


def _from_class(given: type, game: Game, seed: int | None) -> Agent:
    """Build one of the caller's classes. Its pickles, too, may name `__main__`."""
    with importing.as_main(given.__module__):
        return recipe.maker_of(given, Spec(given.__name__, None, {}), lambda: game)(seed)


def _from_ludi(spec: Spec, game: Game, seed: int | None) -> Agent:
    """A built-in agent, or a trained one."""
    make = (
        _loader(spec.path) if spec.path else pkgutil.resolve_name(BUILT_IN[spec.source.lower()][1])
    )
    offered = {"game": game, "seed": seed, "path": spec.path}
    parameters = recipe.parameters_of(make) or {}
    recipe.check_options(parameters, spec, hidden=offered)
    return make(**{k: v for k, v in offered.items() if k in parameters} | spec.options)


def _loader(path: Path) -> Callable[..., Agent]:
    from ludi_agents.search import value_model

    if value_model.is_value_model(path):
        return value_model.load_agent
    require_extra("train", f"the trained agent {path}")
    from ludi_agents.networks.loading import load_agent

    return load_agent
