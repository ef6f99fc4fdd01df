"""The `mcts` agent: one tree search for every game."""

from ludi_agents.search.agent import make_mcts

__all__ = ["make_mcts"]
