"""Tournaments, ratings and reports, and the evaluation of one agent."""

from ludi_arena.evaluation import evaluate

__all__ = ["evaluate"]
