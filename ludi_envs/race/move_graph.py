"""The rules' `matching` and `landings` for every cell at once, in loops that run on vectors."""

import numpy as np

from ludi_envs.constants import State
from ludi_envs.jit.bits import has_bit, lowest_bit
from ludi_envs.jit.compilation import inlined
from ludi_envs.race.board import alike, in_sight
from ludi_envs.race.constants import NEUTRAL, TILES
from ludi_envs.race.rules import RaceRules, alike_enough, landings, open_tiles


@inlined
def map_partners(rules: RaceRules, state: State, partners: np.ndarray) -> None:
    """By cell: the tiles that a move may join it with, were they in sight."""
    neutral, has_third = state[NEUTRAL], -int(rules.attributes == 3)
    for cell in range(rules.size * rules.size):
        third = alike(state, cell, 2) & has_third  # a branch would keep the loop off vectors
        matches = alike_enough(rules, alike(state, cell, 0), alike(state, cell, 1), third)
        partners[cell] = matches | neutral | -has_bit(neutral, cell)


@inlined
def map_landings(rules: RaceRules, state: State, pawns: int, graph: np.ndarray) -> None:
    """By cell: where a pawn may land from it, when the others stand on `pawns`. A hole has none."""
    tiles, neutral, free = state[TILES], state[NEUTRAL], open_tiles(rules, state, pawns)
    map_partners(rules, state, graph)
    for cell in range(rules.size * rules.size):
        graph[cell] &= in_sight(rules.size, cell, ~tiles | pawns) & free & -has_bit(tiles, cell)
    while neutral:
        graph[lowest_bit(neutral)] = landings(rules, state, lowest_bit(neutral), pawns)
        neutral &= neutral - 1
