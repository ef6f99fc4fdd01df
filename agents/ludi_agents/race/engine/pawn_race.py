"""The two-player race without slides, solved exactly for one board.

It settles much of the real game, because the reverse of a slide is always legal. A player who
wins the pawn race, and has as many tokens as the rival, undoes each of the rival's slides and
wins. One who does not lose it holds the draw in the same way.

The solution is a retrograde analysis for an attacker against a defender. A layer is a pair of
sets of stages left, theirs in that order. In each, a word holds for one cell of the mover's pawn
the set of the other pawn's cells that are good for the mover. Four layers make a vector.
"""

import numpy as np

from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.bits import each_bit, has_bit, lowest_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.structs import Struct, struct_type
from ludi_envs.jit.vectors import filled, fold, load, store
from ludi_envs.race.board import opposite
from ludi_envs.race.constants import MAX_CELLS, MAX_SIZE, MAX_STAGES, RAYS
from ludi_envs.race.rules import RaceRules, landings, stages_left, turns_left
from ludi_envs.race.state import PAWNS, STAGES, TILES, TOKENS, UNLIMITED

WORDS = 4  # in a vector
UNSOLVED = -1
ROOM = 1024  # in blocks of four layers, for all the boards of one search

_CELL_BITS = MAX_CELLS - 1  # masking with these shows the compiler that an index is in range
_MOST_BLOCKS = 128
_MOST_EDGES = 2 * MAX_SIZE * MAX_CELLS
_COUNT_BITS = 6  # a win is found up to 63 turns ahead
_SLOTS = 4 * ROOM
_ATTACKER, _DEFENDER = 0, 1
_FINISHED = -1
_ALL_CELLS = -1
# By the side of the squares that a step of transposing swaps: the columns of the left ones.
_LEFT_COLUMNS = np.array(
    [sum(1 << bit for bit in range(MAX_CELLS) if not (bit >> step) & 1) for step in range(6)]
)

_BLOCK = struct_type(
    good=(np.int64, 2, MAX_CELLS, WORDS),  # the attacker to move wins; the defender to move escapes
    turns=(np.int64, 2, _COUNT_BITS, MAX_CELLS, WORDS),  # the attacker's, bit by bit, in Gray code
)
_SOLUTION = struct_type(board=np.int64, first_block=np.int64, complete=np.bool_)
PAWN_RACES = struct_type(
    blocks=(_BLOCK, ROOM),
    # By the cell landed on, then by the stage: the other pawn's cells that make the move good.
    arrivals=(np.int64, _MOST_BLOCKS, MAX_CELLS + MAX_STAGES, WORDS),
    solutions=(_SOLUTION, _SLOTS),
    layer_of=(np.int16, 2**MAX_STAGES, 2**MAX_STAGES),
    layer_after=(np.int16, 2, MAX_STAGES, _MOST_BLOCKS * WORDS),  # that side lands on that stage
    edges_end=(np.uint64, MAX_CELLS),  # by the cell left
    edge_arrival=(np.uint8, _MOST_EDGES),
    edge_open=(np.int64, _MOST_EDGES),  # the other pawn's cells that let the move be made
    stuck=(np.int64, MAX_CELLS),  # the other pawn's cells that leave no move
    layers=np.int64,
    blocks_each=np.int64,
    blocks_used=np.int64,
    may_pass=np.bool_,
    salt=np.int64,
)


@compiled
def begin(rules: RaceRules, races: Struct, root: State, salt: int) -> None:
    """Forget all solutions, and number the layers that can follow `root`.

    `blocks_each` is left 0 where there is nothing to solve, or too much.
    """
    races.salt, races.blocks_used, races.blocks_each, races.layers = salt, 0, 0, 0
    if rules.players != 2 or root[TOKENS] == UNLIMITED or root[TOKENS + 1] == UNLIMITED:
        return
    races.may_pass = root[TOKENS] == root[TOKENS + 1] == 0  # otherwise a stuck pawn has to slide
    first, second = stages_left(rules, root, 0), stages_left(rules, root, 1)
    for attacker in range(1, 1 << rules.stages):
        for defender in range(1, 1 << rules.stages):
            seat_0_attacks = _is_subset(attacker, first) and _is_subset(defender, second)
            seat_1_attacks = _is_subset(attacker, second) and _is_subset(defender, first)
            if not (seat_0_attacks or seat_1_attacks):
                continue
            layer = races.layers
            if layer == _MOST_BLOCKS * WORDS:
                return
            races.layer_of[attacker, defender], races.layers = layer, layer + 1
            for stage in range(rules.stages):
                ours, theirs = attacker & ~(1 << stage), defender & ~(1 << stage)
                after = races.layer_of[ours, defender] if ours else _FINISHED
                races.layer_after[_ATTACKER, stage, layer] = after
                after = races.layer_of[attacker, theirs] if theirs else _FINISHED
                races.layer_after[_DEFENDER, stage, layer] = after
    races.blocks_each = (races.layers + WORDS - 1) // WORDS


@inlined
def _is_subset(part: int, whole: int) -> bool:
    return part & ~whole == 0


@inlined
def find(races: Struct, board: int) -> int:
    """The slot of the solution for the board with this key, or `UNSOLVED`."""
    slot = board % _SLOTS
    return slot if races.solutions[slot].board == board ^ races.salt else UNSOLVED


@inlined
def has_room(races: Struct) -> bool:
    return 0 < races.blocks_each <= ROOM - races.blocks_used


@compiled
def solve(rules: RaceRules, races: Struct, state: State, board: int) -> None:
    """Solve the board of `state`, whose key is `board`."""
    solution, first = races.solutions[board % _SLOTS], races.blocks_used
    solution.board, solution.first_block, solution.complete = board ^ races.salt, first, False
    races.blocks_used += races.blocks_each
    _list_edges(rules, races, state)
    nothing = filled(0, WORDS)
    for index in range(first, races.blocks_used):
        block = races.blocks[index]
        for cell in range(MAX_CELLS):  # until it is shown otherwise, the defender escapes
            store(block.good[_ATTACKER, cell], 0, nothing)
            store(block.good[_DEFENDER, cell], 0, nothing | _ALL_CELLS)
            for bit in range(_COUNT_BITS):
                store(block.turns[_ATTACKER, bit, cell], 0, nothing)
                store(block.turns[_DEFENDER, bit, cell], 0, nothing)
    for turn in range(1, 1 << _COUNT_BITS):
        for side in range(2):
            _write_arrivals(rules, races, state, first, side)
            if not _step_back(races, first, side, lowest_bit(turn)):
                solution.complete = True
                return


@inlined
def plies_to_win(rules: RaceRules, races: Struct, slot: int, state: State, seat: int) -> int:
    """The most plies that `seat` needs for a win that is certain and in time, or else 0."""
    rival, mover = 1 - seat, state[TO_MOVE]
    layer = races.layer_of[stages_left(rules, state, seat), stages_left(rules, state, rival)]
    block = races.blocks[races.solutions[slot].first_block + layer // WORDS]
    side = _ATTACKER if mover == seat else _DEFENDER
    cell = state[PAWNS + mover]
    other = state[PAWNS + 1 - mover]
    lane = layer % WORDS
    is_good_for_mover = has_bit(block.good[side, cell, lane], other) == 1
    wins = is_good_for_mover if side == _ATTACKER else not is_good_for_mover
    if not wins or state[TOKENS + seat] < state[TOKENS + rival]:
        return 0
    turns = 0
    for bit in range(_COUNT_BITS):  # from Gray code, in which a bit flips itself and those below
        if has_bit(block.turns[side, bit, cell, lane], other):
            turns ^= (2 << bit) - 1
    turns += state[TOKENS + rival]  # each of the rival's slides takes a turn to undo
    plies = 2 * turns - 1 if side == _ATTACKER else 2 * turns
    return plies if plies <= turns_left(rules, state) else 0


@inlined
def _list_edges(rules: RaceRules, races: Struct, state: State) -> None:
    edge, tiles = 0, state[TILES]
    for cell in range(MAX_CELLS):
        targets = races.stuck[cell] = 0
        if has_bit(tiles, cell):
            targets, races.stuck[cell] = landings(rules, state, cell, 0), tiles
        for target in each_bit(targets):
            races.edge_arrival[edge] = target
            blocking = 0 if rules.share_tiles else 1 << target
            for way in range(4):  # the cells between the two
                blocking |= RAYS[rules.size, cell, way] & RAYS[rules.size, target, opposite(way)]
            for stage in range(rules.stages):
                if state[STAGES + stage] == target:
                    races.edge_arrival[edge] = MAX_CELLS + stage
            races.edge_open[edge] = tiles & ~blocking
            races.stuck[cell] &= blocking
            edge += 1
        races.edges_end[cell] = edge


@inlined
def _write_arrivals(rules: RaceRules, races: Struct, state: State, first: int, side: int) -> None:
    """Write which moves are good: those that leave a position that is bad for the other side."""
    for index in range(races.blocks_each):
        theirs, rows = races.blocks[first + index].good[1 - side], races.arrivals[index]
        for cell in range(MAX_CELLS):
            store(rows[cell], 0, load(theirs[cell], 0, WORDS) ^ _ALL_CELLS)
        _transpose(rows)
    for stage in range(rules.stages):
        cell = state[STAGES + stage]
        for layer in range(races.blocks_each * WORDS):
            after = races.layer_after[side, stage, min(layer, races.layers - 1)]
            good = _ALL_CELLS
            if after != _FINISHED:
                good = races.arrivals[after // WORDS, cell, after % WORDS]
            races.arrivals[layer // WORDS, MAX_CELLS + stage, layer % WORDS] = good


@inlined
def _step_back(races: Struct, first: int, side: int, counting_bit: int) -> bool:
    """Look one ply further for one side, and say whether that changed anything."""
    passing = _ALL_CELLS if side == _DEFENDER or races.may_pass else 0
    to_not_won = _ALL_CELLS if side == _ATTACKER else 0  # flips `good` into "not yet won"
    changed = filled(0, WORDS)
    for index in range(races.blocks_each):
        block = races.blocks[first + index]
        arrivals = races.arrivals[index]
        edge = np.uint64(0)
        known, counts = block.good[side], block.turns[side, counting_bit]
        for cell in range(MAX_CELLS):
            good = load(arrivals[cell], 0, WORDS) & (races.stuck[cell] & passing)
            while edge < races.edges_end[cell]:
                arrival = load(arrivals[races.edge_arrival[edge]], 0, WORDS)
                good = good | (arrival & races.edge_open[edge])
                edge += np.uint64(1)
            before = load(known[cell], 0, WORDS)
            store(counts[cell], 0, load(counts[cell], 0, WORDS) ^ before ^ to_not_won)
            store(known[cell], 0, good)
            changed = changed | (before ^ good)
    return fold(changed) != 0


@inlined
def _transpose(rows: np.ndarray) -> None:
    """Swap each lane's 64 words with its 64 bits, by swapping ever smaller squares."""
    for step in range(len(_LEFT_COLUMNS)):
        side = 1 << step
        for pair in range(MAX_CELLS // 2):
            top = _with_zero_at(pair, step) & _CELL_BITS
            bottom = (top | side) & _CELL_BITS
            upper, lower = load(rows[top], 0, WORDS), load(rows[bottom], 0, WORDS)
            different = ((upper >> side) ^ lower) & _LEFT_COLUMNS[step]
            store(rows[top], 0, upper ^ (different << side))
            store(rows[bottom], 0, lower ^ different)


@inlined
def _with_zero_at(number: int, place: int) -> int:
    """`number`, with a 0 put in among its bits."""
    return number + ((number >> place) << place)
