"""The agents that have a name of their own."""

import inspect
from typing import TYPE_CHECKING, Any

from ludi_envs.errors import LudiError, unknown_name
from ludi_envs.registry import require_part

if TYPE_CHECKING:  # a process that only runs a user's agent does without Numba
    from ludi_envs.agent import KeyedAgent
    from ludi_envs.game import Game

# What a name stands for, and the function or class that builds it.
BUILT_IN = {
    "random": ("Plays each legal action equally often.", "ludi_envs.agent:RandomAgent"),
    "heuristic": (
        "Plays by a simple rule, such as looking one throw ahead or taking the shortest route.",
        "ludi_agents.builtin:make_heuristic",
    ),
    "optimal": ("Perfect play, where the game is solved.", "ludi_agents.optimal:make_optimal"),
    "expected_points": (
        "In a game of points, plays each turn for the most, and ignores the scoreboard.",
        "ludi_agents.optimal:make_expected_points",
    ),
    "mcts": (
        "Monte Carlo tree search: mcts(simulations=N).",
        "ludi_agents.search.agent:TreeSearch",
    ),
    "expert": (
        "The strongest agent that Ludi has for the rules. It needs no torch. "
        "In the race, expert(version=1) is Ludi 0.2's.",
        "ludi_agents.builtin:make_expert",
    ),
    "pretrained": (
        "The shipped networks, for every variant. pretrained(version=1) is Ludi 0.1's.",
        "ludi_agents.pretrained:make_pretrained",
    ),
}


def make_heuristic(game: "Game", seed: int | None = None) -> "KeyedAgent":
    return require_part(game, "ludi_agents", "heuristic").Heuristic(game, seed)


def make_expert(game: "Game", seed: int | None = None, **options: Any) -> "KeyedAgent":
    """Build the game's own expert, after checking the options that it takes."""
    build = require_part(game, "ludi_agents", "expert").make_expert
    _, _, *allowed = inspect.signature(build).parameters
    for name in options:
        if name not in allowed:
            raise LudiError(f"{game.title}'s expert: {unknown_name('option', name, allowed)}")
    return build(game, seed, **options)
