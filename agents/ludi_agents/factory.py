"""Building the agent that a spec names."""

import inspect
import os
import pkgutil
from collections.abc import Callable
from typing import Any

from ludi_agents import user_code
from ludi_agents.builtin import BUILT_IN
from ludi_agents.specs import Spec, parse_spec
from ludi_envs.agent import Agent
from ludi_envs.errors import LudiError, require_extra, shown, unknown_name
from ludi_envs.game import Game
from ludi_envs.randomness import check_seed


def make_agent(spec: str | os.PathLike[str], env: Any, seed: int | None = 0) -> Agent:
    """The agent that `spec` names, for a game or for the game of any Ludi environment."""
    parsed, game = parse_spec(spec), game_of(env)
    offered = {"game": game, "seed": None if seed is None else check_seed(seed)}
    if parsed.is_built_in:
        builder = pkgutil.resolve_name(BUILT_IN[parsed.source.lower()][1])
        return builder(**_arguments(builder, parsed, offered))
    if parsed.attribute:
        return _users_agent(parsed, offered)
    parsed.check_exists()
    require_extra("train", f"the trained agent {parsed.source}")
    from ludi_agents.networks.agent import load_agent

    return load_agent(**_arguments(load_agent, parsed, {**offered, "path": parsed.path}))


def game_of(env: Any) -> Game:
    """The game of a Gymnasium, PettingZoo or Stable-Baselines3 environment, or the game itself."""
    game = getattr(getattr(env, "unwrapped", env), "game", env)
    if not isinstance(game, Game) and hasattr(getattr(env, "unwrapped", env), "get_attr"):
        game = env.unwrapped.get_attr("game")[0]
    if not isinstance(game, Game):
        raise LudiError(f"an agent needs a Ludi environment or game, not {shown(env)}")
    return game


def _users_agent(spec: Spec, offered: dict[str, Any]) -> Agent:
    builder = user_code.load_class(spec)
    if not callable(builder):
        raise LudiError(f"cannot load {spec}: {spec.attribute} is not a class")
    arguments = _arguments(builder, spec, offered)
    try:
        agent = builder(**arguments)
    except (Exception, SystemExit) as error:
        raise user_code.failure(spec, error) from error
    if not callable(getattr(agent, "act", None)):
        raise LudiError(f"cannot load {spec}: it has no act(observation, action_mask) method")
    return agent


def _arguments(builder: Callable[..., Any], spec: Spec, offered: dict[str, Any]) -> dict[str, Any]:
    """The spec's options, and whatever is `offered` that the builder names."""
    try:
        parameters = inspect.signature(builder).parameters
    except ValueError:  # a class that inherits a built-in type's constructor
        return spec.options
    named = [
        name for name, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]
    if not any(p.kind == p.VAR_KEYWORD for p in parameters.values()):
        allowed = [
            name for name in named if name not in offered or (name == "seed" and spec.attribute)
        ]
        for option in spec.options:
            if option not in allowed:
                cause = (
                    unknown_name("option", option, allowed) if allowed else "it takes no options"
                )
                raise LudiError(f"cannot load {spec}: {cause}")
    return {name: value for name, value in offered.items() if name in named} | spec.options
