"""The race as planes and as a graph, with the same channels, for networks that read a board."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ludi_envs.constants import TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit.bit_arrays import LANES, write_bits
from ludi_envs.jit.bits import each_bit, has_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.prefetch import prefetch_row
from ludi_envs.jit.states import place_after, seat_after
from ludi_envs.jit.vectors import as_float32, load, store
from ludi_envs.observation import Field, Form, Layout
from ludi_envs.race.board import tiles_with
from ludi_envs.race.constants import COLOURS, MAX_CELLS, MAX_PLAYERS, SHAPES, VEHICLES
from ludi_envs.race.move_graph import map_landings
from ludi_envs.race.rules import (
    RaceRules,
    departures,
    is_placing,
    landings,
    rival_pawns,
    stage_cells,
    stages_left,
    starting_cells,
    turns_left,
)
from ludi_envs.race.state import NEUTRAL, PAWNS, STAGES, TILES, TOKENS, UNLIMITED, UNPLACED

_HALF_TOKENS, _HALF_TURNS = 2, 16  # the counts that are scaled to a half


def _channel(name: str, meaning: str, count: int = 1) -> Field:
    return Field(name, (count,) if count > 1 else (), 0, 1, meaning)


CHANNELS = Layout(
    _channel("tile", "1 on a tile, 0 in a hole"),
    _channel("neutral", "1 on a neutral tile"),
    _channel("figure", "the tile's shape or animal, one-hot", len(SHAPES)),
    _channel("colour", "the tile's colour, one-hot", len(COLOURS)),
    _channel("vehicle", "a Jungle tile's vehicle, one-hot", len(VEHICLES)),
    _channel("stage", "1 on every stage"),
    _channel("own_pawn", "1 under the observer's pawn"),
    _channel("own_stage", "1 on each stage that the observer still needs"),
    _channel("own_landing", "1 where the observer's pawn can land, or be placed"),
    _channel("to_own_stage", "1 on the tiles from which one move would land on such a stage"),
    _channel("rival_pawn", "above ½ under a rival's pawn"),
    _channel("rival_stage", "above ½ on each stage that a rival still needs"),
    _channel("rival_landing", "1 where a rival's pawn can land"),
    _channel("to_rival_stage", "as `to_own_stage`, for each rival and the stages that it needs"),
    # The channels from here on are the same on every cell.
    _channel("own_tokens", f"the observer's t slides, as t/(t + {_HALF_TOKENS}); 1 if unlimited"),
    _channel("rival_tokens", "the same for each rival in playing order, or 0", MAX_PLAYERS - 1),
    _channel("turns_left", f"the t turns left for each seat, as t/(t + {_HALF_TURNS})"),
    _channel("placing", "1 until every pawn is placed"),
    _channel("to_move", f"the seat to move, counted from the observer's, over {MAX_PLAYERS - 1}"),
    _channel("rivals", f"the number of rivals, over {MAX_PLAYERS - 1}"),
    _channel("share_tiles", "1 if a pawn may land on another's tile"),
    _channel("two_must_match", "1 if tiles match on two attributes"),
)
_AT = CHANNELS.starts()
_N_CHANNELS = CHANNELS.size
_ALL_CELLS = -1
_LAST_LANES = 4  # enough for the channels beyond the first vector


def make_form(game: Game, name: str) -> Form:
    size, cells = game.rules.size, game.rules.size**2
    kernel: Any
    shapes: dict[str, tuple[tuple[int, ...], Any]]
    if name == "planes":
        kernel, shapes = _write_planes, {"": ((_N_CHANNELS, size, size), np.float32)}
    else:
        kernel = _write_graphs
        shapes = {"nodes": ((cells, _N_CHANNELS), np.float32), "edges": ((cells, cells), np.int8)}
    return Form(game, name, CHANNELS, shapes, functools.partial(_write, kernel, game.rules))


class _Scratch(NamedTuple):
    values: np.ndarray  # by channel, its value where it is not 0
    sets: np.ndarray  # by channel, the cells where that is
    halves: np.ndarray  # the low and the high 32 bits of those sets, which fit a vector's lanes
    graph: np.ndarray  # by cell, where the observer's pawn could land from it


def _write(kernel: Any, rules: RaceRules, states: State, seats: np.ndarray, *arrays: Any) -> None:
    sets, graph = np.empty((2, MAX_CELLS), np.int64)
    halves = np.full((2, LANES), _ALL_CELLS, np.int32)
    work = _Scratch(np.ones(_N_CHANNELS, np.float32), sets, halves, graph)
    kernel(rules, states, seats, work, *arrays)


@compiled
def _write_planes(
    rules: RaceRules, states: State, seats: np.ndarray, work: _Scratch, planes: np.ndarray
) -> None:
    cells = rules.size * rules.size
    for row in range(len(states)):
        state, plane = states[row], planes[row]
        _find_sets(rules, state, seats[row], work.sets)
        _find_values(rules, state, seats[row], work.values)
        for channel in range(_AT.own_tokens):
            write_bits(plane, channel * cells, cells, work.sets[channel], 1)
        for channel in range(_AT.own_tokens, _N_CHANNELS):
            write_bits(plane, channel * cells, cells, _ALL_CELLS, work.values[channel])
        _tell_rivals_apart(rules, state, seats[row], plane, cells, 1)


@compiled
def _write_graphs(
    rules: RaceRules,
    states: State,
    seats: np.ndarray,
    work: _Scratch,
    nodes: np.ndarray,
    edges: np.ndarray,
) -> None:
    cells = rules.size * rules.size
    for row in range(len(states)):
        state, node, edge = states[row], nodes[row], edges[row]
        _find_sets(rules, state, seats[row], work.sets)
        _find_values(rules, state, seats[row], work.values)
        map_landings(rules, state, rival_pawns(rules, state, seats[row]), work.graph)
        for channel in range(_AT.own_tokens):
            work.halves[0, channel] = work.sets[channel]
            work.halves[1, channel] = work.sets[channel] >> 32
        values = load(work.values, 0, LANES)
        last_values = load(work.values, _N_CHANNELS - _LAST_LANES, _LAST_LANES)
        for first in range(0, cells, 32):
            marks = load(work.halves, first, LANES)  # by channel; the lowest bit is this cell's
            for cell in range(first, min(first + 32, cells)):
                store(node, cell * _N_CHANNELS, as_float32(marks & 1) * values)
                store(node, (cell + 1) * _N_CHANNELS - _LAST_LANES, last_values)
                marks = marks >> 1
                write_bits(edge, cell * cells, cells, work.graph[cell], 1)
                prefetch_row(node, cells + cell)  # the next game's
                prefetch_row(edge, cells + cell)
        _tell_rivals_apart(rules, state, seats[row], node, 1, _N_CHANNELS)


@inlined
def _find_sets(rules: RaceRules, state: State, seat: int, sets: np.ndarray) -> None:
    """For each channel that differs from cell to cell, the cells where it is not 0."""
    sets[_AT.tile], sets[_AT.neutral] = state[TILES], state[NEUTRAL]
    for value in range(_AT.colour - _AT.figure):
        sets[_AT.figure + value] = tiles_with(state, 0, value)
    for value in range(_AT.vehicle - _AT.colour):
        sets[_AT.colour + value] = tiles_with(state, 1, value)
    for value in range(_AT.stage - _AT.vehicle):
        sets[_AT.vehicle + value] = tiles_with(state, 2, value)
    sets[_AT.stage] = stage_cells(rules, state)
    for channel in range(_AT.own_pawn, _AT.own_tokens):
        sets[channel] = 0
    for other in range(rules.players):
        side = 0 if other == seat else _AT.rival_pawn - _AT.own_pawn
        pawn = state[PAWNS + other]
        pawns = rival_pawns(rules, state, other)
        if pawn != UNPLACED:
            sets[side + _AT.own_pawn] |= 1 << pawn
            sets[side + _AT.own_landing] |= landings(rules, state, pawn, pawns)
        elif other == seat:
            sets[_AT.own_landing] = starting_cells(rules, state, pawns)
        for stage in each_bit(stages_left(rules, state, other)):
            cell = state[STAGES + stage]
            sets[side + _AT.own_stage] |= 1 << cell
            sets[side + _AT.to_own_stage] |= departures(rules, state, cell, pawns)


@inlined
def _find_values(rules: RaceRules, state: State, seat: int, values: np.ndarray) -> None:
    """The channels that are the same on every cell."""
    for place in range(MAX_PLAYERS):
        tokens = 0
        if place < rules.players:
            tokens = state[TOKENS + seat_after(seat, place, rules.players)]
        scaled = 1 if tokens == UNLIMITED else tokens / (tokens + _HALF_TOKENS)
        values[_AT.own_tokens + place] = scaled
    turns = turns_left(rules, state)
    values[_AT.turns_left] = turns / (turns + _HALF_TURNS * rules.players)
    values[_AT.placing] = is_placing(state)
    values[_AT.to_move] = place_after(seat, state[TO_MOVE], rules.players) / (MAX_PLAYERS - 1)
    values[_AT.rivals] = (rules.players - 1) / (MAX_PLAYERS - 1)
    values[_AT.share_tiles] = rules.share_tiles
    values[_AT.two_must_match] = rules.matches_needed == 2


@inlined
def _tell_rivals_apart(
    rules: RaceRules, state: State, seat: int, array: np.ndarray, by_channel: int, by_cell: int
) -> None:
    """Lower the rivals' pawns and stages by the weight of each rival that they are not for.

    The weights sum to a half. Each is twice the next, so a value says which rivals are meant.
    """
    if rules.players <= 2:
        return
    for place in range(1, rules.players):
        weight = (1 << (rules.players - 1 - place)) / ((1 << rules.players) - 2)
        rival = seat_after(seat, place, rules.players)
        others = rival_pawns(rules, state, seat)
        if state[PAWNS + rival] != UNPLACED:
            others &= ~(1 << state[PAWNS + rival])
        for cell in each_bit(others):
            array.flat[_AT.rival_pawn * by_channel + cell * by_cell] -= weight
        for stage in range(rules.stages):
            index = _AT.rival_stage * by_channel + state[STAGES + stage] * by_cell
            if array.flat[index] and not has_bit(stages_left(rules, state, rival), stage):
                array.flat[index] -= weight
