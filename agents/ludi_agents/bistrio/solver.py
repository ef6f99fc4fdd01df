"""Bistrio's solver: perfect play, and the exact value of games, positions and decisions."""

from typing import Any

import numpy as np

from ludi_agents.bistrio.exact.agent import BestMoves
from ludi_agents.bistrio.exact.moves import TOLERANCE, value_moves
from ludi_agents.bistrio.exact.solution import MAX_WORK, Solution, solve_game
from ludi_agents.solver import Answer, BaseSolver, Move, OutOfReachError, Verdicts
from ludi_envs import make_game
from ludi_envs.bistrio.constants import BANK, N_ACTIONS, SCORE
from ludi_envs.constants import State
from ludi_envs.game import Game

_HINT_WORK = 3_000
_JUDGING_WORK = 6_000
_MAX_TURNS_JUDGED = 50_000
_MOVES_PRINTED = 10


class Solver(BaseSolver):
    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._alone = game.players == 1
        self.unit = "points" if self._alone else "wins"

    def optimal_agent(self, seed: int | None) -> BestMoves:
        return BestMoves(self.game, seed, solve_game(self.game))

    def points_agent(self, seed: int | None) -> BestMoves:
        alone = self.game.options | {"players": 1, "target": None, "finish_round": False}
        return BestMoves(self.game, seed, Solution(make_game(self.game.id, **alone)))

    def ranked_moves(self, state: State) -> list[Move]:
        return self._rank(self._reachable_solution(), state, _HINT_WORK)

    def solve(self, state: State | None) -> Answer:
        fields = self._solve_start() if state is None else self._solve_position(state)
        lines = [f"value: {fields['value']:.9f} ({fields['unit']})"]
        if "shares" in fields:
            lines.append("by seat: " + "  ".join(f"{share:.6f}" for share in fields["shares"]))
        moves, form = fields.get("moves", []), ".1f" if self._alone else ".2%"
        for rank, move in enumerate(moves, 1):
            if rank <= _MOVES_PRINTED or move["action"] == BANK:
                lines.append(f"{rank:4}. {move['move']}: {move['value']:{form}}")
        if len(moves) > _MOVES_PRINTED:
            lines.append(f"--json lists all {len(moves)} moves")
        return Answer({"exact": True} | fields, lines)

    def games_to_judge(self) -> int:
        solution, rules = solve_game(self.game), self.game.rules
        turns_a_game = min(rules.rounds, 1 + rules.target // 10) if rules.target else rules.rounds
        # Each distinct scoreboard is a turn to solve again.
        affordable = _JUDGING_WORK / solution.turn_work
        turns = _MAX_TURNS_JUDGED if len(solution.keys) <= affordable else int(affordable)
        return max(turns // turns_a_game // rules.players, 1) * rules.players

    def judge(self, games: np.ndarray, states: State, actions: np.ndarray) -> Verdicts:
        verdicts = Verdicts(np.empty(len(states), np.int64), np.empty(len(states)))

        def note(rows: np.ndarray, values: np.ndarray) -> None:
            verdicts.best_actions[rows] = values.argmax(axis=1)
            losses = values.max(axis=1) - values[np.arange(len(rows)), actions[rows]]
            verdicts.losses[rows] = np.where(losses > TOLERANCE, losses, 0)

        value_moves(solve_game(self.game), states, note)
        return verdicts

    def optimum(self, deal: int, seat: int) -> float:
        solution = solve_game(self.game)
        turns = self.game.rules.rounds if solution.each_turn_alike else 1
        return float(solution.start_values()[seat] * turns)

    def mistake_kind(self, state: State, action: int, best_action: int) -> str:
        if action == BANK:
            return f"banks {state[SCORE]} points where a reroll is better"
        if best_action == BANK:
            return f"rerolls {state[SCORE]} points where banking is better"
        return f"rerolls the wrong dice with {state[SCORE]} points in hand"

    def _solve_start(self) -> dict[str, Any]:
        solution = solve_game(self.game)
        values = solution.start_values().tolist()
        if self._alone:
            unit = "points a turn" if solution.each_turn_alike else "points a game"
            return {"value": values[0], "unit": unit}
        return {"value": values[0], "unit": "the first seat's share of the win", "shares": values}

    def _solve_position(self, state: State) -> dict[str, Any]:
        solution = self._reachable_solution()
        moves: dict[str, dict[str, Any]] = {}
        for action, value, _ in self._rank(solution, state, MAX_WORK):
            words = self.game.describe(state, action)  # rerolling either of two alike dice is one
            moves.setdefault(words, {"action": action, "move": words, "value": value})
        unit = f"seat {self.game.to_move(state)}'s share of the win"
        if self._alone:
            unit = "points from this turn" if solution.each_turn_alike else "points from here on"
        ranked = list(moves.values())
        return {"value": ranked[0]["value"], "unit": unit, "moves": ranked}

    def _rank(self, solution: Solution, state: State, max_work: float) -> list[Move]:
        values = np.empty((1, N_ACTIONS))
        value_moves(solution, state[np.newaxis], values.__setitem__, max_work)
        order = np.argsort(-values[0].round(14), kind="stable").tolist()
        words = "{:.1f} points" if self._alone else "{:.1%} of the win"
        ranked = zip(order, values[0, order].round(10).tolist(), strict=True)
        return [
            Move(action, value, words.format(value)) for action, value in ranked if value > -np.inf
        ]

    def _reachable_solution(self) -> Solution:
        """The whole game's solution, or an empty one, which may still reach a late position."""
        try:
            return solve_game(self.game)
        except OutOfReachError:
            return Solution(self.game)
