"""Picto Race's `heuristic`: follow the shortest route.

It takes the action that leaves it the shortest route through its remaining stages, and slides
only when that is strictly shorter than after any move. Where no route takes in every stage, it
goes for the route that takes in most, and spends tokens only to bring one more within reach:
by one slide or, failing that, by two, of which it tries a random eighth each turn.
It never plays against a rival. Ties are broken at random.
"""

import threading

import numpy as np

from ludi_agents.race.routes import FAR, MAX_LEGAL, MISSED, best_moves, route_cost
from ludi_agents.race.slides import SLIDES, cheapest_slide
from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.bits import count_bits, each_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row
from ludi_envs.jit.structs import Struct, struct_type
from ludi_envs.race.rules import RaceRules, idle_action, is_placing, may_slide, play
from ludi_envs.race.state import STATE_SIZE, TOKENS, UNLIMITED
from ludi_envs.randomness import below, derive

_PAIRS_TRIED_ONE_IN = 8  # trying all would cost thirty times as much as any other decision

# The slides now, and those that follow one of them.
_WORKSPACE = struct_type(first=SLIDES, second=SLIDES, state_between=(np.int64, STATE_SIZE))


class _ThreadsOwn(threading.local):
    """A workspace for each thread. Making so nested a struct takes longer than a move does."""

    def __init__(self) -> None:
        self.room = np.empty(1, _WORKSPACE)


_own = _ThreadsOwn()


def workspace() -> np.ndarray:
    """This thread's `room` for `best_action`."""
    return _own.room


class Heuristic(KeyedAgent):
    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        actions = np.empty(len(states), np.int64)
        _choose(self.game.rules, states, keys, _own.room, actions)
        return actions

    def choose_one(self, state: State, key: int) -> int:
        return self.game.run(best_action, state, key, _own.room)


ShortestRoute = Heuristic  # its name in environments that Ludi 0.1 pickled


@compiled
def _choose(
    rules: RaceRules, states: State, keys: np.ndarray, room: np.ndarray, actions: np.ndarray
) -> None:
    for row in range(len(states)):
        actions[row] = best_action(rules, states[row], keys[row], room)


@compiled
def best_action(rules: RaceRules, state: State, key: int, room: np.ndarray) -> int:
    work = room[0]
    slides, survey = work.first, work.first.routes.now
    cost_now = route_cost(rules, state, state[TO_MOVE], slides.routes)
    moves = survey.origins[survey.count]
    best = best_moves(survey, not is_placing(state))
    has_stage_in_reach = cost_now < MISSED * survey.count
    after_moving = cost_now - 1 if has_stage_in_reach else cost_now
    after_sliding = FAR
    if may_slide(state):
        after_sliding = _best_slide(rules, state, key, after_moving, count_bits(moves), work)

    # Each tie is drawn by its place among the legal actions.
    action, ties = idle_action(rules), 0
    if after_moving <= after_sliding:
        for cell in each_bit(best):
            ties += 1
            moves_before = count_bits(moves & ((1 << cell) - 1))
            if below(derive(key, moves_before), ties) == 0:
                action = cell
    if after_sliding < FAR:
        for slide in range(slides.count):
            if slides.costs[slide] == after_sliding:
                ties += 1
                if below(derive(key, count_bits(moves) + slide), ties) == 0:
                    action = slides.actions[slide]
    return action


@inlined
def _best_slide(
    rules: RaceRules, state: State, key: int, after_moving: int, moves: int, work: Struct
) -> int:
    """The cost after the slides that are worth making, or `FAR` if none is."""
    tokens = state[TOKENS + state[TO_MOVE]]
    missed = after_moving // MISSED
    gains_a_stage = MISSED * missed - 1
    if moves == 0 or (missed and tokens == UNLIMITED):
        limit = after_moving
    elif missed:  # a token is not spent on a route that still misses as many stages
        limit = gains_a_stage
    else:
        limit = after_moving - 1
    if limit < work.first.routes.now.count:  # each stage takes a move
        return FAR
    least = cheapest_slide(rules, state, limit, work.first)
    if missed and least > gains_a_stage and tokens != 1:
        pairs = _best_pair(rules, state, derive(key, MAX_LEGAL), gains_a_stage, moves, work)
        least = min(least, pairs)
    return least


@inlined
def _best_pair(
    rules: RaceRules, state: State, key: int, limit: int, moves: int, work: Struct
) -> int:
    """Give some slides the cost after the best second slide, where that is within `limit`."""
    seat, first, between, least = state[TO_MOVE], work.first, work.state_between[:], FAR
    for slide in range(first.count):
        if below(derive(key, moves + slide), _PAIRS_TRIED_ONE_IN) == 0:
            copy_row(state, between)
            play(rules, between, first.actions[slide], 0)
            between[TO_MOVE] = seat
            route_cost(rules, between, seat, work.second.routes)
            cost = cheapest_slide(rules, between, limit, work.second)
            if cost <= limit:
                first.costs[slide], least, limit = cost + 1, cost + 1, cost
    return least
