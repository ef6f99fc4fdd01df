"""How far each cell is from each stage, with no pawn in the way.

Only a slide changes these, so they are measured once for a board, and serve every seat.
"""

import numpy as np

from ludi_envs.constants import State
from ludi_envs.jit.bits import count_bits, each_bit, has_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.structs import Struct, struct_type
from ludi_envs.race.board import holes, in_sight, neighbours
from ludi_envs.race.constants import MAX_CELLS, MAX_STAGES, RAYS
from ludi_envs.race.move_graph import map_partners
from ludi_envs.race.rules import RaceRules, movable_tiles, stages_left
from ludi_envs.race.state import NEUTRAL, PAWNS, STAGES, TILES
from ludi_envs.randomness import derive

GAP = 200  # the cost of a leg that no moves can cover
NO_ROUTE = 1 << 30  # more than any cost
RINGS = 16

_SLOTS = 1024

_STAGE = struct_type(
    moves=(np.uint8, MAX_CELLS),  # by the cell that they start from
    sides=np.uint8,  # from how many directions it can be landed on
    firm_entries=np.uint8,  # the moves onto it that no one slide can spoil
    holes=np.uint8,  # that it can be slid into
    within=(np.int64, RINGS),  # by a number of moves: the cells from which they reach it
)
# By a set of stages and the first of them: the cost of going on to the rest, and the last one.
_TOUR = struct_type(cost=np.int16, last=np.int16)
_BOARD = struct_type(
    key=np.int64,
    loose=np.int64,  # the tiles that can be slid
    stages=(_STAGE, MAX_STAGES),
    tours=(_TOUR, 2**MAX_STAGES, MAX_STAGES),
)
DISTANCES = struct_type(boards=(_BOARD, _SLOTS), origins=(np.int64, MAX_CELLS), salt=np.int64)


@inlined
def board_key(rules: RaceRules, state: State) -> int:
    """A key that is the same for two states whose tiles and stages lie alike."""
    key = stages = 0
    for entry in range(TILES, PAWNS):
        key ^= derive(state[entry], entry)
    for stage in range(rules.stages):
        stages = stages * MAX_CELLS + state[STAGES + stage]
    return key ^ derive(stages, STAGES)


@inlined
def measured(rules: RaceRules, distances: Struct, state: State, key: int) -> Struct:
    """The distances on the board with this key, to the stages that some seat still needs."""
    needed = 0
    for seat in range(rules.players):
        needed |= stages_left(rules, state, seat)
    key = derive(key, needed)
    board = distances.boards[key % _SLOTS]
    if board.key != key ^ distances.salt:
        board.key = key ^ distances.salt
        _measure(rules, state, needed, distances.origins, board)
    return board


@inlined
def best_route(board: Struct, cell: int, left: int) -> tuple[int, int]:
    """The least cost of landing on a set of stages, and the stage to begin with."""
    least, best = NO_ROUTE, 0
    for first in each_bit(left):
        cost = max(board.stages[first].moves[cell], 1) + board.tours[left, first].cost
        if cost < least:
            least, best = cost, first
    return least, best


@inlined
def map_origins(rules: RaceRules, state: State, origins: np.ndarray) -> None:
    """Write for each tile the cells from which a pawn can land on it."""
    tiles, neutral = state[TILES], state[NEUTRAL]
    map_partners(rules, state, origins)
    for cell in range(rules.size * rules.size):
        in_line = in_sight(rules.size, cell, ~tiles) & tiles & ~neutral
        origins[cell] = (origins[cell] & in_line) | (neighbours(rules.size, 1 << cell) & neutral)


@compiled
def _measure(
    rules: RaceRules, state: State, needed: int, origins: np.ndarray, board: Struct
) -> None:
    map_origins(rules, state, origins)
    empty = holes(rules.size, state)
    board.loose = loose = neighbours(rules.size, empty) & movable_tiles(rules, state)
    for index in range(rules.stages):
        if has_bit(needed, index):
            stage, cell = board.stages[index], state[STAGES + index]
            _search_back(origins, cell, stage)
            stage.sides = 0
            for direction in range(4):
                if origins[cell] & RAYS[rules.size, cell, direction]:
                    stage.sides += 1
            firm = in_sight(rules.size, cell, empty | loose) & ~loose
            stage.firm_entries = count_bits(origins[cell] & firm)
            stage.holes = count_bits(neighbours(rules.size, (1 << cell) & loose) & empty)
    _write_tours(state, needed, board)


@inlined
def _search_back(origins: np.ndarray, cell: int, stage: Struct) -> None:
    """Search breadth first from a stage's cell, against the moves."""
    for other in range(MAX_CELLS):
        stage.moves[other] = GAP
    frontier = seen = 1 << cell
    moves = 0
    while frontier:
        stage.within[min(moves, RINGS - 1)], reached = seen, 0
        for cell in each_bit(frontier):
            stage.moves[cell] = moves
            reached |= origins[cell]
        frontier = reached & ~seen
        seen |= reached
        moves += 1
    for ring in range(moves, RINGS):
        stage.within[ring] = seen


@inlined
def _write_tours(state: State, needed: int, board: Struct) -> None:
    """Work out the tours of each subset of `needed`, by the Held-Karp recurrence."""
    stages = _next_subset(0, needed)
    while stages:
        for first in each_bit(stages):
            rest = stages & ~(1 << first)
            tour = board.tours[stages, first]
            tour.cost, tour.last = 0, first
            if rest:
                tour.cost, second = best_route(board, state[STAGES + first], rest)
                tour.last = board.tours[rest, second].last
        stages = _next_subset(stages, needed)


@inlined
def _next_subset(subset: int, whole: int) -> int:
    """The subsets of `whole` in rising order, and then 0."""
    return (subset - whole) & whole
