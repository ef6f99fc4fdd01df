"""A policy as an agent."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from ludi_agents.networks.model import read_model
from ludi_agents.networks.policies import ScoringPolicy
from ludi_agents.networks.sb3_zip import read_zip
from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import State
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.options import true_or_false
from ludi_envs.randomness import uniform_each

_ROWS_AT_ONCE = 512  # keeps a large batch's work in the processor's cache


class NetworkAgent(KeyedAgent):
    """Plays the policy's likeliest legal action, or draws one if not `deterministic`."""

    def __init__(
        self,
        policy: MaskableActorCriticPolicy,
        game: Game,
        seed: int | None = 0,
        deterministic: bool = True,
    ) -> None:
        super().__init__(game, seed)
        self._policy = policy
        self._deterministic = true_or_false("deterministic", deterministic)

    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        actions = np.empty(len(states), np.int64)
        with torch.no_grad(), torch_threads(1):
            for first in range(0, len(states), _ROWS_AT_ONCE):
                rows = slice(first, first + _ROWS_AT_ONCE)
                actions[rows] = self._pick(*self.game.views(states[rows]), keys[rows])
        return actions

    def _pick(self, observations: np.ndarray, masks: np.ndarray, keys: np.ndarray) -> np.ndarray:
        policy = self._policy
        if isinstance(policy, ScoringPolicy):
            scores = policy.assess(observations)[0]
        else:
            scores = policy.action_net(
                policy.mlp_extractor.forward_actor(torch.as_tensor(observations))
            )
        logits = np.where(masks, np.nan_to_num(scores.numpy()), -np.inf)
        if self._deterministic:
            return logits.argmax(axis=1)
        running = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1, dtype=float)
        return (running > uniform_each(keys)[:, None] * running[:, -1:]).argmax(axis=1)


def load_agent(
    path: Path, game: Game, seed: int | None, deterministic: bool = True
) -> NetworkAgent:
    """The agent of a run folder, a model's folder or a `.zip` saved by sb3-contrib."""
    model = read_model(path) if path.is_dir() else read_zip(path, game)
    try:
        return NetworkAgent(model.build(game), game, seed, deterministic)
    except LudiError as error:
        raise LudiError(f"{path}: {error}") from None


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
