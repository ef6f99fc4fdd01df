"""A learner's episode in compiled code: its move, the others' replies, the result, the next deal.

The single environment runs `advance` on one game and the batch on many. Each game has a state
and a ledger, which says how far its step has got. So a game can stop to wait for an opponent
that lives in Python, and go on when `advance` is called again with that opponent's action.
"""

from typing import Any, NamedTuple

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.errors import LudiError
from ludi_envs.jit import interface
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.prefetch import prefetch_row
from ludi_envs.randomness import agent_key, learner_seat, next_deal

# The entries of a ledger.
DEAL, SEAT, PLY, STEPS, PHASE = range(5)
LEDGER_SIZE = 5

# Phases. The learner is to act; its episode is over; a new deal is due; a loaded position is yet
# to be shown; the others are playing before the learner's first move; they are answering it.
PLAYING, ENDED, DEALING, LOADED, OPENING, REPLYING = range(6)

# What `advance` reports, as bits.
TERMINATED, TRUNCATED, FORFEITED, WAITING, REFUSED = (1 << bit for bit in range(5))
N_FLAGS = 3  # a batch reports the first three as rows of booleans

ANY_SEAT = -1

_WORTH_WARMING_UP = 256
_ROWS_AHEAD = 4


class Settings(NamedTuple):
    """How an environment seats its players and ends its episodes."""

    seat: int  # or ANY_SEAT
    called: int  # bit i: opponent i is called in Python, rather than random
    forfeits: bool  # whether an illegal action ends the game, rather than being refused
    same_step: bool  # whether the next deal follows within the step that ends an episode
    max_steps: int  # 0 without a limit

    @property
    def fixed_seat(self) -> int | None:
        return None if self.seat == ANY_SEAT else self.seat


Table = Settings  # its name in environments that version 1 pickled


@inlined
def opponent_index(seat: int, learner: int) -> int:
    """Opponents fill the other seats in rising order."""
    return seat - (seat > learner)


@inlined
def advance(
    rules: Any,
    settings: Settings,
    state: State,
    ledger: np.ndarray,
    action: int,
    observation: np.ndarray,
    mask: np.ndarray,
    final: np.ndarray,
) -> tuple[float, int]:
    """Play the action that the game waits for, then go on until it needs another.

    Returns the learner's reward and the events. Unless the game is WAITING for an opponent, or
    the action was REFUSED, the learner's observation and mask are written. Where the next deal
    follows at once, `final` gets the state that ended the episode, and then the learner's seat.
    """
    reward, events = 0.0, 0
    if ledger[PHASE] == PLAYING:
        ledger[STEPS] += 1
        if _is_offered(rules, state, action):
            ledger[PHASE] = REPLYING
            if rules.players == 1:
                reward -= interface.solo_return(rules, state)
        elif settings.forfeits:
            reward, events = -1.0, TERMINATED | FORFEITED
        else:
            ledger[STEPS] -= 1
            return 0.0, REFUSED
    elif ledger[PHASE] == ENDED:
        ledger[PHASE] = DEALING
    elif ledger[PHASE] == LOADED:
        ledger[PHASE] = PLAYING

    while True:
        if ledger[PHASE] == DEALING:
            _deal(rules, settings, state, ledger)
            action = -1
        if ledger[PHASE] >= OPENING:
            if not _play_round_to_learner(rules, settings, state, ledger, action):
                return reward, events | WAITING
            if ledger[PHASE] == REPLYING:
                reward += interface.seat_return(rules, state, ledger[SEAT])
                events |= TERMINATED * state[OVER]
                events |= TRUNCATED * (0 < settings.max_steps <= ledger[STEPS])
            elif events:  # they belong to the episode before this deal
                ledger[PHASE] = PLAYING
                break
            ledger[PHASE] = PLAYING
        if not events:
            break
        if not settings.same_step:
            ledger[PHASE] = ENDED
            break
        for entry in range(len(state)):
            final[entry] = state[entry]
        final[len(state)] = ledger[SEAT]
        ledger[PHASE] = DEALING
    show(rules, state, ledger, observation, mask)
    return reward, events


@compiled
def advance_one(
    rules: Any,
    settings: Settings,
    state: State,
    ledger: np.ndarray,
    action: int,
    observation: np.ndarray,
    mask: np.ndarray,
) -> tuple[float, int, int, int]:
    """`advance`, and then the opponent that a WAITING game needs, with that decision's key."""
    reward, events = advance(rules, settings, state, ledger, action, observation, mask, state)
    seat = state[TO_MOVE]
    key = agent_key(ledger[DEAL], seat, ledger[PLY]) if events == WAITING else 0
    return reward, events, opponent_index(seat, ledger[SEAT]), key


@inlined
def show(
    rules: Any, state: State, ledger: np.ndarray, observation: np.ndarray, mask: np.ndarray
) -> None:
    if len(observation):
        interface.observe(rules, state, ledger[SEAT], observation)
    interface.write_offer(rules, state, ledger[PHASE] == ENDED, mask)


@inlined
def _is_offered(rules: Any, state: State, action: int) -> bool:
    if state[OVER]:
        return action == interface.idle_action(rules)
    return interface.is_legal(rules, state, action)


@inlined
def _deal(rules: Any, settings: Settings, state: State, ledger: np.ndarray) -> None:
    ledger[DEAL] = deal = next_deal(ledger[DEAL])
    ledger[SEAT] = learner_seat(deal, rules.players) if settings.seat == ANY_SEAT else settings.seat
    ledger[PLY] = ledger[STEPS] = 0
    ledger[PHASE] = OPENING
    interface.start(rules, state, deal)


@inlined
def _play_round_to_learner(
    rules: Any, settings: Settings, state: State, ledger: np.ndarray, action: int
) -> bool:
    """Play `action` (none if negative), then the random seats. False if another must be called."""
    while not state[OVER]:
        if action < 0:
            seat = state[TO_MOVE]
            if seat == ledger[SEAT]:
                break
            if settings.called >> opponent_index(seat, ledger[SEAT]) & 1:
                return False
            key = agent_key(ledger[DEAL], seat, ledger[PLY])
            action = interface.random_action(rules, state, key)
        interface.play(rules, state, action, interface.draw_luck(rules, state, ledger[DEAL]))
        ledger[PLY] += 1
        action = -1
    return True


@compiled
def advance_rows(
    rules: Any,
    settings: Settings,
    first: int,
    stop: int,
    resuming: bool,
    states: State,
    ledgers: np.ndarray,
    actions: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    finals: np.ndarray,
    rewards: np.ndarray,
    flags: np.ndarray,
) -> int:
    """Advance the games from `first` to `stop`, or when `resuming` those of them in mid-step.

    Adds to their rewards and flags, and returns all the events that happened in any.
    """
    happened = 0
    warm_up(rules, 0 if resuming else stop - first)
    for row in range(first, stop):
        if not resuming:
            prefetch_rows(row, states, observations, masks)
        if not resuming or ledgers[row, PHASE] >= DEALING:
            reward, events = advance(
                rules,
                settings,
                states[row],
                ledgers[row],
                actions[row],
                observations[row],
                masks[row],
                finals[row],
            )
            rewards[row] += reward
            for flag in range(N_FLAGS):
                flags[flag, row] |= events >> flag & 1
            happened |= events
    return happened


@inlined
def warm_up(rules: Any, games: int) -> None:
    if games >= _WORTH_WARMING_UP:
        interface.warm_up(rules)


@inlined
def prefetch_rows(row: int, states: State, observations: np.ndarray, masks: np.ndarray) -> None:
    prefetch_row(states, row + _ROWS_AHEAD)
    prefetch_row(observations, row + _ROWS_AHEAD)
    prefetch_row(masks, row + _ROWS_AHEAD)


@compiled
def show_rows(
    rules: Any, states: State, ledgers: np.ndarray, observations: np.ndarray, masks: np.ndarray
) -> None:
    for row in range(len(states)):
        show(rules, states[row], ledgers[row], observations[row], masks[row])


@compiled
def first_refused(
    rules: Any,
    settings: Settings,
    states: State,
    ledgers: np.ndarray,
    actions: np.ndarray,
    limit: int,
) -> int:
    """The first game whose action must raise an error, or -1."""
    for row in range(len(states)):
        action = actions[row]
        if ledgers[row, PHASE] == PLAYING and not (
            0 <= action < limit and (settings.forfeits or _is_offered(rules, states[row], action))
        ):
            return row
    return -1


def refusal(game: Any, states: State, actions: np.ndarray, row: int) -> LudiError:
    """The error for one game's action, which is illegal or outside the space."""
    try:
        cause = game.illegal_action_error(states[row], game.check_action(int(actions[row])))
    except LudiError as error:
        cause = error
    return LudiError(f"game {row}: {cause}")


@compiled
def find_waiting(
    states: State, ledgers: np.ndarray, opponents: int, rows: np.ndarray, keys: np.ndarray
) -> int:
    """List the games that wait for one of `opponents`, a set of bits, and their decisions' keys."""
    count = 0
    for row in range(len(states)):
        rows[count] = row
        count += ledgers[row, PHASE] >= OPENING
    waiting, count = count, 0
    for index in range(waiting):
        row = rows[index]
        seat, ledger = states[row, TO_MOVE], ledgers[row]
        rows[count], keys[count] = row, agent_key(ledger[DEAL], seat, ledger[PLY])
        count += opponents >> opponent_index(seat, ledger[SEAT]) & 1
    return count


def load(state: State, ledger: np.ndarray, loaded: State) -> None:
    """Begin an episode from a loaded state, with the learner in the seat to move."""
    state[:] = loaded
    ledger[DEAL] = next_deal(ledger[DEAL])
    ledger[SEAT], ledger[PLY], ledger[STEPS], ledger[PHASE] = loaded[TO_MOVE], 0, 0, LOADED
