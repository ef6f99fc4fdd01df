"""Whether an array is a state of the race. Compiled code may trust one that is."""

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit.bits import count_bits, has_bit
from ludi_envs.jit.compilation import inlined
from ludi_envs.race.board import grid_mark
from ludi_envs.race.constants import (
    CODE_BITS,
    GRIDS,
    LAST_CODE_BIT,
    MAX_ATTRIBUTES,
    MAX_PLAYERS,
    MAX_STAGES,
    NEUTRAL,
    NEUTRAL_DIGIT,
    PAWNS,
    STAGES,
    TILES,
    TOKENS,
    TURN,
    UNLIMITED,
    UNPLACED,
    VISITED,
)
from ludi_envs.race.rules import RaceRules, has_won, is_finished, is_placing, pawn_targets


@inlined
def is_valid(rules: RaceRules, state: State) -> bool:
    return (
        _has_valid_tiles(rules, state)
        and _has_valid_stages(rules, state)
        and _has_valid_pawns(rules, state)
        and _has_valid_progress(rules, state)
    )


@inlined
def _has_valid_tiles(rules: RaceRules, state: State) -> bool:
    pictured = state[TILES] & ~state[NEUTRAL]
    wrong = state[TILES] & ~GRIDS[rules.size] | state[NEUTRAL] & ~state[TILES]
    for attribute in range(MAX_ATTRIBUTES):
        highest = rules.highest_code >> 3 * attribute & 7  # 0 if the tiles lack the attribute
        neutral_digit = NEUTRAL_DIGIT if highest else 0
        nonzero = too_high = 0
        for bit in range(3):
            word = CODE_BITS + 3 * attribute + bit
            cells = state[word] & ~(grid_mark(rules.size) if word == LAST_CODE_BIT else 0)
            wrong |= cells & ~pictured ^ state[NEUTRAL] & -has_bit(neutral_digit, bit)
            too_high = cells & too_high if has_bit(highest, bit) else cells | too_high
            nonzero |= cells
        wrong |= pictured & (too_high | ~nonzero if highest else too_high)
    return wrong == 0


@inlined
def _has_valid_stages(rules: RaceRules, state: State) -> bool:
    free = state[TILES] & ~state[NEUTRAL]
    for stage in range(MAX_STAGES):
        cell = state[STAGES + stage]
        if stage < rules.stages and _holds(free, cell):
            free ^= 1 << cell
        elif stage < rules.stages or cell != 0:
            return False
    return True


@inlined
def _has_valid_pawns(rules: RaceRules, state: State) -> bool:
    unplaced = state[TO_MOVE] + 1 if is_placing(state) else 0
    free = state[TILES]
    for seat in range(rules.players):
        cell = state[PAWNS + seat]
        if not (cell == UNPLACED if seat < unplaced else _holds(free, cell)):
            return False
        if seat >= unplaced and not rules.share_tiles:
            free ^= 1 << cell
    return unplaced == 0 or count_bits(pawn_targets(rules, state)) >= unplaced


@inlined
def _has_valid_progress(rules: RaceRules, state: State) -> bool:
    fewest_tokens = UNLIMITED if rules.slides == UNLIMITED else 0
    visited = winners = wrong = 0
    for seat in range(rules.players):
        wrong |= not fewest_tokens <= state[TOKENS + seat] <= rules.slides
        visited |= state[VISITED + seat]
        winners += has_won(rules, state, seat)
    for seat in range(rules.players, MAX_PLAYERS):
        wrong |= state[PAWNS + seat] | state[TOKENS + seat] | state[VISITED + seat]
    if is_placing(state):
        wrong |= visited | state[TURN]
    return (
        (wrong | visited >> rules.stages) == 0
        and winners <= 1
        and 0 <= state[TURN] <= rules.players * rules.max_turns
        and state[OVER] == is_finished(rules, state)
    )


@inlined
def _holds(cells: int, cell: int) -> bool:
    return 0 <= cell < 64 and has_bit(cells, cell) == 1
