"""What a game's solver offers. A game that has one keeps it as `Solver` in its `solver` module."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import State
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.registry import find_part


class OutOfReachError(LudiError):
    """No exact answer can be had within the solver's limits."""


class Move(NamedTuple):
    action: int
    value: float
    words: str


class Advice(NamedTuple):
    """Moves, best first. Unless `exact`, they may be only some, and their values are estimates."""

    moves: list[Move]
    exact: bool
    proof: str | None = None  # what is proved of the position, such as "wins in 3 turns"


class PerfectPlay(NamedTuple):
    """What a game among perfect players is like. A figure that is out of reach is `None`."""

    shares: list[float]
    draw_rate: float | None = None
    turns: float | None = None


class Answer(NamedTuple):
    """What `ludi solve` prints: `fields`, which include `exact`, with `--json`, or else `lines`."""

    fields: dict[str, Any]
    lines: list[str]


class Verdicts(NamedTuple):
    """For each decision, a best action and what the chosen one loses: NaN if it was not judged."""

    best_actions: np.ndarray
    losses: np.ndarray


class BaseSolver(ABC):
    """A game's solver. It is free to build, and raises `OutOfReachError` where it cannot answer."""

    unit: str  # of a loss
    unit_worth = 1.0  # that unit in a result: a lone player's return, or a share of the win

    def __init__(self, game: Game) -> None:
        self.game = game

    @abstractmethod
    def optimal_agent(self, seed: int | None) -> KeyedAgent: ...

    def check_reach(self) -> None:
        """Refuse what `optimal_agent` would, without solving anything."""
        self.games_to_judge()

    def points_agent(self, seed: int | None) -> KeyedAgent:
        """The agent that plays each turn for the most points."""
        raise LudiError(f"expected_points cannot play {self.game.title}: choose mcts")

    @abstractmethod
    def ranked_moves(self, state: State) -> list[Move]:
        """The legal moves with their exact values, best first, in a few seconds' work."""

    @abstractmethod
    def solve(self, state: State | None) -> Answer:
        """The answer for a position, or for the whole game."""

    @abstractmethod
    def games_to_judge(self) -> int:
        """How many games `judge` can take in a few seconds."""

    @abstractmethod
    def judge(self, games: np.ndarray, states: State, actions: np.ndarray) -> Verdicts:
        """Judge decisions that come in the order of play. A game is judged whole or not at all."""

    @abstractmethod
    def optimum(self, deal: int, seat: int) -> float:
        """The result that perfect play expects from a deal."""

    @abstractmethod
    def mistake_kind(self, state: State, action: int, best_action: int) -> str: ...

    def perfect_play(self) -> PerfectPlay:
        raise OutOfReachError(f"{self.game.title} is not solved as a whole")

    def estimate(self, state: State, action: int | None = None) -> Advice:
        """`expert`'s best moves, and `action`, at about the cost of a move. Higher is better."""
        raise OutOfReachError(f"{self.game.title} has no estimates")

    def judge_by_estimate(self, states: State, actions: np.ndarray) -> Verdicts:
        """As `judge` does, but by `expert`'s values, and for decisions in any order."""
        raise OutOfReachError(f"{self.game.title} has no estimates")


def find_solver(game: Game) -> BaseSolver:
    module = find_part(game, "ludi_agents", "solver")
    if module is None:
        raise OutOfReachError(f"{game.title} has no solver")
    return module.Solver(game)
