"""What each move is worth among rivals who only race: `heuristic` plays on in every seat.

Work is counted in plain plies, since a count of time would make a move depend on the machine.
"""

import numpy as np

from ludi_agents.race import evaluator, heuristic, routes
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit.compilation import compiled
from ludi_envs.jit.states import copy_row
from ludi_envs.jit.structs import Struct
from ludi_envs.race.rules import RaceRules, may_slide, play
from ludi_envs.randomness import derive

_MOST_TURNS = 10  # of each seat in a playout, after which the routes decide
_FEWEST_PLAYOUTS = 50  # a playout is cut short, so that the budget holds this many
_MOST_ROUNDS = 48
_MOST_ROUNDS_WITHOUT_SLIDES = 8  # there are few moves then, and alpha-beta is soon done
_MARGIN = 1.5  # a move drops out once its shares add up to this much less than the best one's
_CUT_OFF_PLY = 8  # what a ply counts for when the mover looks for slides to an unreachable stage


def shares_among_racers(
    game: Game, state: State, actions: np.ndarray, key: int, budget: int
) -> np.ndarray:
    """Estimate the mover's share of the win after each action, in about `budget` plies.

    In each round, every move that has not dropped out gets one playout, all on the same key.
    """
    length = budget // _FEWEST_PLAYOUTS
    room = heuristic.workspace(), routes.new_workspace(), state.copy(), np.empty(game.players)
    totals = np.zeros(len(actions))
    counts = np.zeros(len(actions))
    left = np.arange(len(actions))
    for number in range(_MOST_ROUNDS_WITHOUT_SLIDES if game.rules.slides == 0 else _MOST_ROUNDS):
        gains, luck = np.empty(len(left)), derive(key, number)
        budget -= game.run(_play_out, state, actions[left], luck, length, gains, *room)
        totals[left] += gains
        counts[left] += 1
        if budget <= 0:
            break
        left = left[totals[left] >= totals[left].max() - _MARGIN]
    return totals / counts + 1 / game.players


@compiled
def _play_out(
    rules: RaceRules,
    state: State,
    actions: np.ndarray,
    key: int,
    length: int,
    gains: np.ndarray,
    heuristics_room: np.ndarray,
    evaluators_room: Struct,
    now: State,
    values: np.ndarray,
) -> int:
    """Write the mover's gain over an even share after each action, and count the plies spent."""
    spent, movers_routes = 0, heuristics_room[0].first.routes.now.tours
    for index in range(len(actions)):
        copy_row(state, now)
        play(rules, now, actions[index], 0)
        end = spent + length
        for ply in range(_MOST_TURNS * rules.players):
            if now[OVER] or spent >= end:
                break
            action = heuristic.best_action(rules, now, derive(key, ply), heuristics_room)
            is_cut_off = movers_routes.cost[0] >= routes.MISSED and may_slide(now)
            spent += _CUT_OFF_PLY if is_cut_off else 1
            play(rules, now, action, 0)
        evaluator.evaluate(rules, evaluators_room, now, values, values)
        gains[index] = values[state[TO_MOVE]]
        spent += rules.players  # for the evaluation
    return spent
