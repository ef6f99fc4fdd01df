"""Picto Race as MCTS sees it. Random playouts nearly all end drawn, so routes stand in.

A seat's distance is the moves of its best route, more for each stage that no route takes in, and
less for each slide token, which can mend its own route or break a rival's.
"""

import sys

import numpy as np

from ludi_agents.race import routes
from ludi_agents.race.routes import MISSED, list_actions, route_cost
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit import interface
from ludi_envs.jit.bits import count_bits
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import place_after
from ludi_envs.jit.structs import Struct
from ludi_envs.race.rules import RaceRules, is_placing, share, turns_left
from ludi_envs.race.state import TOKENS, TURN, UNLIMITED, VISITED

interface.provide(RaceRules, sys.modules[__name__])

# In moves. Tuned in two-player standard games against `heuristic`.
_TOKEN = 3.0
_MISSED_WITH_TOKENS, _MISSED_WITHOUT = 5.0, 12.0
_DRAW = 16.0  # at this distance a win is as likely as a draw
_CERTAIN = -40.0
_SPREAD, _SPREAD_PER_MOVE = 1.5, 0.2  # a lead this long makes a win e times as likely
_LEAD, _LATE_LEAD = 1.0, 4.0  # under the tie-break: the log odds of a stage, and more at the end

_USUAL_TOKENS, _MOST_TOKENS = 3, 4


def default_simulations(game: Game) -> int:
    """Fewer where an evaluation has more routes to find, or longer ones."""
    return 36_000 // (game.players + 1) // game.rules.stages


def new_workspace(game: Game) -> Struct:
    return routes.new_workspace()


@inlined
def begin_search(rules: RaceRules, work: Struct, root: State) -> float:
    return 0.15 if rules.players > 1 else 1.0


@inlined
def list_candidates(
    rules: RaceRules, work: Struct, state: State, key: int, actions: np.ndarray
) -> int:
    return 0 if state[OVER] else list_actions(rules, state, actions)


@inlined
def foresee(
    rules: RaceRules, work: Struct, state: State, action: int, baseline: np.ndarray
) -> bool:
    return False


@compiled
def evaluate(
    rules: RaceRules, work: Struct, state: State, value: np.ndarray, baseline: np.ndarray
) -> None:
    """Alone, minus the turns that the whole race will take. Otherwise, a share less the mean."""
    players = rules.players
    if players == 1:
        missed, moves = divmod(route_cost(rules, state, 0, work), MISSED)
        detour = _MISSED_WITH_TOKENS if state[TOKENS] else rules.max_turns
        value[0] = -(state[TURN] + moves + missed * detour)
        return
    if state[OVER]:
        for seat in range(players):
            value[seat] = share(rules, state, seat)
    else:
        _write_chances(rules, work, state, value)
    for seat in range(players):  # a win is better soon, and a loss late
        value[seat] = (value[seat] - 1 / players) / (1 + 1e-3 * min(state[TURN], 1000))


@inlined
def _write_chances(rules: RaceRules, work: Struct, state: State, value: np.ndarray) -> None:
    """Each seat's share of the win, by a softmax over the seats' distances and a draw's."""
    nearest = _DRAW
    for seat in range(rules.players):
        value[seat] = _distance(rules, work, state, seat)
        nearest = min(nearest, value[seat])
    spread = _SPREAD + _SPREAD_PER_MOVE * max(nearest, 0)
    weight = draw = np.exp((nearest - _DRAW) / spread)
    for seat in range(rules.players):
        value[seat] = np.exp((nearest - value[seat]) / spread)
        weight += value[seat]
    for seat in range(rules.players):
        value[seat] = (value[seat] + _at_turn_limit(rules, state, seat, draw)) / weight


@inlined
def _at_turn_limit(rules: RaceRules, state: State, seat: int, chance: float) -> float:
    """A seat's part of the chance that nobody finishes. A lead in stages hardens with time."""
    if not rules.tiebreak:
        return chance / rules.players
    firmness = _LEAD + _LATE_LEAD * rules.players / turns_left(rules, state)
    total = 0.0
    for other in range(rules.players):
        lead = count_bits(state[VISITED + other]) - count_bits(state[VISITED + seat])
        total += np.exp(firmness * lead)
    return chance / total


@inlined
def _distance(rules: RaceRules, work: Struct, state: State, seat: int) -> float:
    missed, moves = divmod(route_cost(rules, state, seat, work), MISSED)
    wait = seat if is_placing(state) else place_after(state[TO_MOVE], seat, rules.players)
    if moves == 1 and missed == 0 and wait == 0:
        return _CERTAIN
    tokens = _USUAL_TOKENS if state[TOKENS + seat] == UNLIMITED else state[TOKENS + seat]
    distance = (
        moves
        + wait / rules.players
        + missed * (_MISSED_WITH_TOKENS if tokens else _MISSED_WITHOUT)
        + _TOKEN * (_USUAL_TOKENS - min(tokens, _MOST_TOKENS))
    )
    is_too_late = (moves + 2 * missed - 1) * rules.players + wait >= turns_left(rules, state)
    return distance + _DRAW if is_too_late else distance
