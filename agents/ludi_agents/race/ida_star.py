"""The fewest turns that finish a one-player race, slides included.

Iterative-deepening A*: each round searches, breadth first, only the positions whose turns so far
plus a lower bound on the rest stay within a limit. The bound is the fewest moves if any two
matching tiles were in line, which no slide can improve on. Two things keep the search small. A
node holds the set of all tiles that the pawn can be on, and tiles are named by the cell where
they began, so that a slide changes neither that set nor the bound.
"""

from typing import NamedTuple

import numpy as np

from ludi_envs.constants import State
from ludi_envs.jit.bits import bit_if, each_bit, has_bit, lowest_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row
from ludi_envs.jit.structs import Struct, struct_type
from ludi_envs.race.board import step
from ludi_envs.race.constants import MAX_CELLS
from ludi_envs.race.rules import (
    RaceRules,
    landings,
    matching,
    slidable,
    slide,
    slide_action,
    slide_of,
    starting_cells,
)
from ludi_envs.race.state import (
    NEUTRAL,
    PAWNS,
    STAGES,
    TILES,
    TOKENS,
    TURN,
    UNLIMITED,
    UNPLACED,
    VISITED,
)
from ludi_envs.randomness import derive

BUDGET = 4_000_000  # nodes in one round of the search

_FIRST_ROOM = 4096
_MOST_CHILDREN = 128  # of one node: 112 slides and 7 sets of moves
_MOVE = -1
_NO_ROUTE, _BEYOND_LIMIT, _NO_ROOM = -1, -2, -3

_NODE = struct_type(
    pawn_tiles=np.int64,
    parent=np.int64,
    action=np.int64,  # a slide, or _MOVE
    last_slide=np.int64,  # the node whose slide made this one's board, or the root
    stages_done=np.int64,
)
_SEEN = struct_type(key=np.int64, pawn_tiles=np.int64)


class Shortest(NamedTuple):
    """A search's answer. `turns` counts the `route` less the placing, if a route is known."""

    route: list[int]
    turns: int | None
    at_least: int  # no route is shorter; one more than the turns left if there is none
    exact: bool
    nodes: int


class _Search(NamedTuple):
    root: State
    nodes: np.ndarray
    seen: np.ndarray  # a hash table
    board: State  # of the node in hand, as are the next three
    tile_on: np.ndarray  # by cell
    cell_of: np.ndarray  # by tile
    slides: np.ndarray  # those that lead to it, the last first


def solve(rules: RaceRules, state: State, budget: int = BUDGET) -> Shortest:
    """The shortest route. Past the budget, the shortest of those with few slides, as a bound."""
    answer = _deepen(rules, state, budget)
    if answer.exact:
        return answer
    nodes, found = answer.nodes, answer
    tokens = rules.max_turns if state[TOKENS] == UNLIMITED else state[TOKENS]
    for allowed in range(tokens):
        restricted = state.copy()
        restricted[TOKENS] = allowed
        attempt = _deepen(rules, restricted, budget // 4)
        nodes += attempt.nodes
        if not attempt.exact:
            break
        found = attempt
        if attempt.turns == answer.at_least or allowed >= answer.at_least:
            break
    exact = found.turns == answer.at_least
    return Shortest(found.route, found.turns, answer.at_least, exact, nodes)


def _deepen(rules: RaceRules, state: State, budget: int) -> Shortest:
    """Search with a rising limit on the turns, and with more room whenever that runs out."""
    turns_left = rules.max_turns - int(state[TURN])
    within = np.zeros((MAX_CELLS, 1 << rules.stages), np.int64)
    _write_bounds(rules, state, within, np.zeros(MAX_CELLS, np.int64))
    board = np.empty_like(state)
    tile_on, cell_of = np.empty((2, MAX_CELLS), np.int64)
    ruled_out = 0
    stride = 1
    room = min(_FIRST_ROOM, budget)
    total = 0
    previous = 0
    while ruled_out < turns_left:
        limit = min(ruled_out + stride, turns_left)
        nodes = np.empty(room + _MOST_CHILDREN, _NODE)
        seen = np.zeros(2 * len(nodes), _SEEN)
        search = _Search(state, nodes, seen, board, tile_on, cell_of, np.empty(limit + 1, np.int64))
        goal, count, depth = _search(rules, search, within, limit)
        total += count
        if goal >= 0:
            route = np.empty(depth + 1, np.int64)
            _trace(rules, search, goal, route)
            actions = route if state[PAWNS] == UNPLACED else route[1:]
            return Shortest(actions.tolist(), depth, depth, True, total)
        if goal == _NO_ROUTE:
            break
        if goal == _BEYOND_LIMIT:
            # Any limit finds the shortest route, so it can rise fast once the search stops growing.
            stride = 2 * stride if 1000 < count < 1.5 * previous else 1
            ruled_out = limit
            previous = count
            room = min(max(room, 6 * count), budget)
        elif room < budget:
            room = min(6 * room, budget)
        elif stride > 1:
            stride = 1
        else:
            return Shortest([], None, ruled_out + 1, False, total)
    return Shortest([], None, turns_left + 1, True, total)


@compiled
def _write_bounds(rules: RaceRules, state: State, within: np.ndarray, links: np.ndarray) -> None:
    """By moves and stages done: the tiles from which that many moves might finish."""
    tiles, everything = state[TILES], within.shape[1] - 1
    for tile in each_bit(tiles):
        reach = tiles if has_bit(state[NEUTRAL], tile) else matching(rules, state, tile)
        links[tile] = (reach | state[NEUTRAL]) & tiles & ~(1 << tile)
    for moves in range(len(within)):
        within[moves, everything] = tiles
    for moves in range(1, len(within)):
        for done in range(everything):
            goals = within[moves - 1, done]
            for stage in range(rules.stages):
                goals |= within[moves - 1, done | (1 << stage)] & (1 << state[STAGES + stage])
            for goal in each_bit(goals):  # matching goes both ways
                within[moves, done] |= links[goal]
    for done in range(everything):  # the last row stands for any number of moves
        within[-1, done] = tiles


@compiled
def _search(
    rules: RaceRules, search: _Search, within: np.ndarray, limit: int
) -> tuple[int, int, int]:
    """The node that finishes first, or why there is none; the nodes made; and the depth."""
    root, nodes = search.root, search.nodes
    starts = starting_cells(rules, root, 0) if root[PAWNS] == UNPLACED else 1 << root[PAWNS]
    _write_node(nodes[0], starts, 0, _MOVE, 0, root[VISITED])
    count = depth = layer_end = 1
    laid, slides, board_key, cut_short = -1, 0, 0, False
    for node in range(len(nodes)):
        if node == count:
            break
        if node == layer_end:
            depth, layer_end = depth + 1, count
        if count > len(nodes) - _MOST_CHILDREN:
            return _NO_ROOM, count, depth
        if nodes[node].last_slide != laid:
            laid = nodes[node].last_slide
            slides, board_key = _lay_board(rules, search, laid)
        bounds = within[min(limit - depth, len(within) - 1)]
        key = _key(root, board_key, slides)
        count, moves_cut = _add_moves(rules, search, node, key, bounds, count)
        if nodes[count - 1].stages_done == len(bounds) - 1:
            return count - 1, count - 1, depth
        cut_short |= moves_cut
        if slides != root[TOKENS]:
            staying = nodes[node].pawn_tiles & bounds[nodes[node].stages_done]
            cut_short |= staying != nodes[node].pawn_tiles
            if staying:
                key = _key(root, board_key, slides + 1)
                count = _add_slides(rules, search, node, key, staying, count)
    return _BEYOND_LIMIT if cut_short else _NO_ROUTE, count, depth


@inlined
def _add_moves(
    rules: RaceRules, search: _Search, node: int, key: int, bounds: np.ndarray, count: int
) -> tuple[int, bool]:
    """Add a child for each new stage in reach, and one for all other tiles. A finish comes last.

    Returns the new count of nodes, and whether the bounds ruled out a move.
    """
    root, nodes = search.root, search.nodes
    done, laid, cut_short = nodes[node].stages_done, nodes[node].last_slide, False
    reached = _moves_from(rules, search, nodes[node].pawn_tiles)
    for stage in range(rules.stages + 1):
        tiles, after = reached, done
        if stage < rules.stages:
            tiles = reached & bit_if(not has_bit(done, stage), root[STAGES + stage])
            after = done | (1 << stage)
        reached ^= tiles
        cut_short |= tiles & ~bounds[after] != 0
        tiles = _unseen(search.seen, key ^ after, tiles & bounds[after])
        if tiles:
            _write_node(nodes[count], tiles, node, _MOVE, laid, after)
            count += 1
            if after == len(bounds) - 1:
                break
    return count, cut_short


@inlined
def _add_slides(
    rules: RaceRules, search: _Search, node: int, key: int, pawn_tiles: int, count: int
) -> int:
    """Add a child for each slide that leads somewhere new, and return the new count of nodes."""
    done = search.nodes[node].stages_done
    for direction in range(4):
        for cell in each_bit(slidable(rules, search.board, direction)):
            key_after = key ^ _slide_key(rules, search, cell, direction) ^ done
            tiles = _unseen(search.seen, key_after, pawn_tiles)
            if tiles:
                action = slide_action(rules, cell, direction)
                _write_node(search.nodes[count], tiles, node, action, count, done)
                count += 1
    return count


@inlined
def _key(root: State, board_key: int, slides: int) -> int:
    """The key of a board and the tokens spent. The stages done go into its lowest byte."""
    return board_key if root[TOKENS] == UNLIMITED else board_key ^ (slides << 8)


@compiled
def _trace(rules: RaceRules, search: _Search, node: int, route: np.ndarray) -> None:
    """Write the starting cell, then the action of each turn."""
    nodes = search.nodes
    tile = lowest_bit(nodes[node].pawn_tiles)
    for turn in range(len(route) - 1, 0, -1):
        route[turn], node = nodes[node].action, nodes[node].parent
        if route[turn] == _MOVE:
            _lay_board(rules, search, nodes[node].last_slide)
            route[turn] = search.cell_of[tile]
            for origin in each_bit(nodes[node].pawn_tiles):
                if has_bit(_moves_from(rules, search, 1 << origin), tile):
                    tile = origin
                    break
    route[0] = tile


@compiled
def _lay_board(rules: RaceRules, search: _Search, node: int) -> tuple[int, int]:
    """Replay the slides up to `node`. Return their number and the board's key."""
    nodes, count, key = search.nodes, 0, 0
    while node:
        search.slides[count] = nodes[node].action
        count, node = count + 1, nodes[nodes[node].parent].last_slide
    copy_row(search.root, search.board)
    for cell in range(MAX_CELLS):
        search.tile_on[cell] = search.cell_of[cell] = cell
    for index in range(count - 1, -1, -1):
        cell, direction = slide_of(rules, search.slides[index])
        key ^= _slide_key(rules, search, cell, direction)
        hole = cell + step(rules.size, direction)
        search.tile_on[hole] = tile = search.tile_on[cell]
        search.cell_of[tile] = hole
        slide(rules, search.board, cell, direction)
    return count, key


@inlined
def _slide_key(rules: RaceRules, search: _Search, cell: int, direction: int) -> int:
    """What a slide changes in a board's key, which has one term for each tile and its cell."""
    tile, hole = search.tile_on[cell] << 8, cell + step(rules.size, direction)
    return derive(0, tile | cell) ^ derive(0, tile | hole)


@inlined
def _moves_from(rules: RaceRules, search: _Search, tiles: int) -> int:
    """The tiles that one move can reach from any of `tiles`."""
    cells = reached = 0
    for tile in each_bit(tiles):
        cells |= landings(rules, search.board, search.cell_of[tile], 0)
    for cell in each_bit(cells):
        reached |= 1 << search.tile_on[cell]
    return reached


@inlined
def _unseen(seen: np.ndarray, key: int, tiles: int) -> int:
    """Those of `tiles` that the pawn has not been on under this key. They now count as seen."""
    if tiles == 0:
        return 0
    slot = ((derive(key, 0) >> 32) * len(seen)) >> 31  # a 31-bit fraction of the table
    while seen[slot].pawn_tiles and seen[slot].key != key:
        slot = slot + 1 if slot + 1 < len(seen) else 0
    tiles &= ~seen[slot].pawn_tiles
    seen[slot].key, seen[slot].pawn_tiles = key, seen[slot].pawn_tiles | tiles
    return tiles


@inlined
def _write_node(
    node: Struct, tiles: int, parent: int, action: int, last_slide: int, done: int
) -> None:
    node.pawn_tiles, node.parent, node.action = tiles, parent, action
    node.last_slide, node.stages_done = last_slide, done
