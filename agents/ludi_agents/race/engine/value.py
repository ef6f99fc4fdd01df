"""The learned value: each seat's chance of winning, and the chance of a draw.

`ludi_train.search.network` is the same network in torch.
"""

import numpy as np

from ludi_agents.race.engine.distances import DISTANCES, NO_ROUTE, best_route, measured
from ludi_agents.race.engine.inputs import ROWS, SEAT, describe
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.bits import each_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row
from ludi_envs.jit.structs import Struct, struct_type
from ludi_envs.jit.vectors import fold, greater, load, store
from ludi_envs.race.constants import MAX_PLAYERS
from ludi_envs.race.rules import RaceRules, is_placing, pawn_targets, play, stages_left
from ludi_envs.race.state import STATE_SIZE

FLOATS = 32  # the units of a layer
SHAPES = {
    "rows": (ROWS, FLOATS),
    "own": (FLOATS, FLOATS),
    "rivals": (FLOATS, FLOATS),
    "bias": (FLOATS,),
    "output": (FLOATS,),
}
VALUE = struct_type(
    **{name: (np.float32, *shape) for name, shape in SHAPES.items()},
    hidden=(np.float32, MAX_PLAYERS, FLOATS),
    rivals_hidden=(np.float32, FLOATS),
    chances=(np.float64, MAX_PLAYERS + 1),  # by seat, and then the draw's
    seats=(SEAT, MAX_PLAYERS),
    placed=(np.int64, STATE_SIZE),
    distances=DISTANCES,
)


@compiled
def evaluate(rules: RaceRules, value: Struct, state: State, board_key: int) -> None:
    """Write `value.chances` for an unfinished game, and its description in `value.seats`."""
    board = measured(rules, value.distances, state, board_key)
    copy_row(state, value.placed)
    _place_pawns(rules, value.placed, board)
    describe(rules, value.placed, board, value.seats)
    for seat in range(rules.players):
        described, hidden = value.seats[seat], load(value.rows[0], 0, FLOATS)
        for index in range(described.count):
            hidden = hidden + load(value.rows[described.rows[index]], 0, FLOATS)
        store(value.hidden[seat], 0, greater(hidden, 0))
    total = value.chances[rules.players] = 1.0
    for seat in range(rules.players):
        value.chances[seat] = np.exp(min(_log_odds(rules, value, seat), 50.0))
        total += value.chances[seat]
    for outcome in range(rules.players + 1):
        value.chances[outcome] /= total


@inlined
def _log_odds(rules: RaceRules, value: Struct, seat: int) -> float:
    """The log odds of the seat's win, against a draw."""
    strongest = second = load(value.rows[0], 0, FLOATS)
    for other in range(rules.players):
        if other != seat:
            strongest = greater(strongest, load(value.hidden[other], 0, FLOATS))
    store(value.rivals_hidden, 0, strongest)
    first = load(value.bias, 0, FLOATS)
    for unit in range(FLOATS):
        first = first + load(value.own[unit], 0, FLOATS) * value.hidden[seat, unit]
        second = second + load(value.rivals[unit], 0, FLOATS) * value.rivals_hidden[unit]
    return fold(greater(first + second, 0) * load(value.output, 0, FLOATS))


@inlined
def _place_pawns(rules: RaceRules, state: State, board: Struct) -> None:
    """Put each pawn that is yet to be placed where its route is shortest."""
    while is_placing(state):
        cells = pawn_targets(rules, state)
        left = stages_left(rules, state, state[TO_MOVE])
        best, least = 0, NO_ROUTE
        for cell in each_bit(cells):
            cost, _ = best_route(board, cell, left)
            if cost < least:
                best, least = cell, cost
        play(rules, state, best, 0)
