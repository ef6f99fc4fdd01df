"""What the solvers of both games share."""

from typing import NamedTuple, Protocol

import numpy as np

from ludi_envs.constants import State
from ludi_envs.errors import LudiError


class OutOfReachError(LudiError):
    """No exact answer can be had within the solver's limits."""


class Move(NamedTuple):
    action: int
    value: float
    words: str


class Verdicts(NamedTuple):
    """For each decision, a best action and what the chosen one loses: NaN if it was not judged."""

    best_actions: np.ndarray
    losses: np.ndarray


class Judge(Protocol):
    """Compares a game's decisions with perfect play."""

    unit: str  # of a loss
    unit_worth: float  # that unit in a result: a lone player's return, or a share of the win
    max_games: int

    def judge(self, games: np.ndarray, states: State, actions: np.ndarray) -> Verdicts:
        """Decisions come game by game, in the order of play. A game is judged whole or not."""

    def optimum(self, deal: int, seat: int) -> float:
        """The result that perfect play expects from a deal."""

    def kind(self, state: State, action: int, best_action: int) -> str:
        """The kind of a mistake, in words."""
