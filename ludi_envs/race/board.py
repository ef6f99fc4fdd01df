"""The grid and its tiles, as sets of cells."""

from ludi_envs.constants import State
from ludi_envs.jit.bits import all_if, bit_if, has_bit, shift_down
from ludi_envs.jit.compilation import inlined
from ludi_envs.race.constants import (
    DOWN,
    EDGES,
    GRIDS,
    LEFT,
    MAX_ATTRIBUTES,
    MAX_SIZE,
    NEUTRAL_DIGIT,
    RAYS,
    RIGHT,
    UP,
)
from ludi_envs.race.state import CODE_BITS, LAST_CODE_BIT, NEUTRAL, STATE_SIZE, TILES


@inlined
def step(size: int, direction: int) -> int:
    """What one step adds to a cell's number."""
    length = 1 if direction in (RIGHT, LEFT) else size
    return length if direction in (RIGHT, DOWN) else -length


@inlined
def opposite(direction: int) -> int:
    return direction ^ 2


@inlined
def shifted(size: int, cells: int, direction: int) -> int:
    """`cells` one step further. Those that would leave the grid are dropped."""
    staying = cells & ~EDGES[size, direction]
    offset = step(size, direction)
    return staying << offset if direction in (RIGHT, DOWN) else shift_down(staying, -offset)


@inlined
def neighbours(size: int, cells: int) -> int:
    across = shifted(size, cells, LEFT) | shifted(size, cells, RIGHT)
    return across | shifted(size, cells, UP) | shifted(size, cells, DOWN)


@inlined
def ring(size: int) -> int:
    return EDGES[size, UP] | EDGES[size, RIGHT] | EDGES[size, DOWN] | EDGES[size, LEFT]


@inlined
def holes(size: int, state: State) -> int:
    return GRIDS[size] & ~state[TILES]


@inlined
def in_sight(size: int, cell: int, obstacles: int) -> int:
    """The cells of a cell's row and column, up to and including the first obstacle each way."""
    seen = 0
    for direction in (RIGHT, DOWN):
        ray = RAYS[size, cell, direction]
        seen |= ray & ~_above_lowest(ray & obstacles)
    for direction in (UP, LEFT):
        ray = RAYS[size, cell, direction]
        hidden, length = ray & obstacles, -step(size, direction)
        # Smear the obstacles along the ray. Few processors can count a vector's leading zeros.
        for cells in (1, 2, 4):
            hidden |= shift_down(hidden, cells * length)
        seen |= ray & ~shift_down(hidden, length)
    return seen


@inlined
def _above_lowest(cells: int) -> int:
    """Every cell with a higher number than the lowest of `cells`."""
    return (cells | -cells) << 1


@inlined
def alike(state: State, cell: int, attribute: int) -> int:
    """The cells whose tile has the same value of one attribute as the tile on `cell`."""
    different = 0
    for bit in range(3):
        cells = state[CODE_BITS + 3 * attribute + bit]
        different |= cells ^ all_if(has_bit(cells, cell))
    return ~different


@inlined
def tiles_with(state: State, attribute: int, value: int) -> int:
    """The cells whose tile has this value of one attribute."""
    different = 0
    for bit in range(3):
        different |= state[CODE_BITS + 3 * attribute + bit] ^ all_if(has_bit(value + 1, bit))
    return ~different


@inlined
def grid_mark(size: int) -> int:
    """A bit beyond a small grid's cells. Its states set it, so as not to pass for a large one's."""
    return -1 << 63 if size < MAX_SIZE else 0


@inlined
def clear(size: int, state: State) -> None:
    """Make `state` a grid of holes."""
    for index in range(STATE_SIZE):
        state[index] = 0
    state[LAST_CODE_BIT] = grid_mark(size)


@inlined
def put_tile(state: State, cell: int, code: int) -> None:
    """Lay a tile in a hole. Code 0 leaves the hole."""
    state[TILES] |= bit_if(code != 0, cell)
    state[NEUTRAL] |= bit_if(code & 7 == NEUTRAL_DIGIT, cell)
    for bit in range(3 * MAX_ATTRIBUTES):
        state[CODE_BITS + bit] |= has_bit(code, bit) << cell
