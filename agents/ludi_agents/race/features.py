"""What `RoutePolicy` is given: the routes that each legal action leaves."""

from typing import Any

import numpy as np

from ludi_agents.race.routes import MAX_LEGAL, MISSED, WORKSPACE, costs_after, list_actions
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit.bits import count_bits, has_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row, seat_after
from ludi_envs.jit.structs import Struct, struct_type
from ludi_envs.race.board import holes, neighbours
from ludi_envs.race.rules import (
    RaceRules,
    is_placing,
    landings,
    play,
    rival_pawns,
    stages_left,
    turns_left,
)
from ludi_envs.race.state import PAWNS, STAGES, STATE_SIZE, TOKENS, UNLIMITED, UNPLACED


def _floats(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), np.float32)


# The network reads each struct as a row of floats, so the order is that of its saved weights.
_RUNNER = struct_type(
    **_floats("length missed close tokens no_tokens stages loose_stages loose_pawn landings")
)
_RACE = {"own": _RUNNER, "rival": _RUNNER, **_floats("lead ahead not_behind")}
CONTEXT = struct_type(
    **_RACE, **_floats("most_gain most_harm most_swing can_gain placing placing_early turns rivals")
)
ACTION = struct_type(**_RACE, **_floats("is_slide wins gain small_gain harm small_harm"))
CONTEXT_SIZE, ACTION_SIZE = CONTEXT.itemsize // 4, ACTION.itemsize // 4

_WORK = struct_type(
    routes=WORKSPACE,
    after=(np.int64, STATE_SIZE),
    # By legal action: the costs of the routes that it leaves, and whose the rival's is.
    own=(np.int64, MAX_LEGAL),
    rival=(np.int64, MAX_LEGAL),
    rival_seat=(np.int64, MAX_LEGAL),
    other=(np.int64, MAX_LEGAL),
)

# In a route's length, a stage out of reach counts as this many moves.
_DETOUR = 8
_LONGEST = 24


class Routes:
    """Describes each legal action by the mover's route after it, and the nearest rival's."""

    context_size = CONTEXT_SIZE
    action_size = ACTION_SIZE

    def __init__(self, game: Game) -> None:
        self._game = game

    def ragged(self, observations: np.ndarray) -> tuple[np.ndarray, ...]:
        """The contexts, their counts of legal actions, then those actions and their features."""
        return describe(self._game, self._game.from_observations(observations))

    def dense(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        contexts, counts, actions, features = self.ragged(observations)
        table = np.zeros((len(contexts), self._game.n_actions, ACTION_SIZE), np.float32)
        table[np.repeat(np.arange(len(counts)), counts), actions] = features
        return contexts, table


def describe(game: Game, states: State) -> tuple[np.ndarray, ...]:
    """`Routes.ragged` for checked states. A finished game has no actions."""
    contexts = np.zeros((len(states), CONTEXT_SIZE), np.float32)
    counts = np.zeros(len(states), np.int64)
    actions = np.empty(len(states) * MAX_LEGAL, np.int64)
    features = np.empty((len(actions), ACTION_SIZE), np.float32)
    described = contexts.ravel().view(CONTEXT), counts, actions, features.ravel().view(ACTION)
    total = game.run(_describe_rows, states, *described, np.empty(1, _WORK))
    return contexts, counts, actions[:total], features[:total]


@compiled
def _describe_rows(
    rules: RaceRules,
    states: State,
    contexts: np.ndarray,
    counts: np.ndarray,
    actions: np.ndarray,
    features: np.ndarray,
    room: np.ndarray,
) -> int:
    work, first = room[0], 0
    for row in range(len(states)):
        if not states[row, OVER]:
            counts[row] = list_actions(rules, states[row], actions[first:])
            legal = actions[first : first + counts[row]]
            _describe(rules, states[row], legal, contexts[row], features[first:], work)
            first += counts[row]
    return first


@compiled
def _describe(
    rules: RaceRules,
    state: State,
    actions: np.ndarray,
    context: Struct,
    features: np.ndarray,
    work: Struct,
) -> None:
    seat, after = state[TO_MOVE], work.after
    own_now = costs_after(rules, state, seat, actions, work.own, work.routes)
    rival_now, rival = _nearest_rivals(rules, state, actions, work)
    most_gain = most_harm = most_swing = -_LONGEST
    for index in range(len(actions)):
        copy_row(state, after)
        play(rules, after, actions[index], 0)
        own, theirs, row = work.own[index], work.rival[index], features[index]
        _write_race(rules, after, seat, own, work.rival_seat[index], theirs, row)
        gain, harm = _length(own_now) - _length(own), _length(theirs) - _length(rival_now)
        row.is_slide, row.wins = actions[index] >= rules.size * rules.size, own == 0
        row.gain, row.small_gain = gain / 4, min(max(gain, -1), 2)
        row.harm, row.small_harm = harm / 4, min(max(harm, -1), 2)
        most_gain, most_harm = max(most_gain, gain), max(most_harm, harm)
        most_swing = max(most_swing, gain + harm)
    _write_race(rules, state, seat, own_now, rival, rival_now, context)
    context.most_gain, context.most_harm = most_gain / 4, most_harm / 4
    context.most_swing, context.can_gain = most_swing / 8, most_gain > 0
    context.placing, context.placing_early = is_placing(state), is_placing(state) and seat > 0
    context.turns = min(turns_left(rules, state) / rules.players, 32) / 32
    context.rivals = max(rules.players - 2, 0) / 4


@inlined
def _nearest_rivals(
    rules: RaceRules, state: State, actions: np.ndarray, work: Struct
) -> tuple[int, int]:
    """Write the nearest rival's cost and seat after each action, and return those of now."""
    nobody = MISSED * MISSED
    cost_now, seat_now = nobody, -1
    for index in range(len(actions)):
        work.rival[index], work.rival_seat[index] = nobody, -1
    for place in range(1, rules.players):
        seat = seat_after(state[TO_MOVE], place, rules.players)
        cost = costs_after(rules, state, seat, actions, work.other, work.routes)
        if cost < cost_now:
            cost_now, seat_now = cost, seat
        for index in range(len(actions)):
            if work.other[index] < work.rival[index]:
                work.rival[index], work.rival_seat[index] = work.other[index], seat
    return cost_now, seat_now


@inlined
def _length(cost: int) -> int:
    return min(cost % MISSED + _DETOUR * (cost // MISSED), _LONGEST)


@compiled
def _write_race(
    rules: RaceRules, state: State, seat: int, own: int, rival: int, theirs: int, out: Struct
) -> None:
    _write_runner(rules, state, seat, own, out.own)
    _write_runner(rules, state, rival, theirs, out.rival)
    lead = _length(theirs) - _length(own)
    out.lead, out.ahead, out.not_behind = min(max(lead, -8), 8) / 4, lead > 0, lead >= 0


@compiled
def _write_runner(rules: RaceRules, state: State, seat: int, cost: int, out: Struct) -> None:
    out.length, out.missed, out.close = _length(cost) / 8, min(cost // MISSED, 2), cost <= 1
    out.tokens = out.no_tokens = out.stages = out.loose_stages = out.loose_pawn = out.landings = 0
    if seat < 0:  # a lone player has no rival
        return
    tokens = 4 if state[TOKENS + seat] == UNLIMITED else min(state[TOKENS + seat], 4)
    out.tokens, out.no_tokens = tokens / 2, tokens == 0
    left = stages_left(rules, state, seat)
    loose = neighbours(rules.size, holes(rules.size, state))
    out.stages = count_bits(left) / 2
    for stage in range(rules.stages):  # a tile beside a hole can be slid away
        if has_bit(left, stage) and has_bit(loose, state[STAGES + stage]):
            out.loose_stages += 1
    pawn = state[PAWNS + seat]
    if pawn != UNPLACED:
        out.loose_pawn = has_bit(loose, pawn)
        out.landings = count_bits(landings(rules, state, pawn, rival_pawns(rules, state, seat))) / 4
