"""A policy as an agent."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.utils import obs_as_tensor

from ludi_agents.networks.normalization import Normalization
from ludi_agents.networks.policies import ScoringPolicy
from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import State
from ludi_envs.game import Game
from ludi_envs.options import true_or_false
from ludi_envs.randomness import uniform_each

_ROWS_AT_ONCE = 512  # keeps a large batch's work in the processor's cache


class NetworkAgent(KeyedAgent):
    """Plays the policy's likeliest legal action, or draws one if not `deterministic`.

    The policy is an actor-critic of Stable-Baselines3 or sb3-contrib, and reads the given `form`.
    """

    _form = "flat"  # this and the next are for agents inside environments that version 1 pickled
    _normalization: Normalization | None = None

    def __init__(
        self,
        policy: Any,
        game: Game,
        seed: int | None = 0,
        deterministic: bool = True,
        form: str = "flat",
        normalization: Normalization | None = None,
    ) -> None:
        super().__init__(game, seed)
        self._policy, self._form, self._normalization = policy, form, normalization
        self._deterministic = true_or_false("deterministic", deterministic)

    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        actions = np.empty(len(states), np.int64)
        with torch.no_grad(), torch_threads(1):
            for first in range(0, len(states), _ROWS_AT_ONCE):
                rows = slice(first, first + _ROWS_AT_ONCE)
                observations, masks = self.game.views(states[rows])
                if self._form != "flat":
                    observations = self.game.observe(states[rows], form=self._form)
                if self._normalization:
                    observations = self._normalization.apply(observations)
                actions[rows] = self._pick(self._logits(observations, masks), masks, keys[rows])
        return actions

    def _logits(self, observations: Any, masks: np.ndarray) -> torch.Tensor:
        policy = self._policy
        if isinstance(policy, ScoringPolicy):
            return policy.assess(observations)[0]
        seen: Any = obs_as_tensor(observations, policy.device)
        if type(policy) is MaskableActorCriticPolicy:  # spares building a distribution
            features = policy.pi_features_extractor(seen)
            return policy.action_net(policy.mlp_extractor.forward_actor(features))
        masking = {"action_masks": masks} if isinstance(policy, MaskableActorCriticPolicy) else {}
        return policy.get_distribution(seen, **masking).distribution.logits

    def _pick(self, scores: torch.Tensor, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        logits = np.where(masks, np.nan_to_num(scores.cpu().numpy()), -np.inf)
        if self._deterministic:
            return logits.argmax(axis=1)
        running = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1, dtype=float)
        return (running > uniform_each(keys)[:, None] * running[:, -1:]).argmax(axis=1)


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Small networks run fastest on one thread, and results can depend on the count."""
    before = torch.get_num_threads()
    if before != count:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        if before != count:
            torch.set_num_threads(before)
