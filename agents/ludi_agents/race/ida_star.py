"""The fewest turns that finish a one-player race, slides included.

Iterative-deepening A*: each round searches, breadth first, only the positions whose turns so far
plus a lower bound on the rest stay within a limit. The bound is the fewest moves if any two
matching tiles were in line, which no slide can improve on. Two things keep the search small. A
node holds the set of all tiles that the pawn can be on, and tiles are named by the cell where
they began, so that a slide changes neither that set nor the bound.
"""

from typing import Any, NamedTuple

import numpy as np

from ludi_envs.constants import State
from ludi_envs.jit.bits import has_bit, lowest_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.race.board import step
from ludi_envs.race.constants import (
    MAX_SIZE,
    NEUTRAL,
    PAWNS,
    STAGES,
    STATE_SIZE,
    TILES,
    TOKENS,
    TURN,
    UNLIMITED,
    UNPLACED,
    VISITED,
)
from ludi_envs.race.rules import (
    RaceRules,
    landings,
    matching,
    slidable,
    slide,
    slide_action,
    starting_cells,
)
from ludi_envs.randomness import derive

BUDGET = 4_000_000  # nodes in one round of the search

_FIRST_ROOM = 4096
_MOST_CHILDREN = 128  # of one node: 112 slides and 7 sets of moves
_CELLS = MAX_SIZE**2
_MOVE = -1
_NO_ROUTE, _BEYOND_LIMIT, _NO_ROOM = -1, -2, -3

# `last_slide` is the node whose slide made this one's board, or the root.
_NODE_FIELDS = ("pawn_tiles", "parent", "action", "last_slide", "stages_done")
_NODE = np.dtype((np.record, [(name, np.int64) for name in _NODE_FIELDS]), align=True)
_SEEN = np.dtype((np.record, [("key", np.int64), ("pawn_tiles", np.int64)]), align=True)


class Shortest(NamedTuple):
    """`turns` is the length of `route` without the placing, or `None` if no route is known."""

    route: list[int]
    turns: int | None
    at_least: int  # no route is shorter; one more than the turns left if there is none
    exact: bool
    nodes: int


class _Board(NamedTuple):
    state: State
    tile_on: np.ndarray  # by cell
    cell_of: np.ndarray  # by tile
    slides: np.ndarray  # room for those that lead to it


def solve(rules: RaceRules, state: State, budget: int = BUDGET) -> Shortest:
    """The shortest route. Past the budget, the shortest of those with few slides, as a bound."""
    answer = _deepen(rules, state, budget)
    nodes, found = answer.nodes, answer
    tokens = rules.max_turns if state[TOKENS] == UNLIMITED else state[TOKENS]
    for allowed in range(0 if answer.exact else tokens):
        restricted = state.copy()
        restricted[TOKENS] = allowed
        attempt = _deepen(rules, restricted, budget // 4)
        nodes += attempt.nodes
        if not attempt.exact:
            break
        found = attempt
        if attempt.turns == answer.at_least or allowed >= answer.at_least:
            break
    exact = answer.exact or found.turns == answer.at_least
    return Shortest(found.route, found.turns, answer.at_least, exact, nodes)


def _deepen(rules: RaceRules, state: State, budget: int) -> Shortest:
    turns_left = rules.max_turns - int(state[TURN])
    within = np.zeros((_CELLS, 1 << rules.stages), np.int64)
    _write_bounds(rules, state, within, np.empty(_CELLS, np.int64))
    tile_on, cell_of = np.empty((2, _CELLS), np.int64)
    ruled_out, stride, room, total, previous = 0, 1, min(_FIRST_ROOM, budget), 0, 0
    while ruled_out < turns_left:
        limit = min(ruled_out + stride, turns_left)
        nodes = np.empty(room + _MOST_CHILDREN, _NODE)
        seen = np.zeros(2 * len(nodes), _SEEN)
        board = _Board(np.empty_like(state), tile_on, cell_of, np.empty(limit + 1, np.int64))
        goal, count, depth = _search(rules, state, within, limit, board, nodes, seen)
        total += count
        if goal >= 0:
            route = np.empty(depth + 1, np.int64)
            _trace(rules, state, board, nodes, goal, route)
            return Shortest(
                route[int(state[PAWNS] != UNPLACED) :].tolist(), depth, depth, True, total
            )
        if goal == _NO_ROUTE:
            break
        if goal == _BEYOND_LIMIT:
            # Any limit finds the shortest route, so it can rise fast once the search stops growing.
            stride = 2 * stride if 1000 < count < 1.5 * previous else 1
            ruled_out, previous, room = limit, count, min(max(room, 6 * count), budget)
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
    for tile in range(_CELLS):
        reach = tiles if has_bit(state[NEUTRAL], tile) else matching(rules, state, tile)
        links[tile] = (reach | state[NEUTRAL]) & tiles & ~(1 << tile) & -has_bit(tiles, tile)
    for moves in range(len(within)):
        within[moves, everything] = tiles
        for done in range(everything if moves else 0):
            goals = within[moves - 1, done]
            for stage in range(rules.stages):
                goals |= within[moves - 1, done | 1 << stage] & 1 << state[STAGES + stage]
            while goals:  # matching goes both ways
                within[moves, done] |= links[lowest_bit(goals)]
                goals &= goals - 1
    for done in range(everything):  # the last row stands for any number of moves
        within[-1, done] = tiles


@compiled
def _search(
    rules: RaceRules,
    root: State,
    within: np.ndarray,
    limit: int,
    board: _Board,
    nodes: np.ndarray,
    seen: np.ndarray,
) -> tuple[int, int, int]:
    """The node that finishes first, or why there is none; the nodes made; and the depth."""
    starts = starting_cells(rules, root, 0) if root[PAWNS] == UNPLACED else 1 << root[PAWNS]
    _write_node(nodes[0], starts, 0, _MOVE, 0, root[VISITED])
    counts_tokens = root[TOKENS] != UNLIMITED
    count, depth, layer_end, laid, slides, board_key, cut_short = 1, 1, 1, -1, 0, 0, False
    for node in range(len(nodes)):
        if node == count:
            break
        if node == layer_end:
            depth, layer_end = depth + 1, count
        if count > len(nodes) - _MOST_CHILDREN:
            return _NO_ROOM, count, depth
        if nodes[node].last_slide != laid:
            laid = nodes[node].last_slide
            slides, board_key = _lay_board(rules, root, nodes, laid, board)
        done, bounds = nodes[node].stages_done, within[min(limit - depth, len(within) - 1)]
        reached = _moves_from(rules, board, nodes[node].pawn_tiles)
        for stage in range(rules.stages + 1):  # each stage not yet done, then all other tiles
            tiles, after = reached, done
            if stage < rules.stages:
                tiles = reached & (1 - has_bit(done, stage)) << root[STAGES + stage]
                after = done | 1 << stage
            reached ^= tiles
            cut_short |= tiles & ~bounds[after] != 0
            key = board_key ^ (slides * counts_tokens << 8 | after)
            tiles = _unseen(seen, key, tiles & bounds[after])
            if tiles:
                _write_node(nodes[count], tiles, node, _MOVE, laid, after)
                if after == len(bounds) - 1:
                    return count, count, depth
                count += 1
        if slides == root[TOKENS]:
            continue
        staying = nodes[node].pawn_tiles & bounds[done]
        cut_short |= staying != nodes[node].pawn_tiles
        for direction in range(4 if staying else 0):
            cells = slidable(rules, board.state, direction)
            while cells:
                cell = lowest_bit(cells)
                cells &= cells - 1
                key = board_key ^ _slide_key(rules, board, cell, direction)
                tiles = _unseen(seen, key ^ ((slides + 1) * counts_tokens << 8 | done), staying)
                if tiles:
                    action = slide_action(rules, cell, direction)
                    _write_node(nodes[count], tiles, node, action, count, done)
                    count += 1
    return _BEYOND_LIMIT if cut_short else _NO_ROUTE, count, depth


@compiled
def _trace(
    rules: RaceRules, root: State, board: _Board, nodes: np.ndarray, node: int, route: np.ndarray
) -> None:
    """Write the starting cell, then the action of each turn."""
    tile = lowest_bit(nodes[node].pawn_tiles)
    for turn in range(len(route) - 1, 0, -1):
        route[turn], node = nodes[node].action, nodes[node].parent
        if route[turn] == _MOVE:
            _lay_board(rules, root, nodes, nodes[node].last_slide, board)
            route[turn], origins = board.cell_of[tile], nodes[node].pawn_tiles
            while not has_bit(_moves_from(rules, board, origins & -origins), tile):
                origins &= origins - 1
            tile = lowest_bit(origins)
    route[0] = tile


@compiled
def _lay_board(
    rules: RaceRules, root: State, nodes: np.ndarray, node: int, board: _Board
) -> tuple[int, int]:
    """Replay the slides up to `node`. Return their number and the board's key."""
    count, key = 0, 0
    while node:
        board.slides[count] = nodes[node].action - rules.size * rules.size
        count, node = count + 1, nodes[nodes[node].parent].last_slide
    for entry in range(STATE_SIZE):
        board.state[entry] = root[entry]
    for cell in range(_CELLS):
        board.tile_on[cell] = board.cell_of[cell] = cell
    for index in range(count - 1, -1, -1):
        cell, direction = board.slides[index] >> 2, board.slides[index] & 3
        key ^= _slide_key(rules, board, cell, direction)
        hole = cell + step(rules.size, direction)
        board.tile_on[hole], board.cell_of[board.tile_on[cell]] = board.tile_on[cell], hole
        slide(rules, board.state, cell, direction)
    return count, key


@inlined
def _slide_key(rules: RaceRules, board: _Board, cell: int, direction: int) -> int:
    tile = board.tile_on[cell] << 8
    return derive(0, tile | cell) ^ derive(0, tile | cell + step(rules.size, direction))


@inlined
def _moves_from(rules: RaceRules, board: _Board, tiles: int) -> int:
    cells = reached = 0
    while tiles:
        cells |= landings(rules, board.state, board.cell_of[lowest_bit(tiles)], 0)
        tiles &= tiles - 1
    while cells:
        reached |= 1 << board.tile_on[lowest_bit(cells)]
        cells &= cells - 1
    return reached


@inlined
def _unseen(seen: np.ndarray, key: int, tiles: int) -> int:
    """Those of `tiles` that the pawn has not been on under this key. They now count as seen."""
    if tiles == 0:
        return 0
    slot = (derive(key, 0) >> 32) * len(seen) >> 31
    while seen[slot].pawn_tiles and seen[slot].key != key:
        slot = slot + 1 if slot + 1 < len(seen) else 0
    tiles &= ~seen[slot].pawn_tiles
    seen[slot].key, seen[slot].pawn_tiles = key, seen[slot].pawn_tiles | tiles
    return tiles


@inlined
def _write_node(
    node: Any, tiles: int, parent: int, action: int, last_slide: int, done: int
) -> None:
    node.pawn_tiles, node.parent, node.action = tiles, parent, action
    node.last_slide, node.stages_done = last_slide, done
