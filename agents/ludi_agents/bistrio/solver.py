"""Judging Bistrio decisions against the solution."""

import numpy as np

from ludi_agents.bistrio.exact.moves import TOLERANCE, value_moves
from ludi_agents.bistrio.exact.solution import solve_game
from ludi_agents.solver import Verdicts
from ludi_envs.bistrio.constants import BANK, SCORE
from ludi_envs.constants import State
from ludi_envs.game import Game

_MAX_TURNS = 50_000
_MAX_WORK = 6_000


class BistrioJudge:
    unit_worth = 1.0

    def __init__(self, game: Game) -> None:
        self._solution = solution = solve_game(game)
        self.unit = "points" if solution.alone else "wins"
        rules = game.rules
        self._starts = solution.start_values() * (rules.rounds if solution.each_turn_alike else 1)
        # Each distinct scoreboard is a turn to solve again.
        turns_a_game = min(rules.rounds, 1 + rules.target // 10) if rules.target else rules.rounds
        affordable = _MAX_WORK / solution.turn_work
        turns = _MAX_TURNS if len(solution.keys) <= affordable else int(affordable)
        self.max_games = max(turns // turns_a_game // game.players, 1) * game.players

    def judge(self, games: np.ndarray, states: State, actions: np.ndarray) -> Verdicts:
        verdicts = Verdicts(np.empty(len(states), np.int64), np.empty(len(states)))

        def note(rows: np.ndarray, values: np.ndarray) -> None:
            verdicts.best_actions[rows] = values.argmax(axis=1)
            losses = values.max(axis=1) - values[np.arange(len(rows)), actions[rows]]
            verdicts.losses[rows] = np.where(losses > TOLERANCE, losses, 0)

        value_moves(self._solution, states, note)
        return verdicts

    def optimum(self, deal: int, seat: int) -> float:
        return float(self._starts[seat])

    def kind(self, state: State, action: int, best_action: int) -> str:
        if action == BANK:
            return f"banks {state[SCORE]} points where a reroll is better"
        if best_action == BANK:
            return f"rerolls {state[SCORE]} points where banking is better"
        return f"rerolls the wrong dice with {state[SCORE]} points in hand"
