"""Shortest routes through the stages, on the board as it lies.

A route makes no slide, and takes the other pawns to stand still. Its cost is its number of
moves, plus `MISSED` for each stage that no route can take in. A tour is the order in which it
takes them in. Tours on several boards are solved side by side, each in a lane, at the price of one.
"""

import numpy as np

from ludi_envs.constants import State
from ludi_envs.jit.bits import bit_if, count_bits, each_bit, without_lowest
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row
from ludi_envs.jit.structs import Struct, new_struct, struct_type
from ludi_envs.race.constants import MAX_CELLS, MAX_STAGES
from ludi_envs.race.move_graph import map_landings
from ludi_envs.race.rules import (
    RaceRules,
    idle_action,
    may_slide,
    pawn_targets,
    play,
    rival_pawns,
    slidable,
    slide_action,
    stages_left,
    starting_cells,
)
from ludi_envs.race.state import PAWNS, STAGES, STATE_SIZE, TILES, UNPLACED

MAX_LEGAL = 128  # 14 moves, and a slide across each of the 112 borders between cells
MISSED = 256
FAR = 4000  # a leg that cannot be made: dearer than missing every stage, and its sums fit int16


def tours_type(lanes: int) -> np.dtype:
    return struct_type(
        legs=(np.int16, MAX_STAGES + 1, MAX_STAGES, lanes),  # from each target, then the pawn
        moves=(np.int16, 2**MAX_STAGES, MAX_STAGES, lanes),  # by set of targets and the first
        onward=(np.int16, MAX_STAGES, lanes),  # the cost from each target, once it is taken in
        cost=(np.int16, lanes),
    )


# What is known of one seat's routes on one board.
_SURVEY = struct_type(
    graph=(np.int64, MAX_CELLS),  # by cell: where the pawn may land from it
    count=np.int64,  # of targets, which are the stages left
    origins=(np.int64, MAX_STAGES + 1),  # each target as a set, then the first moves
    within=(np.int64, MAX_STAGES, MAX_CELLS),  # by target and n: the cells within n moves of it
    depths=(np.int64, MAX_STAGES),  # how many of those are known
    tours=tours_type(lanes=1),
)
WORKSPACE = struct_type(now=_SURVEY, after=_SURVEY, state_after=(np.int64, STATE_SIZE))


def new_workspace() -> Struct:
    return new_struct(WORKSPACE)


@compiled
def list_actions(rules: RaceRules, state: State, actions: np.ndarray) -> int:
    """Write the legal actions, the pawn's first, and return how many there are."""
    count = 0
    for cell in each_bit(pawn_targets(rules, state)):
        actions[count] = cell
        count += 1
    if may_slide(state):
        for direction in range(4):
            for cell in each_bit(slidable(rules, state, direction)):
                actions[count] = slide_action(rules, cell, direction)
                count += 1
    if count == 0:
        actions[0] = idle_action(rules)
    return max(count, 1)


@compiled
def route_cost(rules: RaceRules, state: State, seat: int, work: Struct) -> int:
    """The cost of a seat's best route; from the best start if its pawn is not yet placed."""
    return _survey(rules, state, seat, work.now)


@inlined
def best_moves(survey: Struct, is_placed: bool) -> int:
    """The cells on which a best route begins. With no target in reach, any cell does."""
    tours, count = survey.tours, survey.count
    cells = 0
    for target in range(count):
        leg = tours.legs[count, target, 0]
        if leg + tours.onward[target, 0] == tours.cost[0]:
            cells |= survey.within[target, leg - 1 if is_placed else leg]
    return survey.origins[count] & cells if cells else survey.origins[count]


@compiled
def costs_after(
    rules: RaceRules,
    state: State,
    seat: int,
    actions: np.ndarray,
    costs: np.ndarray,
    work: Struct,
) -> int:
    """Write `seat`'s cost after each of the mover's legal `actions`, and return its cost now."""
    cost_now = route_cost(rules, state, seat, work)
    for index in range(len(actions)):
        costs[index] = cost_after(rules, state, seat, actions[index], work)
    return cost_now


@compiled
def cost_after(rules: RaceRules, state: State, seat: int, action: int, work: Struct) -> int:
    """`seat`'s cost after a legal action."""
    after = work.state_after[:]
    copy_row(state, after)
    play(rules, after, action, 0)
    return _survey(rules, after, seat, work.after)


@compiled
def _survey(rules: RaceRules, state: State, seat: int, survey: Struct) -> int:
    """Map the seat's moves, measure the legs, and return the cost of the best tour."""
    pawns = rival_pawns(rules, state, seat)
    map_landings(rules, state, pawns, survey.graph)
    count = targets = 0
    for stage in each_bit(stages_left(rules, state, seat)):
        survey.origins[count] = 1 << state[STAGES + stage]
        targets |= survey.origins[count]
        count += 1
    survey.count, pawn = count, state[PAWNS + seat]
    if pawn == UNPLACED:
        survey.origins[count] = starting_cells(rules, state, pawns)
    else:  # a stage under the pawn counts only once a move has ended on it
        survey.origins[count] = survey.graph[pawn]
    for target in range(count):
        _search_back(survey, state[TILES], target, targets)
        if pawn != UNPLACED:
            survey.tours.legs[count, target, 0] += 1  # the first move
    solve_tours(survey.tours, count)
    return survey.tours.cost[0]


@inlined
def _search_back(survey: Struct, tiles: int, target: int, targets: int) -> None:
    """Search breadth first from a target, against the moves, until every origin is reached."""
    count, origins, legs = survey.count, survey.origins, survey.tours.legs
    for origin in range(count + 1):
        legs[origin, target, 0] = FAR
    depth, before, within = 0, 0, origins[target]
    while within != before:
        survey.within[target, depth] = before = within
        for origin in range(count + 1):
            leg = depth if within & origins[origin] else FAR
            legs[origin, target, 0] = min(legs[origin, target, 0], leg)
        depth += 1
        if (within & targets == targets) & (within & origins[count] != 0):
            break
        for cell in range(MAX_CELLS):
            within |= bit_if(survey.graph[cell] & before != 0, cell)
        within &= tiles
    survey.depths[target] = depth


@inlined
def solve_tours(tours: Struct, count: int) -> None:
    """Work out `onward` and `cost` from the legs of `count` targets, as Held and Karp do."""
    legs, moves, onward, cost = tours.legs, tours.moves, tours.onward, tours.cost
    lanes = len(cost)
    for first in range(count):
        for lane in range(lanes):
            moves[1 << first, first, lane] = 0
            onward[first, lane] = MISSED * (count - 1)
    for taken in range(3, 1 << count):
        if without_lowest(taken) == 0:  # a single target, which is done above
            continue
        for first in each_bit(taken):
            later = taken ^ (1 << first)
            for lane in range(lanes):
                moves[taken, first, lane] = FAR
            for second in each_bit(later):
                _lower(moves[taken, first], moves[later, second], legs[first, second], lanes)
            missed = MISSED * (count - count_bits(taken))
            for lane in range(lanes):
                total = np.int16(moves[taken, first, lane] + missed)
                onward[first, lane] = min(onward[first, lane], total)
    for lane in range(lanes):
        cost[lane] = MISSED * count
    for first in range(count):
        _lower(cost, legs[count, first], onward[first], lanes)


@inlined
def _lower(least: np.ndarray, left: np.ndarray, right: np.ndarray, lanes: int) -> None:
    """Lower `least` to `left + right`, in each lane where that is less."""
    for lane in range(lanes):
        least[lane] = min(least[lane], np.int16(left[lane] + right[lane]))
