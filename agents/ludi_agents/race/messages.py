"""`GraphPolicy`'s message passing, compiled: a cell has about 3 of its 64 possible edges.

A set of cells is an int64 whose bit number is the cell. Both operations are linear, so the
gradient of each is the same operation with every edge turned round.
"""

from typing import Any, NamedTuple

import numpy as np
import torch

from ludi_agents.networks.policies import as_array
from ludi_envs.jit.bits import bit_if, count_bits, each_bit, has_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row
from ludi_envs.jit.vectors import load, store
from ludi_envs.race.board import in_sight, opposite, step
from ludi_envs.race.constants import EDGES, MAX_CELLS, MAX_SIZE, RAYS

LANES = 8  # floats in one of the processor's vectors
HOPS = 8
DECAY = np.float32(0.12)  # what is left of a message after one edge

_MOST_EDGES = MAX_CELLS * 2 * (MAX_SIZE - 1)
_MOST_ACTIONS = MAX_CELLS + 2 * MAX_SIZE * (MAX_SIZE - 1)


class Cells(NamedTuple):
    """Channels of the observation, by game and cell."""

    tile: np.ndarray
    landing: np.ndarray
    slidable: np.ndarray
    attributes: np.ndarray  # a set of one-hot channels; empty for a neutral tile


class Candidates(NamedTuple):
    """Every landing and every slide of some games, and the cells that each one hears from."""

    game: np.ndarray
    cell: np.ndarray
    action: np.ndarray
    ahead: np.ndarray  # alike, and in line with the place where the pawn or the tile ends
    severed: np.ndarray  # the ends of the edges that pass over the cell
    joined: np.ndarray  # alike pairs that face each other across the hole


def read_graph(
    size: int, shared: int, edges: np.ndarray, cells: Cells
) -> tuple[np.ndarray, Candidates]:
    """Each cell's edges as a set, and the candidates. Alike tiles have `shared` attributes."""
    links = np.empty(edges.shape[:2], np.int64)
    found = np.empty((len(edges) * _MOST_ACTIONS, len(Candidates._fields)), np.int64)
    count = _read_graph(size, shared, edges, cells, links, found)
    return links, Candidates(*found[:count].T.copy())


class Spread(torch.autograd.Function):
    """`apply(messages, links)`: what reaches each cell over all walks of 1 to `HOPS` edges.

    Of a cell's 2 × `LANES` messages, the first half go along the edges and the rest against them.
    """

    @staticmethod
    def forward(ctx: Any, messages: torch.Tensor, links: np.ndarray, turned: bool = False) -> Any:
        ctx.links, ctx.turned = links, turned
        rows = as_array(messages).reshape(len(links), -1)
        heard = np.zeros_like(rows)
        edges = np.empty((_MOST_EDGES, 2), np.int64)
        _spread(rows, links, turned, heard, np.empty_like(rows[0]), edges)
        return torch.as_tensor(heard.reshape(messages.shape), device=messages.device)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        return Spread.apply(gradients[0], ctx.links, not ctx.turned), None, None


class Collect(torch.autograd.Function):
    """`apply(values, games, senders)`: the sum of `values[game]` over each set of senders.

    Given the values' shape as `back_to`, it is turned round, and adds each sum to its senders.
    """

    @staticmethod
    def forward(
        ctx: Any, given: torch.Tensor, games: np.ndarray, senders: np.ndarray, back_to: Any = None
    ) -> Any:
        ctx.reverse = games, senders, None if back_to else given.shape
        result = np.zeros(back_to or (*senders.shape, given.shape[2]), np.float32)
        if back_to:
            _collect(result, games, senders, as_array(given), True)
        else:
            _collect(as_array(given), games, senders, result, False)
        return torch.as_tensor(result, device=given.device)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        return Collect.apply(gradients[0], *ctx.reverse), None, None, None


@inlined
def _add_lanes(target: np.ndarray, to: int, source: np.ndarray, start: int) -> None:
    store(target, to, load(target, to, LANES) + load(source, start, LANES))


@compiled
def _spread(
    messages: np.ndarray,
    links: np.ndarray,
    turned: bool,
    all_heard: np.ndarray,
    sent: np.ndarray,
    edges: np.ndarray,
) -> None:
    for game in range(len(links)):
        own, heard, count = messages[game], all_heard[game], 0
        for cell in range(links.shape[1]):
            for other in each_bit(links[game, cell]):
                tail, head = (other, cell) if turned else (cell, other)
                edges[count, 0], edges[count, 1] = 2 * LANES * tail, 2 * LANES * head
                count += 1
        for _ in range(HOPS):
            for index in range(len(sent)):
                sent[index] = DECAY * (own[index] + heard[index])
                heard[index] = 0
            for edge in range(count):
                tail, head = edges[edge, 0], edges[edge, 1]
                _add_lanes(heard, head, sent, tail)
                _add_lanes(heard, tail + LANES, sent, head + LANES)


@compiled
def _collect(
    values: np.ndarray, games: np.ndarray, senders: np.ndarray, sums: np.ndarray, turned: bool
) -> None:
    for row in range(len(senders)):
        for relation in range(senders.shape[1]):
            total = sums[row, relation]
            for cell in each_bit(senders[row, relation]):
                value = values[games[row], cell]
                source, target = (total, value) if turned else (value, total)
                for first in range(0, len(total), LANES):
                    _add_lanes(target, first, source, first)


@compiled
def _read_graph(
    size: int, shared: int, edges: np.ndarray, cells: Cells, links: np.ndarray, found: np.ndarray
) -> int:
    count = 0
    for game in range(len(edges)):
        tiles = 0
        for cell in range(size * size):
            tiles |= bit_if(cells.tile[game, cell], cell)
            links[game, cell] = _linked_cells(size, edges[game, cell], cell)
        for cell in range(size * size):
            may_land, may_slide = cells.landing[game, cell], cells.slidable[game, cell]
            if not (may_land or may_slide):
                continue
            severed = _ends_of_edges_over(size, links[game], cell)
            if may_land:
                copy_row((game, cell, cell, links[game, cell], severed, 0), found[count])
                count += 1
            for direction in range(4):
                if may_slide and _faces_a_hole(size, tiles, cell, direction):
                    attributes = cells.attributes[game]
                    ahead, joined = _after_slide(size, shared, attributes, tiles, cell, direction)
                    action = size * size + 4 * cell + direction
                    copy_row((game, cell, action, ahead, severed, joined), found[count])
                    count += 1
    return count


@inlined
def _linked_cells(size: int, edges: np.ndarray, cell: int) -> int:
    """One cell's row of the edges, as a set. An edge never leaves its row or column."""
    row, column, linked = cell // size, cell % size, 0
    for place in range(size):
        across, down = row * size + place, place * size + column
        linked |= bit_if(edges[across] != 0, across) | bit_if(edges[down] != 0, down)
    return linked & ~(1 << cell)


@inlined
def _faces_a_hole(size: int, tiles: int, cell: int, direction: int) -> bool:
    if not has_bit(tiles, cell) or has_bit(EDGES[size, direction], cell):
        return False
    return not has_bit(tiles, cell + step(size, direction))


@inlined
def _after_slide(
    size: int, shared: int, attributes: np.ndarray, tiles: int, cell: int, direction: int
) -> tuple[int, int]:
    """A slide's `ahead` and `joined`, as `Candidates` has them."""
    hole, others = cell + step(size, direction), tiles & ~(1 << cell)
    in_line = in_sight(size, hole, ~others) & others
    left = in_line & RAYS[size, hole, (direction + 3) % 4]
    right = in_line & RAYS[size, hole, (direction + 1) % 4]
    return _alike(attributes, shared, cell, in_line), _alike_pairs(attributes, shared, left, right)


@inlined
def _ends_of_edges_over(size: int, links: np.ndarray, cell: int) -> int:
    ends = 0
    for direction in range(4):
        beyond = RAYS[size, cell, opposite(direction)]
        for start in each_bit(RAYS[size, cell, direction]):
            if links[start] & beyond:
                ends |= links[start] & beyond | 1 << start
    return ends


@inlined
def _alike(attributes: np.ndarray, shared: int, cell: int, others: int) -> int:
    """Those of `others` that look like `cell`. A neutral tile looks like any."""
    alike, own = 0, attributes[cell]
    for other in each_bit(others):
        theirs = attributes[other]
        alike |= bit_if((count_bits(own & theirs) >= shared) | (own == 0) | (theirs == 0), other)
    return alike


@inlined
def _alike_pairs(attributes: np.ndarray, shared: int, one_side: int, other_side: int) -> int:
    paired = 0
    for cell in each_bit(one_side):
        partners = _alike(attributes, shared, cell, other_side)
        if partners:
            paired |= partners | 1 << cell
    return paired
