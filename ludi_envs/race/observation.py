"""What a Picto Race player sees."""

import functools

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit.bit_arrays import write_digits
from ludi_envs.jit.bits import has_bit
from ludi_envs.jit.compilation import inlined
from ludi_envs.jit.states import place_after
from ludi_envs.observation import Field, Layout
from ludi_envs.race.board import clear, put_tile
from ludi_envs.race.constants import (
    MAX_CELLS,
    MAX_PLAYERS,
    MAX_SIZE,
    MAX_STAGES,
    MAX_TURNS,
    NEUTRAL_DIGIT,
    VARIANTS,
)
from ludi_envs.race.rules import RaceRules, is_finished, turns_left
from ludi_envs.race.state import CODE_BITS, PAWNS, STAGES, TOKENS, TURN, UNPLACED, VISITED

TURNS_UNIT = 64

# By grid size, the most attributes that a variant's tiles have.
_PLANES = np.array(
    [
        max((len(v.attributes) for v in VARIANTS.values() if v.size == size), default=0)
        for size in range(MAX_SIZE + 1)
    ]
)


@functools.cache
def layout(size: int) -> Layout:
    all_turns = MAX_PLAYERS * MAX_TURNS
    return Layout(
        Field("players", (), 1, MAX_PLAYERS, "seats at the table"),
        Field("seat", (), 0, MAX_PLAYERS - 1, "the observer's seat"),
        Field("to_move", (), 0, MAX_PLAYERS - 1, "the seat to move, counted from the observer's"),
        Field("turn", (), 0, all_turns, "turns played by all seats together", TURNS_UNIT),
        Field(
            "turns_left", (), 0, all_turns, "turns of all seats until the turn limit", TURNS_UNIT
        ),
        Field("stages", (MAX_STAGES, 2), -1, size - 1, "row and column; −1 for an unused stage"),
        Field(
            "pawns",
            (MAX_PLAYERS, 2),
            -1,
            size - 1,
            "row and column: the observer's pawn, then the others in playing order; "
            "−1 if unplaced or absent",
        ),
        Field(
            "tokens",
            (MAX_PLAYERS,),
            -1,
            MAX_TURNS,
            "slides left, in the same order; −1 if unlimited or absent",
        ),
        Field("visited", (MAX_PLAYERS, MAX_STAGES), 0, 1, "stages landed on, in the same order"),
        Field(
            "tiles",
            (int(_PLANES[size]), size, size),
            0,
            NEUTRAL_DIGIT,
            f"one plane an attribute: its value plus 1, {NEUTRAL_DIGIT} on a neutral tile, "
            "0 in a hole or where the tiles lack the attribute",
        ),
    )


# The tiles come last, so that the offsets are the same for every grid size.
_AT = layout(MAX_SIZE).starts()

# By grid size and cell: the row and column. UNPLACED indexes the last entry.
_COORDINATES = np.full((MAX_SIZE + 1, MAX_CELLS + 1, 2), -1, np.float32)
for _size in range(1, MAX_SIZE + 1):
    _COORDINATES[_size, : _size**2] = np.transpose(np.divmod(np.arange(_size**2), _size))


@inlined
def observe(rules: RaceRules, state: State, seat: int, observation: np.ndarray) -> None:
    observation[_AT.players] = rules.players
    observation[_AT.seat] = seat
    observation[_AT.to_move] = place_after(seat, state[TO_MOVE], rules.players)
    observation[_AT.turn] = state[TURN] / TURNS_UNIT
    observation[_AT.turns_left] = turns_left(rules, state) / TURNS_UNIT
    for index in range(_AT.stages, _AT.visited):
        observation[index] = -1
    for index in range(_AT.visited, _AT.tiles):
        observation[index] = 0
    for stage in range(rules.stages):
        _write_cell(rules.size, state[STAGES + stage], observation, _AT.stages + 2 * stage)
    for other in range(rules.players):
        place = place_after(seat, other, rules.players)
        _write_cell(rules.size, state[PAWNS + other], observation, _AT.pawns + 2 * place)
        observation[_AT.tokens + place] = state[TOKENS + other]
        visited = state[VISITED + other]
        for stage in range(MAX_STAGES):
            observation[_AT.visited + MAX_STAGES * place + stage] = has_bit(visited, stage)
    cells = rules.size * rules.size
    for attribute in range(_PLANES[rules.size]):
        first = CODE_BITS + 3 * attribute
        ones, twos, fours = state[first], state[first + 1], state[first + 2]
        write_digits(observation, _AT.tiles + attribute * cells, cells, ones, twos, fours)


@inlined
def restore(rules: RaceRules, observation: np.ndarray, state: State) -> int:
    clear(rules.size, state)
    cells = rules.size * rules.size
    for cell in range(cells):
        code = 0
        for attribute in range(rules.attributes):
            code |= int(observation[_AT.tiles + attribute * cells + cell]) << 3 * attribute
        put_tile(state, cell, code)
    for stage in range(rules.stages):
        state[STAGES + stage] = max(_read_cell(rules.size, observation, _AT.stages + 2 * stage), 0)
    seat = int(observation[_AT.seat]) % rules.players
    for place in range(rules.players):
        other = (seat + place) % rules.players
        state[PAWNS + other] = _read_cell(rules.size, observation, _AT.pawns + 2 * place)
        state[TOKENS + other] = int(observation[_AT.tokens + place])
        for stage in range(rules.stages):
            visited = int(observation[_AT.visited + MAX_STAGES * place + stage])
            state[VISITED + other] |= visited << stage
    state[TO_MOVE] = (seat + int(observation[_AT.to_move])) % rules.players
    state[TURN] = int(observation[_AT.turn] * TURNS_UNIT)
    state[OVER] = is_finished(rules, state)
    return seat


@inlined
def _write_cell(size: int, cell: int, observation: np.ndarray, index: int) -> None:
    observation[index] = _COORDINATES[size, cell, 0]
    observation[index + 1] = _COORDINATES[size, cell, 1]


@inlined
def _read_cell(size: int, observation: np.ndarray, index: int) -> int:
    return max(int(observation[index]) * size + int(observation[index + 1]), UNPLACED)
