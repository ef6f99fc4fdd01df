"""What the Picto Race policy is given: the routes that each legal action leaves."""

import numpy as np

from ludi_agents.race.routes import MAX_LEGAL, MISSED, costs_after, list_actions, new_scratch
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit.bits import count_bits, has_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.race.board import holes, neighbours
from ludi_envs.race.constants import PAWNS, STAGES, STATE_SIZE, TOKENS, UNLIMITED, UNPLACED
from ludi_envs.race.rules import (
    RaceRules,
    is_placing,
    landings,
    play,
    rival_pawns,
    stages_left,
    turns_left,
)

_STANDING_SIZE = 9  # the features of one player, as `_write_standing` writes them
_RACE_SIZE = 2 * _STANDING_SIZE + 3
CONTEXT_SIZE = _RACE_SIZE + 8
ACTION_SIZE = _RACE_SIZE + 6

# In a route's length, a stage out of reach counts as this many moves.
_DETOUR = 8
_LONGEST = 24

# The rows of the work array.
_ACTIONS, _OWN, _RIVAL, _RIVAL_SEAT, _OTHER, _AFTER = range(6)


class Routes:
    """The rival is whichever other player has the shortest route after the action."""

    context_size = CONTEXT_SIZE
    action_size = ACTION_SIZE

    def __init__(self, game: Game) -> None:
        self._game = game

    def ragged(self, observations: np.ndarray) -> tuple[np.ndarray, ...]:
        """The contexts, their counts of legal actions, then those actions and their features."""
        states = self._game.from_observations(observations)
        contexts = np.zeros((len(states), CONTEXT_SIZE), np.float32)
        counts = np.zeros(len(states), np.int64)
        actions = np.empty(len(states) * MAX_LEGAL, np.int64)
        features = np.empty((len(actions), ACTION_SIZE), np.float32)
        work = np.empty((_AFTER + 1, MAX_LEGAL), np.int64)
        rules = self._game.rules
        _describe_rows(rules, states, contexts, counts, actions, features, work, new_scratch())
        return contexts, counts, actions[: counts.sum()], features[: counts.sum()]

    def dense(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        contexts, counts, actions, features = self.ragged(observations)
        table = np.zeros((len(contexts), self._game.n_actions, ACTION_SIZE), np.float32)
        table[np.repeat(np.arange(len(counts)), counts), actions] = features
        return contexts, table


@compiled
def _describe_rows(
    rules: RaceRules,
    states: State,
    contexts: np.ndarray,
    counts: np.ndarray,
    actions: np.ndarray,
    features: np.ndarray,
    work: np.ndarray,
    scratch: np.ndarray,
) -> None:
    first = 0
    for row in range(len(states)):
        if not states[row, OVER]:
            counts[row] = _describe(
                rules, states[row], contexts[row], features[first:], work, scratch
            )
            for index in range(counts[row]):
                actions[first + index] = work[_ACTIONS, index]
            first += counts[row]


@compiled
def _describe(
    rules: RaceRules,
    state: State,
    context: np.ndarray,
    features: np.ndarray,
    work: np.ndarray,
    scratch: np.ndarray,
) -> int:
    seat = state[TO_MOVE]
    count = list_actions(rules, state, work[_ACTIONS])
    actions, after = work[_ACTIONS, :count], work[_AFTER, :STATE_SIZE]
    own_now = costs_after(rules, state, seat, actions, work[_OWN], scratch)
    rival_now, rival = _nearest_rivals(rules, state, actions, work, scratch)
    most_gain = most_harm = most_swing = -_LONGEST
    for index in range(count):
        for entry in range(STATE_SIZE):
            after[entry] = state[entry]
        play(rules, after, actions[index], 0)
        own, theirs, row = work[_OWN, index], work[_RIVAL, index], features[index]
        _write_race(rules, after, seat, own, work[_RIVAL_SEAT, index], theirs, row)
        gain, harm = _length(own_now) - _length(own), _length(theirs) - _length(rival_now)
        row[_RACE_SIZE] = actions[index] >= rules.size * rules.size
        row[_RACE_SIZE + 1] = own == 0
        row[_RACE_SIZE + 2], row[_RACE_SIZE + 3] = gain / 4, min(max(gain, -1), 2)
        row[_RACE_SIZE + 4], row[_RACE_SIZE + 5] = harm / 4, min(max(harm, -1), 2)
        most_gain, most_harm = max(most_gain, gain), max(most_harm, harm)
        most_swing = max(most_swing, gain + harm)
    _write_race(rules, state, seat, own_now, rival, rival_now, context)
    context[_RACE_SIZE], context[_RACE_SIZE + 1] = most_gain / 4, most_harm / 4
    context[_RACE_SIZE + 2], context[_RACE_SIZE + 3] = most_swing / 8, most_gain > 0
    context[_RACE_SIZE + 4] = is_placing(state)
    context[_RACE_SIZE + 5] = is_placing(state) and seat > 0
    context[_RACE_SIZE + 6] = min(turns_left(rules, state) / rules.players, 32) / 32
    context[_RACE_SIZE + 7] = max(rules.players - 2, 0) / 4
    return count


@inlined
def _nearest_rivals(
    rules: RaceRules, state: State, actions: np.ndarray, work: np.ndarray, scratch: np.ndarray
) -> tuple[int, int]:
    """Write the nearest rival's cost and seat after each action, and return those of now."""
    nobody = MISSED * MISSED
    cost_now, seat_now = nobody, -1
    for index in range(len(actions)):
        work[_RIVAL, index], work[_RIVAL_SEAT, index] = nobody, -1
    for place in range(1, rules.players):
        seat = (state[TO_MOVE] + place) % rules.players
        cost = costs_after(rules, state, seat, actions, work[_OTHER], scratch)
        if cost < cost_now:
            cost_now, seat_now = cost, seat
        for index in range(len(actions)):
            if work[_OTHER, index] < work[_RIVAL, index]:
                work[_RIVAL, index], work[_RIVAL_SEAT, index] = work[_OTHER, index], seat
    return cost_now, seat_now


@inlined
def _length(cost: int) -> int:
    return min(cost % MISSED + _DETOUR * (cost // MISSED), _LONGEST)


@compiled
def _write_race(
    rules: RaceRules, state: State, seat: int, own: int, rival: int, theirs: int, out: np.ndarray
) -> None:
    _write_standing(rules, state, seat, own, out)
    _write_standing(rules, state, rival, theirs, out[_STANDING_SIZE:])
    lead = _length(theirs) - _length(own)
    out[2 * _STANDING_SIZE] = min(max(lead, -8), 8) / 4
    out[2 * _STANDING_SIZE + 1], out[2 * _STANDING_SIZE + 2] = lead > 0, lead >= 0


@inlined
def _write_standing(rules: RaceRules, state: State, seat: int, cost: int, out: np.ndarray) -> None:
    out[0], out[1], out[2] = _length(cost) / 8, min(cost // MISSED, 2), cost <= 1
    for index in range(3, _STANDING_SIZE):
        out[index] = 0
    if seat < 0:
        return
    tokens = 4 if state[TOKENS + seat] == UNLIMITED else min(state[TOKENS + seat], 4)
    out[3], out[4] = tokens / 2, tokens == 0
    left, loose = stages_left(rules, state, seat), neighbours(rules.size, holes(rules.size, state))
    out[5] = count_bits(left) / 2
    for stage in range(rules.stages):  # a tile beside a hole can be slid away
        out[6] += has_bit(left, stage) & has_bit(loose, state[STAGES + stage])
    pawn = state[PAWNS + seat]
    if pawn != UNPLACED:
        out[7] = has_bit(loose, pawn)
        out[8] = count_bits(landings(rules, state, pawn, rival_pawns(rules, state, seat))) / 4
