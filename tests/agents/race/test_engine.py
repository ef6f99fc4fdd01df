"""The parts of the race's search, each against a plain version of the same thing."""

import numpy as np
import pytest

from cases import RACE_VARIANTS, some_states
from ludi_agents.race.engine.distances import map_origins
from ludi_envs import make_game
from ludi_envs.race.rules import landings
from ludi_envs.race.state import TILES


def cells_of(bits):
    return [cell for cell in range(64) if bits >> cell & 1]


@pytest.mark.parametrize("variant", RACE_VARIANTS)
def test_origins_are_the_landings_read_backwards(variant):
    game = make_game("PictoRace", variant=variant)
    for state in some_states(game, np.random.default_rng(0), 5):
        rules, tiles = game.rules, cells_of(state[TILES])
        forwards = {(a, b) for a in tiles for b in cells_of(landings(rules, state, a, 0))}
        map_origins(rules, state, origins := np.zeros(64, np.int64))
        assert forwards == {(a, b) for b in tiles for a in cells_of(origins[b])}
