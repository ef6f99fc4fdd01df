"""Bistrio's `expert`: perfect play where the game is solved, and nearly that elsewhere."""

import contextlib

from ludi_agents.bistrio.estimate import Estimate
from ludi_agents.bistrio.exact.agent import BestMoves
from ludi_agents.bistrio.exact.solution import solve_game
from ludi_agents.solver import OutOfReachError
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.options import true_or_false


def make_expert(game: Bistrio, seed: int | None = None, exact: bool = True) -> BestMoves:
    """Solves each turn exactly. Without `exact`, the scoreboard's worth is always an estimate."""
    if true_or_false("exact", exact):
        with contextlib.suppress(OutOfReachError):
            return BestMoves(game, seed, solve_game(game))
    return BestMoves(game, seed, Estimate(game))
