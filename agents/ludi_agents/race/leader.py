"""How far a race has got, and who leads it."""

import numpy as np

from ludi_agents.race.routes import new_workspace, route_cost
from ludi_envs.constants import State
from ludi_envs.game import Game
from ludi_envs.race.state import TURN, VISITED

GAMES_TO_COMPARE = 100


def turns_played(game: Game, states: State) -> np.ndarray:
    return states[:, TURN]


def turn_range(game: Game) -> tuple[int, int]:
    """The fewest and the most turns that a game can take."""
    return 1, game.rules.max_turns * game.players


def progress(game: Game, state: State) -> list[tuple[int, int]]:
    """How far each seat has come. More stages lead, and then the shorter route to the rest."""
    workspace = new_workspace()
    return [
        (int(state[VISITED + seat]).bit_count(), -route_cost(game.rules, state, seat, workspace))
        for seat in range(game.players)
    ]
