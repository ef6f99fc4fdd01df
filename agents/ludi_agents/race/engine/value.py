"""The learned value: each seat's chance of winning, and the chance of a draw.

`ludi_train.search.network` is the same network in torch.
"""

from typing import Any

import numpy as np

from ludi_agents.race.engine.distances import DISTANCES, best_route, measured
from ludi_agents.race.engine.inputs import ROWS, SEAT, describe
from ludi_agents.race.engine.records import Record, record_type
from ludi_agents.race.engine.simd import FLOATS, fold, greater, load, store
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.bits import lowest_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.race.constants import MAX_PLAYERS, STATE_SIZE
from ludi_envs.race.rules import RaceRules, is_placing, pawn_targets, play, stages_left

NO_LUCK: Any = np.int64(0)  # for a plain 0, Numba would compile `play` once more

SHAPES = {
    "rows": (ROWS, FLOATS),
    "own": (FLOATS, FLOATS),
    "rivals": (FLOATS, FLOATS),
    "bias": (FLOATS,),
    "output": (FLOATS,),
}
VALUE = record_type(
    **{name: (np.float32, *shape) for name, shape in SHAPES.items()},
    hidden=(np.float32, MAX_PLAYERS, FLOATS),
    rivals_hidden=(np.float32, FLOATS),
    chances=(np.float64, MAX_PLAYERS + 1),  # by seat, and then the draw's
    seats=(SEAT, MAX_PLAYERS),
    placed=(np.int64, STATE_SIZE),
    distances=DISTANCES,
)


@compiled
def evaluate(rules: RaceRules, value: Record, state: State, board_key: int) -> None:
    """Write `value.chances` for an unfinished game, and its description in `value.seats`."""
    board = measured(rules, value.distances, state, board_key)
    for entry in range(STATE_SIZE):
        value.placed[entry] = state[entry]
    _place_pawns(rules, value.placed, board)
    describe(rules, value.placed, board, value.seats)
    for seat in range(rules.players):
        described, hidden = value.seats[seat], load(value.rows[0])
        for index in range(described.count):
            hidden = hidden + load(value.rows[described.rows[index]])
        store(value.hidden[seat], greater(hidden, 0))
    total = value.chances[rules.players] = 1.0
    for seat in range(rules.players):
        value.chances[seat] = np.exp(min(_log_odds(rules, value, seat), 50.0))
        total += value.chances[seat]
    for outcome in range(rules.players + 1):
        value.chances[outcome] /= total


@inlined
def _log_odds(rules: RaceRules, value: Record, seat: int) -> float:
    """Of the seat's win, against a draw."""
    strongest = second = load(value.rows[0])
    for other in range(rules.players):
        if other != seat:
            strongest = greater(strongest, load(value.hidden[other]))
    store(value.rivals_hidden, strongest)
    first = load(value.bias)
    for unit in range(FLOATS):
        first = first + load(value.own[unit]) * value.hidden[seat, unit]
        second = second + load(value.rivals[unit]) * value.rivals_hidden[unit]
    return fold(greater(first + second, 0) * load(value.output))


@inlined
def _place_pawns(rules: RaceRules, state: State, board: Record) -> None:
    """Put each pawn that is yet to be placed where its route is shortest."""
    while is_placing(state):
        cells, left = pawn_targets(rules, state), stages_left(rules, state, state[TO_MOVE])
        best = 1 << 30
        while cells:
            cell = lowest_bit(cells)
            best, cells = min(best, best_route(board, cell, left)[0] << 6 | cell), cells & cells - 1
        play(rules, state, best & 63, NO_LUCK)
