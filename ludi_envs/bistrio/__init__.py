"""Bistrio: push your luck with nine dice in three colours."""

from ludi_envs.bistrio.scoring import best_layout, score

__all__ = ["best_layout", "score"]
