"""The solvers' answers as plain data, as `ludi solve --json` prints them."""

from typing import Any

from ludi_agents.bistrio.exact.moves import ranked_moves
from ludi_agents.bistrio.exact.solution import solve_game
from ludi_agents.optimal import bistrio_solution
from ludi_agents.race import ida_star
from ludi_agents.race.optimal import check_alone, played
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.constants import State
from ludi_envs.errors import LudiError
from ludi_envs.game import Game

ANSWER_FORMAT = 1


def solve_start(game: Game) -> dict[str, Any]:
    """The value of a game of Bistrio before the first throw."""
    if not isinstance(game, Bistrio):
        raise LudiError(
            f"every deal of {game.title} has its own answer: name a one-player position "
            "with --position FILE"
        )
    solution = solve_game(game)
    values = solution.start_values().tolist()
    if solution.alone:
        unit = "points a turn" if solution.each_turn_alike else "points a game"
        return _answer(game, value=values[0], unit=unit)
    return _answer(game, value=values[0], unit="the first seat's share of the win", shares=values)


def solve_position(game: Game, state: State) -> dict[str, Any]:
    return _rank_moves(game, state) if isinstance(game, Bistrio) else _find_route(game, state)


def _rank_moves(game: Game, state: State) -> dict[str, Any]:
    solution = bistrio_solution(game)
    moves: dict[str, dict[str, Any]] = {}
    for action, value, _ in ranked_moves(solution, state):
        words = game.describe(state, action)  # rerolling either of two alike dice is one move
        moves.setdefault(words, {"action": action, "move": words, "value": value})
    if solution.alone:
        unit = "points from this turn" if solution.each_turn_alike else "points from here on"
    else:
        unit = f"seat {game.to_move(state)}'s share of the win"
    ranked = list(moves.values())
    return _answer(game, value=ranked[0]["value"], unit=unit, moves=ranked)


def _find_route(game: Game, state: State) -> dict[str, Any]:
    check_alone(game)
    found, route = ida_star.solve(game.rules, state, ida_star.BUDGET), []
    for action in found.route:
        route.append({"action": action, "move": game.describe(state, action)})
        state = played(game.rules, state, action)
    return _answer(
        game,
        turns=found.turns,
        at_least=found.at_least,
        budget=ida_star.BUDGET,
        route=route,
    ) | {"exact": found.exact}


def _answer(game: Game, **fields: Any) -> dict[str, Any]:
    about = {"format": ANSWER_FORMAT, "game": game.id, "rules": dict(game.options), "exact": True}
    return about | fields
