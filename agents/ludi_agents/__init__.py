"""Agents for Ludi's games, built from specs."""

from ludi_agents.factory import make_agent

__all__ = ["make_agent"]
