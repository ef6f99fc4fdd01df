"""What the learned value sees of a position.

Each seat is described by a few rows of the network's first layer: one from each table of the
seat below, and one from each table of a stage, for every stage that it still needs. A seat's
rival is the other seat that would finish first if all kept to their routes.
"""

import math

import numpy as np

from ludi_agents.race.engine.distances import GAP, RINGS, best_route
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.bits import count_bits, each_bit, has_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import place_after
from ludi_envs.jit.structs import Struct, struct_type
from ludi_envs.race.constants import MAX_PLAYERS, MAX_STAGES
from ludi_envs.race.rules import RaceRules, landings, rival_pawns, stages_left, turns_left
from ludi_envs.race.state import NEUTRAL, PAWNS, TOKENS, UNLIMITED

ROWS = 1  # row 0 pads a description, and stays zero


def _table(**axes: int) -> np.ndarray:
    """New rows, indexed by these axes. A count is cut off at the end of its axis."""
    global ROWS
    first, ROWS = ROWS, ROWS + math.prod(axes.values())
    return np.arange(first, ROWS, dtype=np.uint16).reshape(*axes.values())


_RULES = _table(variant=4, share_tiles=2, fixed_stages=2)
_ORDER = _table(rivals=MAX_PLAYERS, plies_to_wait=MAX_PLAYERS)
_ROUTE = _table(moves=20, gaps=3)
_LEFT = _table(stages=MAX_STAGES + 1, gaps=3, has_tokens=2)
_TOKENS = _table(own=6, most_of_a_rival=6)
_LEAD = _table(turns=12, in_tokens=3, has_gap=2, rival_has_gap=2)
_CLOCK = _table(spare_turns=8)
_TIEBREAK = _table(applies=2, lead_in_stages=5, turns_left=8)
_MOVES = _table(legal=6, on_route=3, of_those_contested=2, to_move=2)
_FOOTING = _table(loose=2, neutral=2, rival_has_tokens=2)
SEAT_TABLES = 10

_RACE = _table(place=4, moves=8, rivals_moves=7, to_move=2)
_ENTRIES = _table(place=4, entries=5, sides=4, rivals_lead=3)
_FIRMNESS = _table(place=4, holes=3, firm_entries=3, has_tokens=2, rival_has_tokens=2)
_SURROUNDINGS = _table(place=4, within_two=7, within_four=7, rival_needs_it=2)
STAGE_TABLES = 4

_ONLY, _NEXT, _BETWEEN, _LAST = range(4)  # a stage's place in the route
_GAP_MOVES = 4  # what a gap counts for in deciding who is ahead
# By a number of turns, and by a number of cells: the band that it falls in.
_BAND = np.searchsorted([1, 2, 3, 5, 8, 13, 24], np.arange(65), "right").astype(np.uint8)
_CELLS_BAND = np.searchsorted([2, 4, 7, 12, 20, 32], np.arange(65), "right").astype(np.uint8)

SEAT = struct_type(
    rows=(np.uint16, SEAT_TABLES + STAGE_TABLES * MAX_STAGES),
    count=np.int64,
    moves=np.int64,
    gaps=np.int64,
    next_stage=np.int64,
    wait=np.int64,
    finish=np.int64,  # in plies
    landings=np.int64,
    rival=np.int64,
    rivals_tokens=np.int64,  # the most that another seat has
)


@compiled
def describe(rules: RaceRules, state: State, board: Struct, seats: np.ndarray) -> None:
    """Write each seat's rows. Every pawn must be placed."""
    for seat in range(rules.players):
        own, pawn = seats[seat], state[PAWNS + seat]
        cost, own.next_stage = best_route(board, pawn, stages_left(rules, state, seat))
        own.gaps, own.moves = cost // GAP, cost % GAP
        own.wait = place_after(state[TO_MOVE], seat, rules.players)
        own.finish = (own.moves + _GAP_MOVES * own.gaps) * rules.players + own.wait
        own.landings = landings(rules, state, pawn, rival_pawns(rules, state, seat))
    for seat in range(rules.players):
        rival = 1 if seat == 0 else 0
        tokens, reach, fewest_left = 0, 0, MAX_STAGES
        for other in range(rules.players):
            if other != seat:
                if seats[other].finish < seats[rival].finish:
                    rival = other
                tokens = max(tokens, _tokens(state, other))
                reach |= seats[other].landings
                fewest_left = min(fewest_left, count_bits(stages_left(rules, state, other)))
        seats[seat].rival, seats[seat].rivals_tokens = rival, tokens
        _describe_seat(rules, state, board, seats, seat, reach)
        _describe_clock(rules, state, seat, seats[seat], fewest_left)
        _describe_stages(rules, state, board, seat, seats[seat])


@inlined
def _describe_seat(
    rules: RaceRules, state: State, board: Struct, seats: np.ndarray, seat: int, rivals_reach: int
) -> None:
    own = seats[seat]
    rival, rivals_tokens = seats[own.rival], own.rivals_tokens
    pawn = state[PAWNS + seat]
    tokens = _tokens(state, seat)
    gaps = min(own.gaps, 2)
    variant = 0 if rules.size == 8 else rules.attributes + rules.matches_needed - 2  # 0 to 3
    own.count = 0
    _add(own, _RULES[variant, int(rules.share_tiles), int(rules.fixed_stages)])
    _add(own, _ORDER[rules.players - 1, own.wait])
    _add(own, _ROUTE[min(own.moves, 19), gaps])
    _add(own, _LEFT[count_bits(stages_left(rules, state, seat)), gaps, min(tokens, 1)])
    if state[TOKENS + seat] == UNLIMITED:
        _add(own, _TOKENS[5, 5])
    else:  # of many tokens, the difference matters most
        common = max(min(tokens, rivals_tokens) - 3, 0)
        _add(own, _TOKENS[min(tokens - common, 4), min(rivals_tokens - common, 4)])
    lead = _centred(rival.moves + _GAP_MOVES * (rival.gaps - own.gaps) - own.moves, 5)
    if own.wait < rival.wait:
        lead += 1
    _add(own, _LEAD[lead, _centred(tokens - rivals_tokens, 1), min(gaps, 1), min(rival.gaps, 1)])
    stage = board.stages[own.next_stage]
    onward = own.landings & stage.within[min(max(stage.moves[pawn], 1), RINGS) - 1]
    legal = min(count_bits(own.landings), 5)
    contested = int(onward & rivals_reach != 0)
    _add(own, _MOVES[legal, min(count_bits(onward), 2), contested, int(own.wait == 0)])
    loose, neutral = has_bit(board.loose, pawn), has_bit(state[NEUTRAL], pawn)
    _add(own, _FOOTING[loose, neutral, min(rivals_tokens, 1)])


@inlined
def _describe_clock(
    rules: RaceRules, state: State, seat: int, own: Struct, rivals_fewest_left: int
) -> None:
    turns = (turns_left(rules, state) - own.wait + rules.players - 1) // rules.players
    _add(own, _CLOCK[_BAND[min(max(turns + 1 - own.moves - 2 * own.gaps, 0), 64)]])
    lead = _centred(rivals_fewest_left - count_bits(stages_left(rules, state, seat)), 2)
    if rules.tiebreak:
        _add(own, _TIEBREAK[1, lead, _BAND[min(turns, 64)]])
    else:
        _add(own, _TIEBREAK[0, 0, 0])


@inlined
def _describe_stages(rules: RaceRules, state: State, board: Struct, seat: int, own: Struct) -> None:
    left = stages_left(rules, state, seat)
    last = board.tours[left, own.next_stage].last
    has_tokens = int(state[TOKENS + seat] != 0)
    for index in each_bit(left):
        stage, place = board.stages[index], _place(index, own.next_stage, last)
        moves, theirs = int(stage.moves[state[PAWNS + seat]]), GAP
        for other in range(rules.players):
            if other != seat:
                theirs = min(theirs, int(stage.moves[state[PAWNS + other]]))
        distance = 7 if moves == GAP else min(moves, 6)
        their_distance = 6 if theirs == GAP else min(theirs, 5)
        _add(own, _RACE[place, distance, their_distance, int(own.wait == 0)])
        arrival = own.moves if index == last else moves
        if own.wait == 0:
            arrival -= 1
        entries = min(count_bits(stage.within[1]) - 1, 4)
        lead = _centred(arrival - theirs, 1)
        _add(own, _ENTRIES[place, entries, min(int(stage.sides), 3), lead])
        holes, firm = min(int(stage.holes), 2), min(int(stage.firm_entries), 2)
        _add(own, _FIRMNESS[place, holes, firm, has_tokens, min(own.rivals_tokens, 1)])
        near, wide = count_bits(stage.within[2]), count_bits(stage.within[4])
        shared = has_bit(stages_left(rules, state, own.rival), index)
        _add(own, _SURROUNDINGS[place, _CELLS_BAND[near], _CELLS_BAND[wide], shared])


@inlined
def _place(stage: int, first: int, last: int) -> int:
    if stage == first:
        return _ONLY if stage == last else _NEXT
    return _LAST if stage == last else _BETWEEN


@inlined
def _add(own: Struct, row: int) -> None:
    own.rows[own.count] = row
    own.count += 1


@inlined
def _tokens(state: State, seat: int) -> int:
    return 1 << 30 if state[TOKENS + seat] == UNLIMITED else state[TOKENS + seat]


@inlined
def _centred(difference: int, most: int) -> int:
    """A difference cut off at `most` either way, as an index."""
    return min(max(difference, -most), most) + most
