"""Policies that fit the games, their features, and the model format.

The policies need the `train` extra, and are imported when first named. The wrappers need no torch.
"""

from ludi_agents.networks.architectures import policy_class
from ludi_agents.networks.wrappers import FeatureObservation, VectorFeatureObservation

__all__ = [
    "CnnPolicy",
    "DicePolicy",
    "FeatureObservation",
    "GraphPolicy",
    "KeepPolicy",
    "OddsPolicy",
    "RoutePolicy",
    "VectorFeatureObservation",
]

__getattr__ = policy_class
