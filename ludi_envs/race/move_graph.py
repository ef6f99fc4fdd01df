"""The rules' `matching` and `landings` for every cell at once, in loops that run on vectors."""

import numpy as np

from ludi_envs.constants import State
from ludi_envs.jit.bits import all_if, each_bit, has_bit
from ludi_envs.jit.compilation import inlined
from ludi_envs.race.board import alike, in_sight
from ludi_envs.race.rules import RaceRules, alike_enough, landings, open_tiles
from ludi_envs.race.state import NEUTRAL, TILES


@inlined
def map_partners(rules: RaceRules, state: State, partners: np.ndarray) -> None:
    """By cell: the tiles that a move may join it with, were they in sight."""
    neutral = state[NEUTRAL]
    has_third = all_if(rules.attributes == 3)
    for cell in range(rules.size * rules.size):
        third = alike(state, cell, 2) & has_third  # a branch would keep the loop off vectors
        matches = alike_enough(rules, alike(state, cell, 0), alike(state, cell, 1), third)
        partners[cell] = matches | neutral | all_if(has_bit(neutral, cell))


@inlined
def map_landings(rules: RaceRules, state: State, pawns: int, graph: np.ndarray) -> None:
    """By cell: where a pawn may land from it, when the others stand on `pawns`. A hole has none."""
    tiles, free = state[TILES], open_tiles(rules, state, pawns)
    map_partners(rules, state, graph)
    for cell in range(rules.size * rules.size):
        seen = in_sight(rules.size, cell, ~tiles | pawns)
        graph[cell] &= seen & free & all_if(has_bit(tiles, cell))
    for cell in each_bit(state[NEUTRAL]):
        graph[cell] = landings(rules, state, cell, pawns)
