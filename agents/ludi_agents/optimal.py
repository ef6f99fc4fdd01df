"""The `optimal` and `expected_points` agents, and the exact value of each move."""

from ludi_agents.solver import Move, OutOfReachError, find_solver
from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import State
from ludi_envs.game import Game


def make_optimal(game: Game, seed: int | None = None) -> KeyedAgent:
    return find_solver(game).optimal_agent(seed)


def make_expected_points(game: Game, seed: int | None = None) -> KeyedAgent:
    return find_solver(game).points_agent(seed)


def exact_moves(game: Game, state: State) -> list[Move] | None:
    """The exact value of each legal move in one state, best first.

    A move is `(action, value, words)`, where `words` spell out the value. The answer is `None` if
    the game is over, no solver applies, or a few seconds' work is not enough.
    """
    state = game.check_state(state)
    if game.is_over(state):
        return None
    try:
        return find_solver(game).ranked_moves(state)
    except OutOfReachError:
        return None
