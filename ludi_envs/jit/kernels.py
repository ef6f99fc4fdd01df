"""Compiled entry points that run a game's rules on one state, or on rows of states.

They trust their arguments. `Game` checks users' input before it calls them.
"""

from typing import Any

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit import interface
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row
from ludi_envs.randomness import agent_key, derive

ILLEGAL = -1


@compiled
def view(
    rules: Any, state: State, seat: int, idle: bool, observation: np.ndarray, mask: np.ndarray
) -> None:
    interface.observe(rules, state, seat, observation)
    interface.write_offer(rules, state, idle, mask)


@compiled
def play_with_luck(rules: Any, state: State, action: int, luck: int) -> int:
    """Play in place and return the luck used, or change nothing and return `ILLEGAL`."""
    if state[OVER] or not interface.is_legal(rules, state, action):
        return ILLEGAL
    return interface.play(rules, state, action, luck)


@compiled
def play_in_deal(rules: Any, state: State, action: int, deal: int) -> int:
    """The same, with the luck that the deal holds for this moment."""
    return play_with_luck(rules, state, action, interface.draw_luck(rules, state, deal))


@compiled
def draw_luck(rules: Any, state: State, deal: int) -> int:
    return interface.draw_luck(rules, state, deal)


@compiled
def play_rows(
    rules: Any, states: State, actions: np.ndarray, lucks: np.ndarray, draws: bool, after: State
) -> None:
    """Write each row after its offered action, and leave in `lucks` the part that it used.

    With `draws`, `lucks` first holds the keys of the deals to draw the luck from.
    """
    for row in range(len(states)):
        state = after[row]
        copy_row(states[row], state)
        if not state[OVER]:
            luck = interface.draw_luck(rules, state, lucks[row]) if draws else lucks[row]
            lucks[row] = interface.play(rules, state, actions[row], luck)


@compiled
def write_results(rules: Any, states: State, shares: np.ndarray, returns: np.ndarray) -> None:
    """Each game's shares of the win (NaN while it goes on) and rewards so far."""
    for row in range(len(states)):
        state = states[row]
        for seat in range(rules.players):
            shares[row, seat] = interface.share(rules, state, seat) if state[OVER] else np.nan
            returns[row, seat] = interface.seat_return(rules, state, seat)


@compiled
def start_rows(rules: Any, states: State, deals: np.ndarray) -> None:
    for row in range(len(states)):
        interface.start(rules, states[row], deals[row])


@compiled
def observe_rows(rules: Any, states: State, seats: np.ndarray, observations: np.ndarray) -> None:
    for row in range(len(states)):
        interface.observe(rules, states[row], seats[row], observations[row])


@compiled
def offer_rows(rules: Any, states: State, idle: np.ndarray, masks: np.ndarray) -> None:
    for row in range(len(states)):
        interface.write_offer(rules, states[row], idle[row], masks[row])


@compiled
def is_valid(rules: Any, state: State) -> bool:
    in_range = 0 <= state[TO_MOVE] < rules.players and 0 <= state[OVER] <= 1
    return in_range and interface.is_valid(rules, state)


@compiled
def first_invalid(rules: Any, states: State) -> int:
    """The first row that is no state of these rules, or -1. It trusts only the array's shape."""
    for row in range(len(states)):
        if not is_valid(rules, states[row]):
            return row
    return -1


@inlined
def is_offered(rules: Any, state: State, action: int) -> bool:
    """Whether the mask offers an action of the action space."""
    if state[OVER]:
        return action == interface.idle_action(rules)
    return interface.is_legal(rules, state, action)


@compiled
def first_illegal(rules: Any, states: State, actions: np.ndarray, n_actions: int) -> int:
    """The first game whose action is not offered or outside the space, or -1."""
    for row in range(len(states)):
        if not (0 <= actions[row] < n_actions and is_offered(rules, states[row], actions[row])):
            return row
    return -1


@compiled
def write_state_keys(states: State, keys: np.ndarray) -> None:
    for row in range(len(states)):
        keys[row] = 0
        for index in range(states.shape[1]):  # the terms are independent, so they overlap in time
            keys[row] ^= derive(states[row, index], index)


@compiled
def random_actions(rules: Any, states: State, keys: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(states)):
        actions[row] = interface.random_action(rules, states[row], keys[row])


@compiled
def write_agent_keys(
    deals: np.ndarray, seats: np.ndarray, plies: np.ndarray, keys: np.ndarray
) -> None:
    for index in range(len(keys)):
        keys[index] = agent_key(deals[index], seats[index], plies[index])


@compiled
def restore_rows(
    rules: Any,
    observations: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    states: State,
    scratch: np.ndarray,
) -> int:
    """Rebuild states, and return the first row that is no observation of this game, or -1."""
    for row in range(len(observations)):
        observation = observations[row]
        faults = 0  # counted, since a loop with no branch is vectorised
        for index in range(len(observation)):
            in_bounds = (observation[index] >= low[index]) & (observation[index] <= high[index])
            faults += 0 if in_bounds else 1
        if faults:
            return row
        seat = interface.restore(rules, observation, states[row])
        if not is_valid(rules, states[row]):
            return row
        interface.observe(rules, states[row], seat, scratch)
        for index in range(len(observation)):
            faults += 0 if observation[index] == scratch[index] else 1
        if faults:
            return row
    return -1
