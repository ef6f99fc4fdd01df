"""Agents for Ludi's games, built from specs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ludi_agents.factory import make_agent

__all__ = ["make_agent"]


def __getattr__(name: str) -> Any:
    if name != "make_agent":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ludi_agents.factory import make_agent  # an entrant's process does without it, and Numba

    return make_agent


def __dir__() -> list[str]:
    return [*globals(), *__all__]
