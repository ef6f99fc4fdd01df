"""Bistrio's solver: perfect play, and the value of games, positions and decisions."""

import functools
from typing import Any

import numpy as np

from ludi_agents.bistrio.estimate import Estimate
from ludi_agents.bistrio.exact.agent import TOLERANCE, BestMoves, value_moves
from ludi_agents.bistrio.exact.scoreboards import BEATEN, MAX_WORK, Valuation, scoreboards_after
from ludi_agents.bistrio.exact.solution import Solution, cached_for, solve_game
from ludi_agents.solver import (
    Advice,
    Answer,
    BaseSolver,
    Move,
    OutOfReachError,
    PerfectPlay,
    Verdicts,
)
from ludi_envs.bistrio.constants import BANK
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.state import SCORE, TOTALS
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.wording import percentage

_HINT_WORK = 3_000
_JUDGING_WORK = 6_000
_MAX_TURNS_JUDGED = 50_000
_MOVES_PRINTED = 10
_LEAST_DOUBT = 1e-9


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
        return Advice(self._moves(self._estimate, state, "about "), False, self._proof(state))

    def solve(self, state: State | None) -> Answer:
        return self._solve_start() if state is None else self._solve_position(state)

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
        turns_a_game = rules.rounds
        if rules.target:
            turns_a_game = min(1 + solution.rounds_to_target, rules.rounds)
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
        return self._moves(solution, state, "", max_work)

    def _moves(
        self, valuation: Valuation, state: State, about: str, max_work: float = MAX_WORK
    ) -> list[Move]:
        ranked = _rank(valuation, state, max_work)
        figures = self._figures(state, ranked, decimals=1)
        unit = "points" if self._alone else "of the win"
        return [
            Move(action, value, f"{about}{figures[action]} {unit}")
            for action, value in ranked.items()
        ]

    def _figures(self, state: State, values: dict[int, float], decimals: int) -> dict[int, str]:
        """Each action's value for people. A share reads 0% or 100% only if that is certain."""
        if self._alone:
            return {action: f"{value:.1f}" for action, value in values.items()}
        levels, figures = self.game.scoring.levels, {}
        has_lost, has_won, is_over = self._after_banking(state, levels)
        settled = set(levels[has_lost | has_won | is_over])
        for action, value in values.items():
            outcomes = {state[SCORE]} if action == BANK else set(levels)
            if not outcomes <= settled:  # the solver's rounding may have hidden a tiny chance
                value = min(max(value, _LEAST_DOUBT), 1 - _LEAST_DOUBT)
            figures[action] = f"{percentage(value, decimals)}%"
        return figures

    def _proof(self, state: State) -> str | None:
        """What the scoreboard settles, whatever the dice do."""
        if self._alone:
            return None
        scores = np.array([state[SCORE], self.game.rules.top_score])
        (_, loses_with_top_score), (wins_by_banking, _), _ = self._after_banking(state, scores)
        if loses_with_top_score:
            return "cannot win"
        return "wins by banking" if wins_by_banking else None

    def _after_banking(self, state: State, scores: np.ndarray) -> tuple[np.ndarray, ...]:
        """By score: whether the mover is then beaten, all its rivals are, or the game is over."""
        after = scoreboards_after(self.game.rules, state[np.newaxis], scores).states
        is_beaten = after[:, TOTALS : TOTALS + self.game.players] == BEATEN
        mover = state[TO_MOVE]
        has_won = np.delete(is_beaten, mover, axis=1).all(axis=1)
        return is_beaten[:, mover], has_won, after[:, OVER] == 1

    def _solve_start(self) -> Answer:
        solution = solve_game(self.game)
        values = solution.start_values().tolist()
        unit = "the first seat's share of the win"
        if self._alone:
            unit = "points a turn" if solution.each_turn_alike else "points a game"
        fields = {"exact": True, "value": values[0], "unit": unit}
        lines = [f"value: {values[0]:.9f} ({unit})"]
        if not self._alone:
            fields["shares"] = values
            lines.append("by seat: " + "  ".join(f"{share:.6f}" for share in values))
        return Answer(fields, lines)

    def _solve_position(self, state: State) -> Answer:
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
        if not advice.exact:
            fields["proof"] = advice.proof
        fields["moves"] = list(moves.values())
        return Answer(fields, self._lines(state, fields))

    def _lines(self, state: State, fields: dict[str, Any]) -> list[str]:
        moves, unit = fields["moves"], fields["unit"]
        figures = self._figures(state, {move["action"]: move["value"] for move in moves}, 2)
        if fields["exact"]:
            about, lines = "", [f"value: {fields['value']:.9f} ({unit})"]
        else:
            about = "about "
            lines = [
                f"estimate: about {figures[moves[0]['action']]} ({unit})",
                "Too many scoreboards can follow to solve this, so expert estimates it.",
            ]
        if fields.get("proof"):
            lines.append(f"proved: the seat to move {fields['proof']}")
        for rank, move in enumerate(moves, 1):
            if rank <= _MOVES_PRINTED or move["action"] == BANK:
                lines.append(f"{rank:4}. {move['move']}: {about}{figures[move['action']]}")
        if len(moves) > _MOVES_PRINTED:
            lines.append(f"--json lists all {len(moves)} moves")
        return lines


def _rank(valuation: Valuation, state: State, max_work: float) -> dict[int, float]:
    """Each legal action's value, best first. Of equally good ones, the lowest comes first."""
    found: list[np.ndarray] = []
    value_moves(valuation, state[np.newaxis], lambda _, values: found.append(values[0]), max_work)
    (values,) = found
    order = np.argsort(-values.round(14), kind="stable").tolist()
    ranked = zip(order, values[order].round(10).tolist(), strict=True)
    return {action: value for action, value in ranked if value > -np.inf}


def _judge(valuation: Valuation, states: State, actions: np.ndarray) -> Verdicts:
    verdicts = Verdicts(np.empty(len(states), np.int64), np.empty(len(states)))

    def note(rows: np.ndarray, values: np.ndarray) -> None:
        verdicts.best_actions[rows] = values.argmax(axis=1)
        losses = values.max(axis=1) - values[np.arange(len(rows)), actions[rows]]
        verdicts.losses[rows] = np.where(losses > TOLERANCE, losses, 0)

    value_moves(valuation, states, note)
    return verdicts
