"""The rules of Picto Race.

0  1  2 ..  N-1      action = cell               place the pawn there, or move it there
N ..                 action = N² + 4·cell + d    slide that tile up, right, down or left
     ..    N²-1      action = 5·N²               pass
"""

from typing import NamedTuple

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit.bit_arrays import write_bits
from ludi_envs.jit.bits import all_if, bit_if, count_bits, each_bit, has_bit, nth_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import seat_after
from ludi_envs.race.board import alike, holes, in_sight, neighbours, opposite, ring, shifted, step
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
from ludi_envs.randomness import below, derive


class RaceRules(NamedTuple):
    players: int
    size: int
    stages: int
    slides: int  # or UNLIMITED
    share_tiles: bool
    max_turns: int
    attributes: int
    matches_needed: int
    bag: np.ndarray  # tile codes, the pictured ones first
    pictured_tiles: int
    highest_code: int = 0  # of a pictured tile
    fixed_stages: bool = False
    tiebreak: bool = False  # by the stages landed on


@inlined
def is_placing(state: State) -> bool:
    return state[PAWNS] == UNPLACED  # seat 0 places last


@inlined
def rival_pawns(rules: RaceRules, state: State, seat: int) -> int:
    cells = 0
    for other in range(rules.players):
        cell = state[PAWNS + other]
        cells |= bit_if((other != seat) & (cell != UNPLACED), cell)
    return cells


@inlined
def stage_cells(rules: RaceRules, state: State) -> int:
    cells = 0
    for stage in range(rules.stages):
        cells |= 1 << state[STAGES + stage]
    return cells


@inlined
def starting_cells(rules: RaceRules, state: State, pawns: int) -> int:
    pictured = state[TILES] & ~state[NEUTRAL]
    return pictured & ring(rules.size) & ~stage_cells(rules, state) & ~pawns


@inlined
def matching(rules: RaceRules, state: State, cell: int) -> int:
    """The tiles that match the pictured tile on `cell`."""
    third = alike(state, cell, 2) if rules.attributes == 3 else 0
    return alike_enough(rules, alike(state, cell, 0), alike(state, cell, 1), third)


@inlined
def alike_enough(rules: RaceRules, first: int, second: int, third: int) -> int:
    """The tiles that match, given those that are alike in each attribute."""
    if rules.matches_needed == 1:
        return first | second | third
    return (first & second) | (first & third) | (second & third)


@inlined
def landings(rules: RaceRules, state: State, cell: int, pawns: int) -> int:
    """Where a pawn on `cell` may land, when the other pawns stand on `pawns`."""
    if has_bit(state[NEUTRAL], cell):
        reached = neighbours(rules.size, 1 << cell)
    else:
        reached = in_sight(rules.size, cell, ~state[TILES] | pawns)
        reached &= matching(rules, state, cell) | state[NEUTRAL]
    return reached & open_tiles(rules, state, pawns)


@inlined
def open_tiles(rules: RaceRules, state: State, pawns: int) -> int:
    return state[TILES] if rules.share_tiles else state[TILES] & ~pawns


@inlined
def departures(rules: RaceRules, state: State, cell: int, pawns: int) -> int:
    """Where a pawn may land on the pictured tile on `cell` from: `landings`, read backwards."""
    if has_bit(pawns, cell) and not rules.share_tiles:
        return 0
    pictured = in_sight(rules.size, cell, ~state[TILES] | pawns) & matching(rules, state, cell)
    return pictured | (neighbours(rules.size, 1 << cell) & state[NEUTRAL])


@compiled
def pawn_targets(rules: RaceRules, state: State) -> int:
    """Where the seat to move may place or move its pawn."""
    seat = state[TO_MOVE]
    pawns = rival_pawns(rules, state, seat)
    if is_placing(state):
        return starting_cells(rules, state, pawns)
    return landings(rules, state, state[PAWNS + seat], pawns)


@inlined
def may_slide(state: State) -> bool:
    return not is_placing(state) and state[TOKENS + state[TO_MOVE]] != 0


@inlined
def movable_tiles(rules: RaceRules, state: State) -> int:
    return state[TILES] & ~stage_cells(rules, state) if rules.fixed_stages else state[TILES]


@inlined
def slidable(rules: RaceRules, state: State, direction: int) -> int:
    """The tiles that may be slid into a hole beside them in this direction."""
    beside_holes = shifted(rules.size, holes(rules.size, state), opposite(direction))
    return movable_tiles(rules, state) & beside_holes


@compiled
def count_slides(rules: RaceRules, state: State) -> int:
    count = 0
    if may_slide(state):
        for direction in range(4):
            count += count_bits(slidable(rules, state, direction))
    return count


@inlined
def slide_action(rules: RaceRules, cell: int, direction: int) -> int:
    return rules.size * rules.size + 4 * cell + direction


@inlined
def slide_of(rules: RaceRules, action: int) -> tuple[int, int]:
    """The cell and the direction of an action that slides."""
    number = action - rules.size * rules.size
    return number >> 2, number & 3  # as divmod by 4


@inlined
def idle_action(rules: RaceRules) -> int:
    """Pass."""
    return 5 * rules.size * rules.size


@inlined
def is_legal(rules: RaceRules, state: State, action: int) -> bool:
    if action < rules.size * rules.size:
        return has_bit(pawn_targets(rules, state), action) == 1
    if action < idle_action(rules):
        cell, direction = slide_of(rules, action)
        return may_slide(state) and has_bit(slidable(rules, state, direction), cell) == 1
    return pawn_targets(rules, state) == 0 and count_slides(rules, state) == 0


@inlined
def write_mask(rules: RaceRules, state: State, mask: np.ndarray) -> None:
    for action in range(len(mask)):
        mask[action] = 0
    targets = anything = pawn_targets(rules, state)
    write_bits(mask, 0, rules.size * rules.size, targets, 1)
    if may_slide(state):
        for direction in range(4):
            tiles = slidable(rules, state, direction)
            anything |= tiles
            for cell in each_bit(tiles):
                mask[slide_action(rules, cell, direction)] = 1
    mask[idle_action(rules)] = anything == 0


@inlined
def random_action(rules: RaceRules, state: State, key: int) -> int:
    targets = pawn_targets(rules, state)
    choice = below(derive(key, 0), count_bits(targets) + count_slides(rules, state))
    if choice < count_bits(targets):
        return nth_bit(targets, choice)
    choice -= count_bits(targets)
    if may_slide(state):
        for direction in range(4):
            tiles = slidable(rules, state, direction)
            if choice < count_bits(tiles):
                return slide_action(rules, nth_bit(tiles, choice), direction)
            choice -= count_bits(tiles)
    return idle_action(rules)


@compiled
def play(rules: RaceRules, state: State, action: int, luck: int) -> int:
    seat = state[TO_MOVE]
    if is_placing(state):
        state[PAWNS + seat] = action
        state[TO_MOVE] = max(seat - 1, 0)
        return 0
    if action < rules.size * rules.size:
        state[PAWNS + seat] = action
        for stage in range(rules.stages):
            state[VISITED + seat] |= bit_if(state[STAGES + stage] == action, stage)
    elif action < idle_action(rules):
        cell, direction = slide_of(rules, action)
        slide(rules, state, cell, direction)
        if state[TOKENS + seat] != UNLIMITED:
            state[TOKENS + seat] -= 1
    state[TURN] += 1
    state[TO_MOVE] = seat_after(seat, 1, rules.players)
    state[OVER] = has_won(rules, state, seat) or turns_left(rules, state) == 0
    return 0


@inlined
def slide(rules: RaceRules, state: State, cell: int, direction: int) -> None:
    """Move a tile into the hole beside it, with the pawns and the stage that it carries."""
    hole = cell + step(rules.size, direction)
    both = 1 << cell | 1 << hole
    for word in range(TILES, PAWNS):  # each set that holds the tile's cell swaps it for the hole
        state[word] ^= both & all_if(has_bit(state[word], cell))
    for seat in range(rules.players):
        state[PAWNS + seat] = hole if state[PAWNS + seat] == cell else state[PAWNS + seat]
    for stage in range(rules.stages):
        state[STAGES + stage] = hole if state[STAGES + stage] == cell else state[STAGES + stage]


@inlined
def turns_left(rules: RaceRules, state: State) -> int:
    return rules.players * rules.max_turns - state[TURN]


@inlined
def stages_left(rules: RaceRules, state: State, seat: int) -> int:
    """The set of stages that a seat has yet to land on."""
    every_stage = (1 << rules.stages) - 1
    return every_stage & ~state[VISITED + seat]


@inlined
def has_won(rules: RaceRules, state: State, seat: int) -> bool:
    return stages_left(rules, state, seat) == 0


@inlined
def has_winner(rules: RaceRules, state: State) -> bool:
    won = False
    for seat in range(rules.players):
        won |= has_won(rules, state, seat)
    return won


@inlined
def is_finished(rules: RaceRules, state: State) -> bool:
    return has_winner(rules, state) or turns_left(rules, state) <= 0


@compiled
def share(rules: RaceRules, state: State, seat: int) -> float:
    if not (rules.tiebreak or has_winner(rules, state)):
        return 1 / rules.players
    landed, winners = count_bits(state[VISITED + seat]), 0
    for other in range(rules.players):
        if count_bits(state[VISITED + other]) > landed:
            return 0.0
        if count_bits(state[VISITED + other]) == landed:
            winners += 1
    return 1 / winners


@inlined
def solo_return(rules: RaceRules, state: State) -> float:
    return 1 - (state[TURN] - 1) / rules.max_turns if has_won(rules, state, 0) else 0.0
