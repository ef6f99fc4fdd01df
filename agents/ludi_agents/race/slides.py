"""Finding the slides that shorten a route, without measuring the route after each.

Lifting a tile only takes moves away. Laying it in the hole adds some: onto it, off it, and over
it. A leg that gets shorter must reach an end of a new move and leave from one, so the distances
on the board as it lies bound it from below. Few slides pass that bound, and those are measured.
"""

import numpy as np

from ludi_agents.race.routes import FAR, MAX_LEGAL, WORKSPACE, cost_after, solve_tours, tours_type
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.bits import bit_if, each_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.structs import Struct, struct_type
from ludi_envs.race.board import in_sight, step
from ludi_envs.race.constants import MAX_CELLS, MAX_STAGES, RAYS
from ludi_envs.race.move_graph import map_partners
from ludi_envs.race.rules import RaceRules, rival_pawns, slidable, slide_action
from ludi_envs.race.state import PAWNS, TILES

_LANES = 32  # slides bounded at a time

SLIDES = struct_type(
    routes=WORKSPACE,
    count=np.int64,
    actions=(np.int64, MAX_LEGAL),  # the legal slides, as `list_actions` orders them
    costs=(np.int64, MAX_LEGAL),
    partners=(np.int64, MAX_CELLS),  # by cell: the tiles that a move may join it with
    lifted=(np.int64, MAX_LEGAL),  # by slide: its tile's cell, as a set
    ends=(np.int64, MAX_LEGAL),  # the other cells at which its new moves begin or end
    crossing=(np.int16, MAX_LEGAL),  # the fewest new moves from one end to another
    reach=(np.int64, MAX_CELLS),  # by n: the cells within n moves from one origin
    inward=(np.int16, _LANES),  # by slide: moves from that origin to the nearest end
    outward=(np.int16, MAX_STAGES, _LANES),  # from the nearest end to each target
    bounds=tours_type(_LANES),
)


@compiled
def cheapest_slide(rules: RaceRules, state: State, limit: int, work: Struct) -> int:
    """The mover's least cost after a slide, or `FAR` if that is above `limit`.

    `route_cost` must have surveyed the state in `work.routes`. This lists the slides, and writes
    the true cost of those that have the least. Any other's is only higher than that.
    """
    seat, least = state[TO_MOVE], FAR
    _list_slides(rules, state, work)
    for first in range(0, work.count, _LANES):
        _bound_costs(work, work.routes.now, 1 << state[PAWNS + seat], first)
        for slide in range(first, min(first + _LANES, work.count)):
            work.costs[slide] = FAR
            if work.bounds.cost[slide - first] <= limit:
                cost = cost_after(rules, state, seat, work.actions[slide], work.routes)
                if cost <= limit:
                    work.costs[slide] = least = limit = cost
    return least


@inlined
def _list_slides(rules: RaceRules, state: State, work: Struct) -> None:
    size = rules.size
    map_partners(rules, state, work.partners)
    obstacles = ~state[TILES] | rival_pawns(rules, state, state[TO_MOVE])
    count = 0
    for direction in range(4):
        for cell in each_bit(slidable(rules, state, direction)):
            hole, lifted = cell + step(size, direction), 1 << cell
            seen = in_sight(size, hole, obstacles | lifted) & state[TILES] & ~lifted
            left = seen & RAYS[size, hole, (direction + 3) % 4]
            right = seen & RAYS[size, hole, (direction + 1) % 4]
            over = 0  # the ends of the moves that the laid tile lets pass
            for end in each_bit(left):
                across = work.partners[end] & right
                over |= across | bit_if(across != 0, end)
            work.actions[count] = slide_action(rules, cell, direction)
            work.lifted[count] = lifted
            work.ends[count] = over | (seen & work.partners[cell])
            work.crossing[count] = 1 if over else 2
            count += 1
    work.count = count


@inlined
def _bound_costs(work: Struct, survey: Struct, pawn: int, first: int) -> None:
    """Bound the costs of the slides from number `first` on. Lanes past the last hold nonsense."""
    count, legs = survey.count, survey.tours.legs
    ends, lifted, crossing = work.ends[first:], work.lifted[first:], work.crossing[first:]
    inward, outward = work.inward, work.outward
    for target in range(count):
        _measure(survey.within[target], survey.depths[target], ends, outward[target])
        _carry(survey.origins[target], lifted, crossing, outward[target])
    for origin in range(count + 1):
        cell = survey.origins[origin] if origin < count else pawn
        longest = 0
        for target in range(count):
            longest = max(longest, legs[origin, target, 0])
        depths = _search_forward(survey.graph, cell, longest - 1, work.reach)
        _measure(work.reach[:], depths, ends, inward[:])
        _carry(cell, lifted, crossing, inward[:])
        for target in range(count):
            leg = legs[origin, target, 0]
            for lane in range(_LANES):
                by_new_moves = np.int16(inward[lane] + crossing[lane] + outward[target, lane])
                work.bounds.legs[origin, target, lane] = min(leg, by_new_moves)
    solve_tours(work.bounds, count)


@inlined
def _search_forward(graph: np.ndarray, frontier: int, depths: int, reach: np.ndarray) -> int:
    """Write the cells within 0, 1… moves, up to `depths` such sets, and return how many."""
    depth, seen = 0, frontier
    while frontier and depth < depths:
        reach[depth] = seen
        depth += 1
        if depth < depths:
            for cell in each_bit(frontier):
                seen |= graph[cell]
        frontier = seen & ~reach[depth - 1]
    return depth


@inlined
def _measure(within: np.ndarray, depths: int, ends: np.ndarray, moves: np.ndarray) -> None:
    """For each slide, the first of the sets `within` that holds an end.

    An end beyond them all is out of reach, or too far away to shorten any leg.
    """
    for lane in range(_LANES):
        moves[lane] = FAR
    for depth in range(depths):
        cells = within[depth]
        for lane in range(_LANES):
            moves[lane] = min(moves[lane], np.int16(depth if cells & ends[lane] else FAR))


@inlined
def _carry(cell: int, lifted: np.ndarray, crossing: np.ndarray, moves: np.ndarray) -> None:
    """Correct `moves` for a pawn or stage on the slid tile, which is one move from its ends."""
    for lane in range(_LANES):
        moves[lane] = np.int16(1 - crossing[lane]) if lifted[lane] == cell else moves[lane]
