"""Picto Race's `heuristic`: follow the shortest route.

It takes the action that leaves it the shortest route through its remaining stages, and slides
only when that is strictly shorter than after any move. Where no route takes in every stage, it
goes for the route that takes in most, and spends tokens only to bring one more within reach:
by one slide or, failing that, by two, of which it tries a random eighth each turn.
It never plays against a rival. Ties are broken at random.
"""

from typing import NamedTuple

import numpy as np

from ludi_agents.race.routes import (
    MAX_LEGAL,
    MISSED,
    Workspace,
    costs_after,
    list_actions,
    new_workspace,
)
from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.compilation import compiled
from ludi_envs.race.constants import STATE_SIZE, TOKENS, UNLIMITED
from ludi_envs.race.rules import RaceRules, idle_action, play
from ludi_envs.randomness import below, derive

_PAIRS_TRIED_ONE_IN = 8  # trying all would cost thirty times as much as any other decision


class Heuristic(KeyedAgent):
    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        actions = np.empty(len(states), np.int64)
        lists = _Lists(*np.empty((4, MAX_LEGAL), np.int64), np.empty(STATE_SIZE, np.int64))
        _choose(self.game.rules, states, keys, lists, new_workspace(), actions)
        return actions


ShortestRoute = Heuristic  # its name in environments that version 1 pickled


class _Lists(NamedTuple):
    """Room for the legal actions and their costs, now and one slide on, and for that state."""

    actions: np.ndarray
    costs: np.ndarray
    second_actions: np.ndarray
    second_costs: np.ndarray
    after: np.ndarray


@compiled
def _choose(
    rules: RaceRules,
    states: State,
    keys: np.ndarray,
    lists: _Lists,
    work: Workspace,
    actions: np.ndarray,
) -> None:
    for row in range(len(states)):
        actions[row] = best_action(rules, states[row], keys[row], lists, work)


@compiled
def best_action(rules: RaceRules, state: State, key: int, lists: _Lists, work: Workspace) -> int:
    seat = state[TO_MOVE]
    actions, costs = lists.actions[: list_actions(rules, state, lists.actions)], lists.costs
    cost_now = costs_after(rules, state, seat, actions, costs, work)
    missed_now = least_missed = cost_now // MISSED
    for index in range(len(actions)):
        least_missed = min(least_missed, costs[index] // MISSED)
    if 0 < missed_now == least_missed and state[TOKENS + seat] not in (0, 1):
        _add_second_slides(rules, state, derive(key, MAX_LEGAL), actions, missed_now, lists, work)
    best, best_rank, ties = 0, 1 << 62, 0
    for index in range(len(actions)):
        is_slide = actions[index] >= rules.size * rules.size
        # A token is not spent on a route that still misses as many stages.
        wasted = costs[index] >= MISSED and costs[index] // MISSED >= missed_now
        rank = 2 * costs[index]
        if is_slide and wasted and state[TOKENS + seat] != UNLIMITED:
            rank += 2 * MISSED
        elif is_slide and not wasted:
            rank += 1
        if rank < best_rank:
            best_rank, ties = rank, 0
        if rank == best_rank:
            ties += 1
            if below(derive(key, index), ties) == 0:
                best = actions[index]
    return best


@compiled
def _add_second_slides(
    rules: RaceRules,
    state: State,
    key: int,
    actions: np.ndarray,
    missed_now: int,
    lists: _Lists,
    work: Workspace,
) -> None:
    """Give some slides the cost after the best next action, where that gains a stage."""
    seat, costs, after = state[TO_MOVE], lists.costs, lists.after
    for index in range(len(actions)):
        is_slide = rules.size * rules.size <= actions[index] < idle_action(rules)
        if is_slide and below(derive(key, index), _PAIRS_TRIED_ONE_IN) == 0:
            for entry in range(STATE_SIZE):
                after[entry] = state[entry]
            play(rules, after, actions[index], 0)
            after[TO_MOVE] = seat
            seconds = lists.second_actions[: list_actions(rules, after, lists.second_actions)]
            costs_after(rules, after, seat, seconds, lists.second_costs, work)
            for second in range(len(seconds)):
                if lists.second_costs[second] // MISSED < missed_now:
                    costs[index] = min(costs[index], lists.second_costs[second] + 1)
