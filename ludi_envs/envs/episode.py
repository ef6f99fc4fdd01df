"""A learner's episode in compiled code: its move, the others' replies, the result, the next deal.

The single environment runs `advance` on one game and the batch on many. Each game has a state
and a status, which says how far its step has got. So a game can stop to wait for an opponent
that lives in Python, and go on when `advance` is called again with that opponent's action.
"""

from typing import Any, NamedTuple

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.deals import Deals, deal_next
from ludi_envs.game import Game
from ludi_envs.jit import interface
from ludi_envs.jit.bits import has_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.kernels import is_offered
from ludi_envs.jit.prefetch import prefetch_row
from ludi_envs.jit.states import copy_row
from ludi_envs.randomness import agent_key, learner_seat

# The entries of a status.
DEAL = 0  # the key of the learner's seat, the opponents' randomness and the next deal
SEAT = 1  # the learner's
PLY = 2  # the moves of all seats so far
STEPS = 3  # those of the learner
PHASE = 4
LUCK = 5  # the key of the board or the throws
STATUS_SIZE = 6

# Phases between steps.
PLAYING = 0  # the learner is to act
ENDED = 1
# Phases within a step or a reset.
DEALING = 2
LOADED = 3  # a position is yet to be shown
OPENING = 4  # the others play before the learner's first move
REPLYING = 5  # they answer its move

# What `advance` reports, as bits.
TERMINATED, TRUNCATED, FORFEITED, WAITING, REFUSED = 1, 2, 4, 8, 16

ANY_SEAT = -1

_NO_ACTION = -1
_WORTH_WARMING_UP = 256
_ROWS_AHEAD = 4


class Settings(NamedTuple):
    """How an environment seats its players, deals its games and ends its episodes."""

    seat: int  # or ANY_SEAT
    called: int  # bit i: opponent i is called in Python, rather than random
    forfeits: bool  # whether an illegal action ends the game, rather than being refused
    same_step: bool = False  # whether the next deal follows within the step that ends an episode
    max_steps: int = 0  # 0 without a limit
    deals: Deals = Deals()

    @property
    def fixed_seat(self) -> int | None:
        return None if self.seat == ANY_SEAT else self.seat


Table = Settings  # its name in environments that release 0.1.0 pickled


@inlined
def opponent_index(seat: int, learner: int) -> int:
    """Which opponent holds a seat. They fill the seats other than the learner's in rising order."""
    return seat - 1 if seat > learner else seat


@inlined
def advance(
    rules: Any,
    settings: Settings,
    state: State,
    status: np.ndarray,
    action: int,
    observation: np.ndarray,
    mask: np.ndarray,
    final: np.ndarray,
) -> tuple[float, int]:
    """Play the action that the game waits for, then go on until it needs another.

    Returns the learner's reward and the events. Unless the game is WAITING for an opponent, or
    the action was REFUSED, the learner's observation and mask are written.
    """
    reward, events = 0.0, 0
    if status[PHASE] == PLAYING:
        if is_offered(rules, state, action):
            status[PHASE] = REPLYING
            if rules.players == 1:
                reward -= interface.solo_return(rules, state)
        elif settings.forfeits:
            reward, events = -1.0, TERMINATED | FORFEITED
            _end(settings, state, status, final)
        else:
            return 0.0, REFUSED
        status[STEPS] += 1
    elif status[PHASE] == ENDED:
        status[PHASE] = DEALING
    elif status[PHASE] == LOADED:
        status[PHASE] = PLAYING

    while status[PHASE] >= DEALING:  # a second time if the next deal follows within this step
        if status[PHASE] == DEALING:
            _deal(rules, settings, state, status)
            action = _NO_ACTION
        if not _play_round_to_learner(rules, settings, state, status, action):
            return reward, events | WAITING
        has_moved = status[PHASE] == REPLYING
        status[PHASE] = PLAYING
        if has_moved:
            reward += interface.seat_return(rules, state, status[SEAT])
            if state[OVER]:
                events |= TERMINATED
            if 0 < settings.max_steps <= status[STEPS]:
                events |= TRUNCATED
            if events:
                _end(settings, state, status, final)
    if len(observation):
        interface.observe(rules, state, status[SEAT], observation)
    interface.write_offer(rules, state, status[PHASE] == ENDED, mask)
    return reward, events


@compiled
def advance_one(
    rules: Any,
    settings: Settings,
    state: State,
    status: np.ndarray,
    action: int,
    observation: np.ndarray,
    mask: np.ndarray,
) -> tuple[float, int, int, int]:
    """`advance`, and then the opponent that a WAITING game needs, with that decision's key."""
    reward, events = advance(rules, settings, state, status, action, observation, mask, state)
    seat = state[TO_MOVE]
    key = agent_key(status[DEAL], seat, status[PLY]) if events == WAITING else 0
    return reward, events, opponent_index(seat, status[SEAT]), key


@inlined
def _end(settings: Settings, state: State, status: np.ndarray, final: np.ndarray) -> None:
    """End the episode. If the next deal follows at once, `final` keeps the state and the seat."""
    if settings.same_step:
        copy_row(state, final)
        final[len(state)] = status[SEAT]
        status[PHASE] = DEALING
    else:
        status[PHASE] = ENDED


@inlined
def _deal(rules: Any, settings: Settings, state: State, status: np.ndarray) -> None:
    deal, luck = deal_next(rules, settings.deals, state, status[DEAL])
    status[DEAL], status[LUCK] = deal, luck
    status[SEAT] = learner_seat(deal, rules.players) if settings.seat == ANY_SEAT else settings.seat
    status[PLY] = status[STEPS] = 0
    status[PHASE] = OPENING


@inlined
def _play_round_to_learner(
    rules: Any, settings: Settings, state: State, status: np.ndarray, action: int
) -> bool:
    """Play `action`, if any, and then the random seats. False if an opponent must be called."""
    while not state[OVER]:
        if action == _NO_ACTION:
            seat = state[TO_MOVE]
            if seat == status[SEAT]:
                break
            if has_bit(settings.called, opponent_index(seat, status[SEAT])):
                return False
            key = agent_key(status[DEAL], seat, status[PLY])
            action = interface.random_action(rules, state, key)
        interface.play(rules, state, action, interface.draw_luck(rules, state, status[LUCK]))
        status[PLY] += 1
        action = _NO_ACTION
    return True


@compiled
def advance_rows(
    rules: Any,
    settings: Settings,
    first: int,
    stop: int,
    resuming: bool,
    states: State,
    statuses: np.ndarray,
    actions: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    finals: np.ndarray,
    rewards: np.ndarray,
    flags: np.ndarray,
) -> int:
    """Advance the games from `first` to `stop`, or when `resuming` those of them in mid-step.

    Adds to their rewards, and sets their flags, which have a row for each of TERMINATED, TRUNCATED
    and FORFEITED. Returns all the events that happened in any.
    """
    happened = 0
    warm_up(rules, 0 if resuming else stop - first)
    for row in range(first, stop):
        if not resuming:
            prefetch_ahead(row, observations, masks)
        if not resuming or statuses[row, PHASE] >= DEALING:
            reward, events = advance(
                rules,
                settings,
                states[row],
                statuses[row],
                actions[row],
                observations[row],
                masks[row],
                finals[row],
            )
            rewards[row] += reward
            flags[0, row] |= events & TERMINATED != 0
            flags[1, row] |= events & TRUNCATED != 0
            flags[2, row] |= events & FORFEITED != 0
            happened |= events
    return happened


@inlined
def warm_up(rules: Any, games: int) -> None:
    """Fetch the rules' tables into the processor's cache, if that pays for so many games."""
    if games >= _WORTH_WARMING_UP:
        interface.warm_up(rules)


@inlined
def prefetch_ahead(row: int, observations: np.ndarray, masks: np.ndarray) -> None:
    """Start to fetch the rows that a later game will write."""
    prefetch_row(observations, row + _ROWS_AHEAD)
    prefetch_row(masks, row + _ROWS_AHEAD)


@compiled
def first_refused(
    rules: Any,
    settings: Settings,
    states: State,
    statuses: np.ndarray,
    actions: np.ndarray,
    limit: int,
) -> int:
    """The first game whose action must raise an error, or -1."""
    for row in range(len(states)):
        if statuses[row, PHASE] == PLAYING:
            if not 0 <= actions[row] < limit:
                return row
            if not settings.forfeits and not is_offered(rules, states[row], actions[row]):
                return row
    return -1


@compiled
def find_waiting(
    states: State, statuses: np.ndarray, opponents: int, rows: np.ndarray, keys: np.ndarray
) -> int:
    """List the games that wait for one of `opponents`, a set of bits, and their decisions' keys."""
    count = 0
    for row in range(len(states)):
        seat, status = states[row, TO_MOVE], statuses[row]
        if status[PHASE] >= OPENING and has_bit(opponents, opponent_index(seat, status[SEAT])):
            rows[count], keys[count] = row, agent_key(status[DEAL], seat, status[PLY])
            count += 1
    return count


def load(game: Game, settings: Settings, state: State, status: np.ndarray, loaded: State) -> None:
    """Begin an episode from a loaded state, with the learner in the seat to move."""
    status[DEAL], status[LUCK] = game.run(deal_next, settings.deals, state, status[DEAL])
    state[:] = loaded
    status[SEAT], status[PLY], status[STEPS], status[PHASE] = loaded[TO_MOVE], 0, 0, LOADED


def from_ledgers(ledgers: np.ndarray) -> np.ndarray:
    """Statuses from what releases up to 0.2.0 stored, in which a deal's key was also its luck."""
    return np.concatenate([ledgers, ledgers[..., [DEAL]]], axis=-1)
