"""The `optimal` and `expected_points` agents, and the exact value of each move."""

from ludi_agents.bistrio.exact import moves as bistrio_moves
from ludi_agents.bistrio.exact.agent import BestMoves
from ludi_agents.bistrio.exact.solution import Solution, solve_game
from ludi_agents.race import optimal as race_optimal
from ludi_agents.solver import Move, OutOfReachError
from ludi_envs import make_game
from ludi_envs.agent import KeyedAgent
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.constants import State
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.race.game import PictoRace

# A hint is waited for, so it gets a few seconds' work.
_HINT_WORK = 3_000
_HINT_NODES = 1_500_000


def make_optimal(game: Game, seed: int | None = None) -> KeyedAgent:
    if isinstance(game, Bistrio):
        return BestMoves(game, seed, solve_game(game))
    if isinstance(game, PictoRace):
        return race_optimal.FewestTurns(game, seed)
    raise OutOfReachError(f"{game.title} has no solver")


def make_expected_points(game: Game, seed: int | None = None) -> KeyedAgent:
    if not isinstance(game, Bistrio):
        raise LudiError(f"expected_points plays only Bistrio; for {game.title}, choose mcts")
    alone = make_game(
        game.id, **game.options | {"players": 1, "target": None, "finish_round": False}
    )
    return BestMoves(game, seed, Solution(alone))


def exact_moves(game: Game, state: State) -> list[Move] | None:
    """The legal actions, best first, each as (action, exact value, that value in words).

    `None` if the game is over, no solver applies, or the solver's budget runs out.
    """
    if game.shares(state) is not None:
        return None
    try:
        if isinstance(game, Bistrio):
            return bistrio_moves.ranked_moves(bistrio_solution(game), state, _HINT_WORK)
        if isinstance(game, PictoRace) and game.players == 1:
            return race_optimal.ranked_moves(game, state, _HINT_NODES)
    except OutOfReachError:
        pass
    return None


def bistrio_solution(game: Game) -> Solution:
    """The whole game's solution, or else an empty one, which may still reach a late position."""
    try:
        return solve_game(game)
    except OutOfReachError:
        return Solution(game)
