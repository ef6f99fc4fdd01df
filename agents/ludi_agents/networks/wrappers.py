"""Observation wrappers that give any algorithm exactly what one of Ludi's policies is given."""

import pkgutil
from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict
from gymnasium.vector import VectorEnv, VectorObservationWrapper
from gymnasium.vector.utils import batch_space

from ludi_agents.factory import game_of
from ludi_agents.networks.architectures import architecture
from ludi_envs.errors import LudiError
from ludi_envs.game import Game

# Every feature is clipped to this, so that long games and large targets stay in range.
FEATURE_LIMIT = 8.0


class Features(Protocol):
    context_size: int
    action_size: int

    def dense(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each observation, the context and one row of features for each action."""


class FeatureObservation(gymnasium.ObservationWrapper, gymnasium.utils.RecordConstructorArgs):
    """Observations become `{"context", "actions"}`: the features that `policy` works from.

    Args:
        env: A Ludi environment with the flat observation.
        policy: The name of a policy that has features, such as `"RoutePolicy"` or `"OddsPolicy"`.

    Raises:
        LudiError: The policy is not one of this game's, or has no features; or `env` has another
            observation.
    """

    def __init__(self, env: gymnasium.Env, policy: str) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, policy=policy)
        super().__init__(env)
        self._features, self.observation_space = _features_and_space(
            game_of(env), env.observation_space, policy
        )

    def observation(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        context, actions = self._features.dense(observation[np.newaxis])
        return {"actions": actions[0], "context": context[0]}


class VectorFeatureObservation(VectorObservationWrapper):
    """`FeatureObservation` for the batch that `gym.make_vec` gives."""

    def __init__(self, env: VectorEnv, policy: str) -> None:
        super().__init__(env)
        self._features, self.single_observation_space = _features_and_space(
            game_of(env), env.single_observation_space, policy
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def observations(self, observations: Any) -> dict[str, np.ndarray]:
        context, actions = self._features.dense(observations)
        return {"actions": actions, "context": context}


def _features_and_space(game: Game, given: gymnasium.Space, policy: str) -> tuple[Features, Dict]:
    source = architecture(policy, game).features
    if source is None:
        raise LudiError(f"{policy} has no features: it reads the observation as it is")
    if not isinstance(given, Box) or not np.array_equal(given.high, game.layout.high):
        raise LudiError(f"{policy}'s features are made from the flat observation, with no wrapper")
    features: Features = pkgutil.resolve_name(source)(game)
    return features, Dict(
        actions=Box(-FEATURE_LIMIT, FEATURE_LIMIT, (game.n_actions, features.action_size)),
        context=Box(-FEATURE_LIMIT, FEATURE_LIMIT, (features.context_size,)),
    )
