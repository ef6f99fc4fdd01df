"""How far a game of Bistrio has got, and who leads it."""

import numpy as np

from ludi_envs.bistrio.state import ROUND, TOTALS
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.game import Game

GAMES_TO_COMPARE = 1000


def turns_played(game: Game, states: State) -> np.ndarray:
    return states[:, ROUND] * game.players + states[:, TO_MOVE]


def turn_range(game: Game) -> tuple[int, int]:
    """The fewest and the most turns that a game can take."""
    most = game.rules.rounds * game.players
    return 1 if game.rules.target else most, most


def progress(game: Game, state: State) -> list[int]:
    """How far each seat has come. The highest total leads."""
    return state[TOTALS : TOTALS + game.players].tolist()
