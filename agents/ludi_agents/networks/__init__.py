"""Policies that fit the games, their features, and the model format.

The policies need the `train` extra, and are imported when first named. The wrappers need no torch.
"""

import pkgutil
from typing import Any

from ludi_agents.networks.architectures import POLICIES
from ludi_agents.networks.wrappers import FeatureObservation, VectorFeatureObservation
from ludi_envs.errors import require_extra

__all__ = [
    "DicePolicy",
    "FeatureObservation",
    "OddsPolicy",
    "RoutePolicy",
    "VectorFeatureObservation",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("train", name)
    return pkgutil.resolve_name(POLICIES[name].policy)
