"""The agent that runs MCTS."""

import numpy as np

from ludi_agents.search.tree import new_tree, search
from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import State
from ludi_envs.game import Game
from ludi_envs.options import whole_number
from ludi_envs.registry import require_part

MAX_SIMULATIONS = 1_000_000


class TreeSearch(KeyedAgent):
    def __init__(self, game: Game, seed: int | None = None, simulations: int | None = None) -> None:
        """Prepare the search. The default `simulations` take a few milliseconds a move."""
        evaluator = require_part(game, "ludi_agents", "evaluator", "mcts agent")
        super().__init__(game, seed)
        if simulations is None:
            simulations = evaluator.default_simulations(game)
        self.simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        # Compile now, so that the first move is not the one to wait for it.
        search(game.rules, evaluator.new_workspace(game), new_tree(game, 1), game.start_deal(0), 0)

    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        rules, tree = self.game.rules, new_tree(self.game, self.simulations)
        workspace = require_part(self.game, "ludi_agents", "evaluator").new_workspace(self.game)
        rows = zip(np.ascontiguousarray(states), keys.tolist(), strict=True)
        return np.array([search(rules, workspace, tree, *row) for row in rows], np.int64)
