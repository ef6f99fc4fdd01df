"""Dealing a Picto Race board: uniform among all allowed deals, by rejection."""

from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.bits import count_bits, has_bit, lowest_bit, nth_bit, without_lowest
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.race.board import clear, neighbours, put_tile
from ludi_envs.race.constants import GRIDS
from ludi_envs.race.rules import RaceRules, starting_cells
from ludi_envs.race.state import NEUTRAL, PAWNS, STAGES, TILES, TOKENS, UNPLACED
from ludi_envs.randomness import below, derive


@compiled
def start(rules: RaceRules, state: State, key: int) -> None:
    clear(rules.size, state)
    attempt = 1
    while not _try_outline(rules, state, derive(key, attempt)):
        attempt += 1
    _lay_tiles(rules, state, derive(key, 0))
    for seat in range(rules.players):
        state[PAWNS + seat] = UNPLACED
        state[TOKENS + seat] = rules.slides
    state[TO_MOVE] = rules.players - 1


@inlined
def _try_outline(rules: RaceRules, state: State, key: int) -> bool:
    """Choose the holes, the neutral cells and the stages, and say whether they are allowed."""
    size = rules.size
    tiles = pictured = GRIDS[size]
    for draw in range(size * size - rules.pictured_tiles):
        pictured ^= 1 << _random_cell(size, pictured, derive(key, draw))
        if draw < size * size - len(rules.bag):
            tiles = pictured
    if not (_is_connected(size, pictured) and _is_connected(size, tiles)):
        return False
    state[TILES], state[NEUTRAL] = tiles, tiles & ~pictured
    for stage in range(rules.stages):
        state[STAGES + stage] = _random_cell(size, pictured, derive(key, size * size + stage))
        pictured ^= 1 << state[STAGES + stage]
    return count_bits(starting_cells(rules, state, 0)) >= rules.players


@inlined
def _lay_tiles(rules: RaceRules, state: State, key: int) -> None:
    pictured, neutral = state[TILES] & ~state[NEUTRAL], state[NEUTRAL]
    for index in range(rules.pictured_tiles):
        cell = nth_bit(pictured, below(derive(key, index), rules.pictured_tiles - index))
        put_tile(state, cell, rules.bag[index])
        pictured ^= 1 << cell
    for index in range(rules.pictured_tiles, len(rules.bag)):
        put_tile(state, lowest_bit(neutral), rules.bag[index])
        neutral = without_lowest(neutral)


@compiled
def _random_cell(size: int, cells: int, key: int) -> int:
    while not has_bit(cells, below(key, size * size)):
        key = derive(key, 0)
    return below(key, size * size)


@compiled
def _is_connected(size: int, cells: int) -> bool:
    reached, grown = 0, 1 << lowest_bit(cells)
    while grown != reached:
        reached, grown = grown, (grown | neighbours(size, grown)) & cells
    return reached == cells
