"""Picto Race's `heuristic`: follow the shortest route.

It takes the action that leaves it the shortest route through its remaining stages, and slides
only when that is strictly shorter than after any move. Where no route takes in every stage, it
goes for the route that takes in most, and spends a token only to bring one more within reach.
It never plays against a rival. Ties are broken at random.
"""

import numpy as np

from ludi_agents.race.routes import MAX_LEGAL, MISSED, costs_after, list_actions, new_scratch
from ludi_envs.agent import KeyedAgent
from ludi_envs.compilation import compiled
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.race.constants import TOKENS, UNLIMITED
from ludi_envs.race.rules import RaceRules
from ludi_envs.randomness import below, derive


class ShortestRoute(KeyedAgent):
    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        actions = np.empty(len(states), np.int64)
        _choose(self.game.rules, states, keys, new_lists(), new_scratch(), actions)
        return actions


def new_lists() -> np.ndarray:
    """Room for the legal actions and their costs."""
    return np.empty((2, MAX_LEGAL), np.int64)


@compiled
def _choose(
    rules: RaceRules,
    states: State,
    keys: np.ndarray,
    lists: np.ndarray,
    scratch: np.ndarray,
    actions: np.ndarray,
) -> None:
    for row in range(len(states)):
        actions[row] = best_action(rules, states[row], keys[row], lists, scratch)


@compiled
def best_action(
    rules: RaceRules, state: State, key: int, lists: np.ndarray, scratch: np.ndarray
) -> int:
    seat = state[TO_MOVE]
    actions, costs = lists[0, : list_actions(rules, state, lists[0])], lists[1]
    cost_now = costs_after(rules, state, seat, actions, costs, scratch)
    best, best_rank, ties = 0, 1 << 62, 0
    for index in range(len(actions)):
        is_slide = actions[index] >= rules.size * rules.size
        # A token is not spent on a route that still misses as many stages.
        wasted = costs[index] >= MISSED and costs[index] // MISSED >= cost_now // MISSED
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
