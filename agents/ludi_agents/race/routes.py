"""Shortest routes through the stages, on the board as it lies.

A route makes no slide, and takes the other pawns to stand still. Its cost is its number of
moves, plus `MISSED` for each stage that no route can take in.
"""

from typing import Any

import numpy as np

from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.bits import count_bits, has_bit, lowest_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.race.board import step
from ludi_envs.race.constants import (
    MAX_SIZE,
    MAX_STAGES,
    PAWNS,
    RAYS,
    STAGES,
    STATE_SIZE,
    TILES,
    UNPLACED,
)
from ludi_envs.race.rules import (
    RaceRules,
    idle_action,
    landings,
    may_slide,
    pawn_targets,
    play,
    rival_pawns,
    slidable,
    slide_action,
    stages_left,
    starting_cells,
)

MISSED = 256
MAX_LEGAL = 128  # 14 moves, and a slide across each of the 112 borders between cells

_CELLS = MAX_SIZE**2
_FAR = 1 << 20

Workspace = Any  # a record of these fields
_FIELDS = [
    ("graph", np.int64, (_CELLS,)),  # by cell: where the pawn may land from it
    ("graph_after", np.int64, (_CELLS,)),
    ("state_after", np.int64, (STATE_SIZE,)),
    ("targets", np.int64, (MAX_STAGES,)),  # the cells of the stages left
    ("legs", np.int64, (MAX_STAGES + 1, MAX_STAGES)),  # from each target, then the pawn, to each
    ("tours", np.int64, (2**MAX_STAGES, MAX_STAGES)),  # fewest moves, by set of targets and last
]
_WORKSPACE = np.dtype((np.record, _FIELDS), align=True)


def new_workspace() -> Workspace:
    return np.empty(1, _WORKSPACE)[0]


new_scratch = new_workspace


@compiled
def list_actions(rules: RaceRules, state: State, actions: np.ndarray) -> int:
    """Write the legal actions, the pawn's first, and return how many there are."""
    count, targets = 0, pawn_targets(rules, state)
    while targets:
        actions[count] = lowest_bit(targets)
        count, targets = count + 1, targets & targets - 1
    for direction in range(4 * may_slide(state)):
        tiles = slidable(rules, state, direction)
        while tiles:
            actions[count] = slide_action(rules, lowest_bit(tiles), direction)
            count, tiles = count + 1, tiles & tiles - 1
    if count == 0:
        actions[0] = idle_action(rules)
    return max(count, 1)


@compiled
def route_cost(rules: RaceRules, state: State, seat: int, work: Workspace) -> int:
    """The cost of a seat's best route; from the best start if its pawn is not yet placed."""
    _map_landings(rules, state, seat, -1, work.graph)
    return _cost(rules, state, seat, work.graph, work)


@compiled
def costs_after(
    rules: RaceRules,
    state: State,
    seat: int,
    actions: np.ndarray,
    costs: np.ndarray,
    work: Workspace,
) -> int:
    """Write `seat`'s cost after each of the mover's legal `actions`, and return its cost now."""
    cost_now = route_cost(rules, state, seat, work)
    after = work.state_after
    for index in range(len(actions)):
        for entry in range(STATE_SIZE):
            after[entry] = state[entry]
        play(rules, after, actions[index], 0)
        for cell in range(_CELLS):
            work.graph_after[cell] = work.graph[cell]
        changed = _lines_changed(rules, state, seat, actions[index])
        _map_landings(rules, after, seat, changed, work.graph_after)
        costs[index] = _cost(rules, after, seat, work.graph_after, work)
    return cost_now


@inlined
def _lines_changed(rules: RaceRules, state: State, seat: int, action: int) -> int:
    """The cells from which `seat` may have other landings after the action."""
    cells = rules.size * rules.size
    if action == idle_action(rules) or (action < cells and seat == state[TO_MOVE]):
        return 0
    if action < cells:
        first, second = action, max(state[PAWNS + state[TO_MOVE]], 0)
    else:
        first = (action - cells) >> 2
        second = first + step(rules.size, (action - cells) & 3)
    lines = 1 << first | 1 << second
    for direction in range(4):
        lines |= RAYS[rules.size, first, direction] | RAYS[rules.size, second, direction]
    return lines


@compiled
def _map_landings(rules: RaceRules, state: State, seat: int, cells: int, graph: np.ndarray) -> None:
    pawns = rival_pawns(rules, state, seat)
    cells &= state[TILES]
    while cells:
        cell = lowest_bit(cells)
        graph[cell] = landings(rules, state, cell, pawns)
        cells &= cells - 1


@compiled
def _cost(rules: RaceRules, state: State, seat: int, graph: np.ndarray, work: Workspace) -> int:
    count, targets, left = 0, 0, stages_left(rules, state, seat)
    while left:
        work.targets[count] = cell = state[STAGES + lowest_bit(left)]
        count, targets, left = count + 1, targets | 1 << cell, left & left - 1
    pawn = state[PAWNS + seat]
    if pawn == UNPLACED:
        origins = starting_cells(rules, state, rival_pawns(rules, state, seat))
    else:
        origins = 1 << pawn
    _measure_legs(work, graph, origins, targets, count, count)
    for target in range(count if count > 1 else 0):
        origin = 1 << work.targets[target]
        _measure_legs(work, graph, origin, targets ^ origin, count, target)
    return _best_tour(work, count)


@inlined
def _measure_legs(
    work: Workspace, graph: np.ndarray, frontier: int, wanted: int, count: int, origin: int
) -> None:
    """Search breadth first. An origin counts only once a move has ended on it again."""
    for target in range(count):
        work.legs[origin, target] = _FAR
    seen, moves = frontier, 0
    while frontier and wanted:
        reached, moves = 0, moves + 1
        while frontier:
            reached |= graph[lowest_bit(frontier)]
            frontier &= frontier - 1
        if reached & wanted:
            for target in range(count):
                if has_bit(reached & wanted, work.targets[target]):
                    work.legs[origin, target] = moves
            wanted &= ~reached
        frontier = reached & ~seen
        seen |= reached


@inlined
def _best_tour(work: Workspace, count: int) -> int:
    """The Held-Karp recurrence over sets of targets."""
    best = MISSED * count
    for taken in range(1, 1 << count):
        lasts = taken
        while lasts:
            last = lowest_bit(lasts)
            lasts &= lasts - 1
            before = others = taken ^ 1 << last
            moves = _FAR if before else work.legs[count, last]
            while others:
                other = lowest_bit(others)
                others &= others - 1
                moves = min(moves, work.tours[before, other] + work.legs[other, last])
            work.tours[taken, last] = moves
            best = min(best, moves + MISSED * (count - count_bits(taken)))
    return best
