"""Bistrio's solver: perfect play, and the value of games, positions and decisions."""

import functools
from typing import Any

import numpy as np

from ludi_agents.bistrio.estimate import Estimate
from ludi_agents.bistrio.exact.agent import BestMoves
from ludi_agents.bistrio.exact.moves import TOLERANCE, value_moves
from ludi_agents.bistrio.exact.scoreboards import BEATEN, scoreboards_after, scoreboards_of
from ludi_agents.bistrio.exact.solution import Solution, cached_for, solve_game
from ludi_agents.bistrio.exact.valuation import MAX_WORK, Valuation
from ludi_agents.solver import (
    Advice,
    Answer,
    BaseSolver,
    Move,
    OutOfReachError,
    PerfectPlay,
    Verdicts,
)
from ludi_envs.bistrio.constants import BANK, N_ACTIONS, SCORE, TOTALS
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.constants import State

_HINT_WORK = 3_000
_JUDGING_WORK = 6_000
_MAX_TURNS_JUDGED = 50_000
_MOVES_PRINTED = 10


class Solver(BaseSolver):
    game: Bistrio

    def __init__(self, game: Bistrio) -> None:
        super().__init__(game)
        self._alone = game.players == 1
        self.unit = "points" if self._alone else "wins"

    def optimal_agent(self, seed: int | None) -> BestMoves:
        return BestMoves(self.game, seed, solve_game(self.game))

    def check_reach(self) -> None:
        Solution(self.game).all_layers(max(self.game.players - 1, 1))

    def points_agent(self, seed: int | None) -> BestMoves:
        alone = self.game.with_options(players=1, target=None, finish_round=False)
        return BestMoves(self.game, seed, Solution(alone))

    def ranked_moves(self, state: State) -> list[Move]:
        return self._exact_moves(state, _HINT_WORK)

    def estimate(self, state: State, action: int | None = None) -> Advice:
        words = "about {:.1f} points" if self._alone else "about {:.1%} of the win"
        return Advice(_rank(self._estimate, state, words), False, self._proof(state))

    def solve(self, state: State | None) -> Answer:
        fields = self._solve_start() if state is None else self._solve_position(state)
        return Answer(fields, self._lines(fields))

    def perfect_play(self) -> PerfectPlay:
        solution = solve_game(self.game)
        shares = solution.start_values().tolist()
        try:
            tables = cached_for(self.game, "draws", lambda: {"both": solution.draws_and_turns()})
        except OutOfReachError:
            return PerfectPlay(shares)
        return PerfectPlay(shares, *tables["both"].tolist())

    def games_to_judge(self) -> int:
        solution, rules = solve_game(self.game), self.game.rules
        turns_a_game = (
            min(1 + solution.rounds_to_target, rules.rounds) if rules.target else rules.rounds
        )
        # Each distinct scoreboard is a turn to solve again.
        affordable = _JUDGING_WORK / solution.turn_work
        turns = _MAX_TURNS_JUDGED if len(solution.keys) <= affordable else int(affordable)
        return max(turns // turns_a_game // rules.players, 1) * rules.players

    def judge(self, games: np.ndarray, states: State, actions: np.ndarray) -> Verdicts:
        return _judge(solve_game(self.game), states, actions)

    def judge_by_estimate(self, states: State, actions: np.ndarray) -> Verdicts:
        return _judge(self._estimate, states, actions)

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

    @functools.cached_property
    def _estimate(self) -> Estimate:
        return Estimate(self.game)

    def _exact_moves(self, state: State, max_work: float) -> list[Move]:
        try:
            solution = solve_game(self.game)
        except OutOfReachError:  # a late position may still be within reach
            solution = Solution(self.game)
        words = "{:.1f} points" if self._alone else "{:.1%} of the win"
        return _rank(solution, state, words, max_work)

    def _proof(self, state: State) -> str | None:
        """What the scoreboard settles, whatever the dice do."""
        rules, mover, states = self.game.rules, self.game.to_move(state), state[np.newaxis]
        if self._alone:
            return None
        if scoreboards_of(rules, states).states[0, TOTALS + mover] == BEATEN:
            return "cannot win"
        banked = scoreboards_after(rules, states, states[:, SCORE].copy()).states[0]
        rivals = np.delete(banked[TOTALS : TOTALS + rules.players], mover)
        return "wins by banking" if (rivals == BEATEN).all() else None

    def _solve_start(self) -> dict[str, Any]:
        solution = solve_game(self.game)
        values = solution.start_values().tolist()
        fields = {"exact": True, "value": values[0]}
        if self._alone:
            return fields | {"unit": f"points a {'turn' if solution.each_turn_alike else 'game'}"}
        return fields | {"unit": "the first seat's share of the win", "shares": values}

    def _solve_position(self, state: State) -> dict[str, Any]:
        try:
            advice = Advice(self._exact_moves(state, MAX_WORK), exact=True)
        except OutOfReachError:
            advice = self.estimate(state)
        moves: dict[str, dict[str, Any]] = {}
        for action, value, _ in advice.moves:
            words = self.game.describe(state, action)  # rerolling either of two alike dice is one
            moves.setdefault(words, {"action": action, "move": words, "value": value})
        unit = f"seat {self.game.to_move(state)}'s share of the win"
        if self._alone:
            unit = "points from here on" if self.game.rules.target else "points from this turn"
        fields = {"exact": advice.exact, "value": advice.moves[0].value, "unit": unit}
        fields |= {} if advice.exact else {"proof": advice.proof}
        return fields | {"moves": list(moves.values())}

    def _lines(self, fields: dict[str, Any]) -> list[str]:
        value, unit, moves = fields["value"], fields["unit"], fields.get("moves", [])
        lines, about = [f"value: {value:.9f} ({unit})"], ""
        if not fields["exact"]:
            lines, about = [f"estimate: about {value:.3f} ({unit})"], "about "
            lines.append("Too many scoreboards can follow to solve this, so expert estimates it.")
        if fields.get("proof"):
            lines.append(f"proved: the seat to move {fields['proof']}")
        if "shares" in fields:
            lines.append("by seat: " + "  ".join(f"{share:.6f}" for share in fields["shares"]))
        form = ".1f" if self._alone else ".2%"
        for rank, move in enumerate(moves, 1):
            if rank <= _MOVES_PRINTED or move["action"] == BANK:
                lines.append(f"{rank:4}. {move['move']}: {about}{move['value']:{form}}")
        if len(moves) > _MOVES_PRINTED:
            lines.append(f"--json lists all {len(moves)} moves")
        return lines


def _rank(valuation: Valuation, state: State, words: str, max_work: float = MAX_WORK) -> list[Move]:
    values = np.empty((1, N_ACTIONS))
    value_moves(valuation, state[np.newaxis], values.__setitem__, max_work)
    order = np.argsort(-values[0].round(14), kind="stable").tolist()
    ranked = zip(order, values[0, order].round(10).tolist(), strict=True)
    return [Move(action, value, words.format(value)) for action, value in ranked if value > -np.inf]


def _judge(valuation: Valuation, states: State, actions: np.ndarray) -> Verdicts:
    verdicts = Verdicts(np.empty(len(states), np.int64), np.empty(len(states)))

    def note(rows: np.ndarray, values: np.ndarray) -> None:
        verdicts.best_actions[rows] = values.argmax(axis=1)
        losses = values.max(axis=1) - values[np.arange(len(rows)), actions[rows]]
        verdicts.losses[rows] = np.where(losses > TOLERANCE, losses, 0)

    value_moves(valuation, states, note)
    return verdicts
