"""Race positions as plain data, and which arrays are states that compiled code may trust."""

from typing import Any

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, Position, State
from ludi_envs.errors import LudiError, about, shown
from ludi_envs.jit.bits import all_if, count_bits, has_bit, members
from ludi_envs.jit.compilation import inlined
from ludi_envs.options import is_whole, list_of, listed, position_fields, whole_number
from ludi_envs.race import tiles
from ludi_envs.race.board import clear, grid_mark, put_tile
from ludi_envs.race.constants import (
    GRIDS,
    MAX_ATTRIBUTES,
    MAX_PLAYERS,
    MAX_STAGES,
    NEUTRAL_DIGIT,
    VARIANTS,
    Variant,
)
from ludi_envs.race.rules import RaceRules, has_won, is_finished, is_placing, pawn_targets
from ludi_envs.race.state import (
    CODE_BITS,
    LAST_CODE_BIT,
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


def load(rules: RaceRules, variant: Variant, position: Position) -> State:
    players = rules.players
    defaults = {
        "pawns": [None] * players,
        "visited": [[]] * players,
        "tokens": [None if rules.slides == UNLIMITED else rules.slides] * players,
        "to_move": None,
        "turn": 0,
    }
    fields = position_fields(position, ["board", "stages"], defaults)
    state = np.empty(STATE_SIZE, np.int64)
    clear(rules.size, state)
    with about("board"):
        _load_board(variant, fields["board"], state)
    with about("stages"):
        _load_stages(rules, fields["stages"], state)
    with about("pawns"):
        _load_pawns(rules, fields["pawns"], state)
    with about("visited"):
        for seat, stages in enumerate(_by_seat(rules, "visited", fields["visited"])):
            state[VISITED + seat] = _visited(rules, seat, stages)
    with about("tokens"):
        for seat, tokens in enumerate(_by_seat(rules, "tokens", fields["tokens"])):
            state[TOKENS + seat] = _tokens(rules, seat, tokens)
    state[TURN] = whole_number("turn", fields["turn"], 0, players * rules.max_turns)
    unplaced = np.flatnonzero(state[PAWNS : PAWNS + players] == UNPLACED).tolist()
    usual_seat = unplaced[-1] if unplaced else state[TURN] % players
    to_move = fields["to_move"] if "to_move" in position else usual_seat
    state[TO_MOVE] = whole_number("to_move", to_move, 0, players - 1)
    if unplaced:
        with about("pawns"):
            _check_placing(rules, state, unplaced)
    state[OVER] = is_finished(rules, state)
    return state


def dump(rules: RaceRules, variant: Variant, state: State) -> Position:
    values = state.tolist()
    board = board_tiles(variant, state)
    size = rules.size
    seats = range(rules.players)

    def place(cell: int) -> list[int] | None:
        return None if cell == UNPLACED else list(divmod(cell, size))

    return {
        "board": [" ".join(board[row * size : (row + 1) * size]) for row in range(size)],
        "stages": [place(values[STAGES + stage]) for stage in range(rules.stages)],
        "pawns": [place(values[PAWNS + seat]) for seat in seats],
        "visited": [members(values[VISITED + seat]) for seat in seats],
        "tokens": [None if rules.slides == UNLIMITED else values[TOKENS + s] for s in seats],
        "to_move": values[TO_MOVE],
        "turn": values[TURN],
    }


def infer_options(position: Position, variant: str) -> dict[str, Any]:
    """The options that a position implies. Jungle tiles fit two variants, so `variant` decides."""
    seats = listed(position, "pawns") or listed(position, "visited") or listed(position, "tokens")
    options: dict[str, Any] = {"players": len(seats) or 1}
    if stages := listed(position, "stages"):
        options["stages"] = len(stages)
    rows = listed(position, "board")
    digits = {len(tile) for tile in " ".join(map(str, rows)).split() if tile.isdigit()}
    fitting = [
        name
        for name, kind in VARIANTS.items()
        if kind.size == len(rows) and digits == {len(kind.attributes)}
    ]
    if len(fitting) > 1 and variant not in fitting:
        choices = " or ".join(f"--set variant={name}" for name in fitting)
        raise LudiError(f"this board fits more than one variant: add {choices}")
    if len(fitting) == 1 and variant not in fitting:
        options["variant"] = variant = fitting[0]
    tokens, usual = listed(position, "tokens"), VARIANTS[variant].slides
    if tokens and all(count is None for count in tokens):
        options["slides"] = "unlimited"
    elif tokens and all(map(is_whole, tokens)):
        options["slides"] = max(*tokens, usual if isinstance(usual, int) else 0)
    return options


def board_tiles(variant: Variant, state: State) -> list[str]:
    """What each cell holds, as a position writes it."""
    bits = (state[CODE_BITS:PAWNS, np.newaxis] >> np.arange(variant.size**2)) & 1  # by bit and cell
    codes = 2 ** np.arange(len(bits)) @ bits
    tile_of_code = {code: tile for tile, code in tiles.codes(variant).items()}
    return [tile_of_code[code] for code in codes.tolist()]


def _load_board(variant: Variant, board: object, state: State) -> None:
    size, codes = variant.size, tiles.codes(variant)
    for row, line in enumerate(list_of("board", board, size, "rows, one string each")):
        if not isinstance(line, str):
            raise LudiError(f"board row {row} must be one string of tiles, not {shown(line)}")
        if len(line.split()) != size:
            raise LudiError(f"board row {row} has {len(line.split())} cells, not {size}")
        for column, tile in enumerate(line.split()):
            if tile not in codes:
                raise tiles.unknown_tile(variant, tile, f"board row {row}, column {column}")
            put_tile(state, row * size + column, codes[tile])


def _load_stages(rules: RaceRules, stages: object, state: State) -> None:
    places = list_of("stages", stages, rules.stages, "cells, as the stages option says")
    for stage, place in enumerate(places):
        cell = _tile_at(rules, state, f"stage {stage}", place)
        if cell in members(state[NEUTRAL]):
            raise LudiError(f"stage {stage} is on a neutral tile; it needs a pictured one")
        if cell in state[STAGES : STAGES + stage]:
            raise LudiError(f"stage {stage} shares its tile with another stage")
        state[STAGES + stage] = cell


def _load_pawns(rules: RaceRules, pawns: object, state: State) -> None:
    for seat, place in enumerate(_by_seat(rules, "pawns", pawns)):
        cell = UNPLACED if place is None else _tile_at(rules, state, f"pawn {seat}", place)
        if cell != UNPLACED and cell in state[PAWNS : PAWNS + seat] and not rules.share_tiles:
            raise LudiError(f"pawn {seat} shares its tile with another, but share_tiles is false")
        state[PAWNS + seat] = cell


def _by_seat(rules: RaceRules, name: str, values: object) -> list[Any]:
    return list_of(name, values, rules.players, "entries, one for each player")


def _tile_at(rules: RaceRules, state: State, name: str, place: object) -> int:
    row, column = list_of(name, place, 2, "numbers, row and column")
    row = whole_number(f"the row of {name}", row, 0, rules.size - 1)
    column = whole_number(f"the column of {name}", column, 0, rules.size - 1)
    if row * rules.size + column not in members(state[TILES]):
        raise LudiError(f"{name} is on a hole, at row {row}, column {column}; it needs a tile")
    return row * rules.size + column


def _visited(rules: RaceRules, seat: int, stages: object) -> int:
    given = list_of(f"visited[{seat}]", stages, None, "stage numbers")
    numbers = [whole_number(f"a stage in visited[{seat}]", s, 0, rules.stages - 1) for s in given]
    if len(set(numbers)) < len(numbers):
        raise LudiError(f"visited[{seat}] lists a stage twice")
    return sum(1 << stage for stage in numbers)


def _tokens(rules: RaceRules, seat: int, tokens: object) -> int:
    if rules.slides != UNLIMITED:
        return whole_number(f"tokens[{seat}] (slides={rules.slides})", tokens, 0, rules.slides)
    if tokens is not None:
        raise LudiError(
            f"tokens[{seat}] must be null, as slides are unlimited, not {shown(tokens)}"
        )
    return UNLIMITED


def _check_placing(rules: RaceRules, state: State, unplaced: list[int]) -> None:
    if unplaced != list(range(state[TO_MOVE] + 1)):
        raise LudiError(
            f"pawns are placed from the last seat down, so with to_move={state[TO_MOVE]} the "
            f"unplaced pawns must be those of seats 0 to {state[TO_MOVE]}, not {unplaced}"
        )
    if state[TURN] or state[VISITED : VISITED + rules.players].any():
        raise LudiError("while a pawn is unplaced, turn must be 0 and no stage can be visited")
    free_tiles = len(members(pawn_targets(rules, state)))
    if free_tiles < len(unplaced):
        raise LudiError(
            f"{len(unplaced)} pawns are unplaced, but the outer ring has only {free_tiles} "
            "pictured tiles without a stage or a pawn"
        )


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
    wrong = (state[TILES] & ~GRIDS[rules.size]) | (state[NEUTRAL] & ~state[TILES])
    for attribute in range(MAX_ATTRIBUTES):
        wrong |= _cells_with_wrong_digit(rules, state, attribute)
    return wrong == 0


@inlined
def _cells_with_wrong_digit(rules: RaceRules, state: State, attribute: int) -> int:
    """The cells whose digit is not from 1 to the highest, or not 0 if the tiles lack it."""
    highest = (rules.highest_code >> 3 * attribute) & 7
    neutral_digit = NEUTRAL_DIGIT if highest else 0
    pictured = state[TILES] & ~state[NEUTRAL]
    wrong = nonzero = too_high = 0
    for bit in range(3):  # all digits are compared at once, from the lowest bit up
        word = CODE_BITS + 3 * attribute + bit
        cells = state[word]
        if word == LAST_CODE_BIT:
            cells &= ~grid_mark(rules.size)
        neutral_with_bit = state[NEUTRAL] & all_if(has_bit(neutral_digit, bit))
        wrong |= (cells & ~pictured) ^ neutral_with_bit
        too_high = cells & too_high if has_bit(highest, bit) else cells | too_high
        nonzero |= cells
    if highest:
        wrong |= pictured & ~nonzero
    return wrong | (pictured & too_high)


@inlined
def _has_valid_stages(rules: RaceRules, state: State) -> bool:
    free = state[TILES] & ~state[NEUTRAL]
    for stage in range(MAX_STAGES):
        cell = state[STAGES + stage]
        if stage >= rules.stages:
            if cell != 0:
                return False
        elif _holds(free, cell):
            free ^= 1 << cell
        else:
            return False
    return True


@inlined
def _has_valid_pawns(rules: RaceRules, state: State) -> bool:
    unplaced = state[TO_MOVE] + 1 if is_placing(state) else 0
    free = state[TILES]
    for seat in range(rules.players):
        cell = state[PAWNS + seat]
        if seat < unplaced:
            if cell != UNPLACED:
                return False
        elif not _holds(free, cell):
            return False
        elif not rules.share_tiles:
            free ^= 1 << cell
    return unplaced == 0 or count_bits(pawn_targets(rules, state)) >= unplaced


@inlined
def _has_valid_progress(rules: RaceRules, state: State) -> bool:
    fewest_tokens = UNLIMITED if rules.slides == UNLIMITED else 0
    visited = winners = 0
    for seat in range(rules.players):
        if not fewest_tokens <= state[TOKENS + seat] <= rules.slides:
            return False
        visited |= state[VISITED + seat]
        if has_won(rules, state, seat):
            winners += 1
    for seat in range(rules.players, MAX_PLAYERS):
        if state[PAWNS + seat] | state[TOKENS + seat] | state[VISITED + seat]:
            return False
    if is_placing(state) and (visited or state[TURN]):
        return False
    return (
        visited >> rules.stages == 0
        and winners <= 1
        and 0 <= state[TURN] <= rules.players * rules.max_turns
        and state[OVER] == is_finished(rules, state)
    )


@inlined
def _holds(cells: int, cell: int) -> bool:
    return 0 <= cell < 64 and has_bit(cells, cell) == 1
