"""The agent that runs the search."""

import importlib
from typing import Any

import numpy as np

from ludi_agents.search.tree import new_tree, search
from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import State
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.options import whole_number

MAX_SIMULATIONS = 1_000_000

# The modules that provide the functions of `guide.py`, `new_notes` and `default_simulations`.
_GUIDES = {
    "Bistrio-v0": "ludi_agents.bistrio.evaluator",
    "PictoRace-v0": "ludi_agents.race.evaluator",
}


class TreeSearch(KeyedAgent):
    def __init__(self, game: Game, seed: int | None, simulations: int | None) -> None:
        if game.id not in _GUIDES:
            raise LudiError(f"{game.title} has no mcts agent")
        super().__init__(game, seed)
        if simulations is None:
            simulations = self._guide().default_simulations(game)
        self.simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        # Compile now, so that the first move is not the one to wait for it.
        search(game.rules, self._guide().new_notes(game), new_tree(game, 1), game.start_deal(0), 0)

    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        game = self.game
        tree, notes = new_tree(game, self.simulations), self._guide().new_notes(game)
        rows = zip(np.ascontiguousarray(states), keys.tolist(), strict=True)
        return np.array(
            [search(game.rules, notes, tree, state, key) for state, key in rows], np.int64
        )

    def _guide(self) -> Any:
        return importlib.import_module(_GUIDES[self.game.id])


def make_mcts(game: Game, seed: int | None = None, simulations: int | None = None) -> KeyedAgent:
    """Without `simulations`, the budget is the game's own: a few milliseconds a move."""
    return TreeSearch(game, seed, simulations)
