"""Answers for the race: exact for a lone racer, and otherwise the findings of `expert`."""

import numpy as np

from ludi_agents.race import ida_star
from ludi_agents.race.expert import Expert, Finding, shipped_weights
from ludi_agents.race.ida_star import Shortest
from ludi_agents.race.optimal import FewestTurns, check_alone, finish, played, ranked_moves
from ludi_agents.solver import Advice, Answer, BaseSolver, Move, OutOfReachError, Verdicts
from ludi_envs.constants import State
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.race.state import PAWNS, TURN, UNPLACED

_HINT_NODES = 1_500_000  # a hint is waited for
_MAX_TURNS = 100_000
_MAX_NODES = 15_000_000  # in all: a few seconds
_NODES_A_POSITION = 2_000_000
_NODES_A_CALL = 1_000  # what the smallest search costs

# With rivals: how many moves are valued, and the nodes for each.
_FOR_A_REVIEW, _FOR_A_HINT, _FOR_AN_ANSWER = (1, 15_000), (3, 100_000), (5, 1_000_000)


class Solver(BaseSolver):
    """Counts a lone racer's turns. Not finishing is `max_turns` + 1, as in the reward."""

    unit = "turns"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._rules, self._nodes = game.rules, 0
        self.unit_worth = 1 / game.rules.max_turns

    def optimal_agent(self, seed: int | None) -> FewestTurns:
        return FewestTurns(self.game, seed)

    def ranked_moves(self, state: State) -> list[Move]:
        check_alone(self.game)
        return ranked_moves(self.game, state, _HINT_NODES)

    def solve(self, state: State | None) -> Answer:
        if state is None:
            raise LudiError(
                f"every deal of {self.game.title} has its own answer: name a position "
                "with --position FILE"
            )
        return self._find_route(state) if self.game.players == 1 else self._weigh_moves(state)

    def estimate(self, state: State, action: int | None = None) -> Advice:
        return self._advise(state, action, *_FOR_A_HINT)

    def judge_by_estimate(self, states: State, actions: np.ndarray) -> Verdicts:
        verdicts = Verdicts(actions.copy(), np.zeros(len(states)))
        for row, action in enumerate(actions.tolist()):
            moves = self._advise(states[row], action, *_FOR_A_REVIEW).moves
            values = {move.action: move.value for move in moves}
            verdicts.best_actions[row] = moves[0].action
            verdicts.losses[row] = moves[0].value - values[action]
        return verdicts

    def _advise(self, state: State, action: int | None, count: int, nodes: int) -> Advice:
        """Search for the best move, then for the best of the rest, and so on."""
        if self.game.players == 1:
            raise OutOfReachError("a lone racer has exact answers or none")
        expert = Expert(self.game, 0, shipped_weights(self.game), nodes)
        state, findings = self.game.check_state(state), list[Finding]()
        legal = np.flatnonzero(self.game.mask(state)).tolist()
        while legal and (len(findings) < count or action in legal):
            wanted = legal if len(findings) < count else [one for one in legal if one == action]
            findings.append(expert.best_of(state, wanted))
            legal.remove(findings[-1].move.action)
        ranked = sorted(findings, key=lambda finding: -finding.move.value)
        best, is_proved = ranked[0]
        # One move's win is the position's. Any other proof holds only if it covered every move.
        is_proved &= best.value == 1 or ranked[0] is findings[0]
        return Advice([move for move, _ in ranked], False, best.words if is_proved else None)

    def _weigh_moves(self, state: State) -> Answer:
        game = self.game
        moves, _, proof = self._advise(state, None, *_FOR_AN_ANSWER)
        seat = f"seat {game.to_move(state)}"
        listed = [
            {"action": action, "move": game.describe(state, action), "value": value, "words": words}
            for action, value, words in moves
        ]
        if proof:
            lines = [f"proved: {seat} {proof}"]
        else:
            lines = [f"estimate: {seat} has {moves[0].words}. The search proved no result"]
        for rank, move in enumerate(listed, 1):
            lines.append(f"{rank:4}. {move['move']}: {move['words']}")
        fields = {"exact": proof is not None, "proof": proof, "value": moves[0].value}
        fields |= {"unit": f"{seat}'s share of the win", "budget": _FOR_AN_ANSWER[1]}
        return Answer(fields | {"moves": listed}, lines)

    def _find_route(self, state: State) -> Answer:
        found = ida_star.solve(self._rules, state, ida_star.BUDGET)
        steps, lines = [], []
        first_turn = 0 if state[PAWNS] == UNPLACED else 1  # placing is no turn
        for turn, action in enumerate(found.route, first_turn):
            steps.append({"action": action, "move": self.game.describe(state, action)})
            lines.append(f"{turn:4}. {steps[-1]['move']}")
            state = played(self._rules, state, action)
        lines.append(f"turns: {_turns_in_words(found)}")
        fields = {"exact": found.exact, "turns": found.turns, "at_least": found.at_least}
        return Answer(fields | {"budget": ida_star.BUDGET, "route": steps}, lines)

    def games_to_judge(self) -> int:
        check_alone(self.game)
        return max(_MAX_TURNS // self._rules.max_turns, 1)

    def judge(self, games: np.ndarray, states: State, actions: np.ndarray) -> Verdicts:
        verdicts = Verdicts(actions.copy(), np.full(len(states), np.nan))
        self._nodes = 0
        for rows in np.split(np.arange(len(games)), np.flatnonzero(np.diff(games)) + 1):
            if self._nodes > _MAX_NODES:
                break
            if judged := self._judge_game(states[rows], actions[rows].tolist()):
                verdicts.best_actions[rows], verdicts.losses[rows] = zip(*judged, strict=True)
        return verdicts

    def optimum(self, deal: int, seat: int) -> float:
        return 1 - (self._solve(self.game.start_deal(deal)).at_least - 1) * self.unit_worth

    def mistake_kind(self, state: State, action: int, best_action: int) -> str:
        if state[PAWNS] == UNPLACED:
            return "starts on the wrong tile"
        slides, should_slide = (choice >= self._rules.size**2 for choice in (action, best_action))
        if slides:
            return "makes the wrong slide" if should_slide else "slides where a move is better"
        return "moves where a slide is better" if should_slide else "makes the wrong move"

    def _judge_game(self, states: State, actions: list[int]) -> list[tuple[int, int]] | None:
        """For each decision, the best action and the turns lost. `None` past the budget."""
        judged, answer = [], self._solve(states[0])
        for state, action in zip(states, actions, strict=True):
            if not answer.exact or self._nodes > 2 * _MAX_NODES:
                return None
            after = played(self._rules, state, action)
            best = answer.route[0] if answer.route else action
            spent = int(after[TURN] - state[TURN])
            if action == best:
                later = answer._replace(route=answer.route[1:], at_least=answer.at_least - spent)
            else:
                later = self._solve(after)
            judged.append((best, later.at_least + spent - answer.at_least))
            answer = later
        return judged if answer.exact else None

    def _solve(self, state: State) -> Shortest:
        answer = finish(self._rules, state, _NODES_A_POSITION)
        self._nodes += answer.nodes + _NODES_A_CALL
        return answer


def _turns_in_words(found: Shortest) -> str:
    if found.exact:
        return str(found.turns or "none: no route finishes in the turns left")
    upper_bound = f"at most {found.turns}" if found.turns else "no route found"
    return (
        f"{upper_bound}, and at least {found.at_least}. This is only a bound: the search went "
        f"past its budget of {ida_star.BUDGET:,} nodes"
    )
