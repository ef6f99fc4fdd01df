"""Judging a lone racer's decisions against the shortest routes."""

import numpy as np

from ludi_agents.race.ida_star import Answer
from ludi_agents.race.optimal import check_alone, finish, played
from ludi_agents.solver import Verdicts
from ludi_envs.constants import State
from ludi_envs.game import Game
from ludi_envs.race.constants import PAWNS, TURN, UNPLACED

_MAX_TURNS = 100_000
_MAX_NODES = 15_000_000  # in all: a few seconds
_NODES_A_POSITION = 2_000_000
_NODES_A_CALL = 1_000  # what the smallest search costs


class RaceJudge:
    """A race that does not finish counts as one turn more than `max_turns`, as in its reward."""

    unit = "turns"

    def __init__(self, game: Game) -> None:
        check_alone(game)
        self._game, self._rules = game, game.rules
        self.unit_worth = 1 / game.rules.max_turns
        self.max_games = max(_MAX_TURNS // game.rules.max_turns, 1)
        self._nodes = 0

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
        return 1 - (self._solve(self._game.start_deal(deal)).at_least - 1) * self.unit_worth

    def kind(self, state: State, action: int, best_action: int) -> str:
        if state[PAWNS] == UNPLACED:
            return "starts on the wrong tile"
        slides, should_slide = (choice >= self._rules.size**2 for choice in (action, best_action))
        if slides:
            return "makes the wrong slide" if should_slide else "slides where a move is better"
        return "moves where a slide is better" if should_slide else "makes the wrong move"

    def _judge_game(self, states: State, actions: list[int]) -> list[tuple[int, int]] | None:
        judged, answer = [], self._solve(states[0])
        for state, action in zip(states, actions, strict=True):
            if not answer.exact or self._nodes > 2 * _MAX_NODES:
                return None
            after = played(self._rules, state, action)
            best, spent = (answer.route or [action])[0], int(after[TURN] - state[TURN])
            if action == best:
                later = answer._replace(route=answer.route[1:], at_least=answer.at_least - spent)
            else:
                later = self._solve(after)
            judged.append((best, later.at_least + spent - answer.at_least))
            answer = later
        return judged if answer.exact else None

    def _solve(self, state: State) -> Answer:
        answer = finish(self._rules, state, _NODES_A_POSITION)
        self._nodes += answer.nodes + _NODES_A_CALL
        return answer
