"""Playing a one-player race by its solver."""

import logging

import numpy as np

from ludi_agents.race.heuristic import Heuristic
from ludi_agents.race.ida_star import BUDGET, Shortest, solve
from ludi_agents.solver import Move, OutOfReachError
from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import OVER, State
from ludi_envs.game import Game
from ludi_envs.jit import kernels
from ludi_envs.race.rules import RaceRules, has_won
from ludi_envs.race.state import TURN
from ludi_envs.wording import count


class FewestTurns(KeyedAgent):
    """Takes the first step of a shortest route. Where none finishes, it plays as `heuristic`."""

    def __init__(self, game: Game, seed: int | None = None) -> None:
        check_alone(game)
        super().__init__(game, seed)
        self._fallback = Heuristic(game, seed)
        self.unproven_moves = 0
        solve(game.rules, game.start_deal(0), budget=10_000)  # compile before the first move

    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        actions = np.empty(len(states), np.int64)
        for row, state in enumerate(states):
            answer = solve(self.game.rules, state)
            route = answer.route or self._fallback.choose(states[[row]], keys[[row]]).tolist()
            actions[row] = route[0]
            if not answer.exact:
                self._note_unproven_move()
        return actions

    def _note_unproven_move(self) -> None:
        self.unproven_moves += 1
        if self.unproven_moves == 1:
            logging.getLogger(__name__).warning(
                "optimal: a position is past the budget of %s nodes, so the route played "
                "there is only a bound, and may not be the shortest",
                f"{BUDGET:,}",
            )


def check_alone(game: Game) -> None:
    if game.players > 1:
        raise OutOfReachError(
            f"Picto Race is solved only for one player, not {game.players}: set players=1, "
            "or play the expert agent"
        )


def ranked_moves(game: Game, state: State, budget: int = BUDGET) -> list[Move]:
    """The legal moves, best first, each with the turns to finish: itself included, placing not.

    A move after which no route finishes gets one more than the turns left.
    """
    moves = []
    for action in np.flatnonzero(game.mask(state)).tolist():
        after = played(game.rules, state, action)
        answer = finish(game.rules, after, budget)
        budget -= answer.nodes // 8  # all the moves together may take a few budgets
        if not answer.exact or budget <= 0:
            raise OutOfReachError("this position's moves are past the solver's budget")
        turns = answer.at_least + int(after[TURN] - state[TURN])
        words = "cannot finish" if answer.turns is None else count(turns, "turn")
        moves.append(Move(action, float(turns), words))
    return sorted(moves, key=lambda move: move.value)


def played(rules: RaceRules, state: State, action: int) -> State:
    after = state.copy()
    kernels.play_with_luck(rules, after, action, 0)
    return after


def finish(rules: RaceRules, state: State, budget: int) -> Shortest:
    """The solver's answer for any state, a finished one too."""
    if not state[OVER]:
        return solve(rules, state, budget)
    if has_won(rules, state, 0):
        return Shortest([], 0, 0, True, 0)
    return Shortest([], None, 1, True, 0)
