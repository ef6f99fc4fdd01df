"""A policy as an agent."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy

from ludi_agents.move_lists import Lister
from ludi_agents.networks.normalization import Normalization
from ludi_agents.networks.policies import ScoringPolicy
from ludi_agents.networks.spaces import Setting, Slots
from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.errors import LudiError
from ludi_envs.options import true_or_false
from ludi_envs.randomness import uniform_each

NO_CRITIC = "its algorithm trains no critic"

_ROWS_AT_ONCE = 512  # keeps a large batch's work in the processor's cache


class NetworkAgent(KeyedAgent):
    """A trained policy, as `make_agent` gives it for a run folder, a zip or a live model.

    It plays the likeliest legal action, or draws one if it is not `deterministic`.
    """

    # An agent inside an environment that an earlier release pickled may lack these.
    _form = "flat"
    _slots: Slots | None = None
    _normalization: Normalization | VecNormalize | None = None
    _why_no_values = ""

    def __init__(
        self,
        policy: Any,
        setting: Setting,
        seed: int | None = 0,
        deterministic: bool = True,
        normalization: Normalization | VecNormalize | None = None,
        why_no_values: str = "",
    ) -> None:
        super().__init__(setting.game, seed)
        self._policy, self._form, self._slots = policy, setting.form, setting.slots
        self._normalization, self._why_no_values = normalization, why_no_values
        self._deterministic = true_or_false("deterministic", deterministic)

    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        states = self.game.check_states(states)
        actions = np.empty(len(states), np.int64)
        masks = self.game.mask(states)
        for rows in _chunks(len(states)):
            logits, moves = self._logits(states[rows], states[rows, TO_MOVE], masks[rows])
            outputs = logits.argmax(axis=1) if self._deterministic else _drawn(logits, keys[rows])
            actions[rows] = moves[np.arange(len(moves)), outputs]
        return actions

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Each action's chance under the policy, whether or not the agent is deterministic.

        It takes flat observations of the seat to move and their masks, one in each row. A row of
        the result sums to 1, and is 0 where an action is masked.
        """
        states, seats = self._states_and_seats(observations)
        allowed = self._allowed(masks, len(states))
        chances = np.zeros(allowed.shape)
        for rows in _chunks(len(states)):
            logits, moves = self._logits(states[rows], seats[rows], allowed[rows])
            if np.isneginf(logits).all(axis=1).any():
                raise LudiError("a mask allows none of the moves on its position's shortlist")
            by_output = torch.as_tensor(logits).double().softmax(dim=1).numpy()
            np.add.at(chances[rows], (np.arange(len(moves))[:, np.newaxis], moves), by_output)
        return chances

    def values(self, observations: np.ndarray) -> np.ndarray:
        """The critic's estimate of the return that is still to come.

        It takes flat observations of the seat to move, one in each row. A value is in the reward
        that the policy was trained on, with `normalize` undone. A model with no critic refuses.
        """
        if self._why_no_values:
            raise LudiError(f"this model can give no values: {self._why_no_values}")
        states, seats = self._states_and_seats(observations)
        values = np.empty(len(states))
        for rows in _chunks(len(states)):
            seen = self._show(states[rows], seats[rows], self.game.mask(states[rows]))[0]
            with _playing(self._policy):
                estimates = self._policy.predict_values(obs_as_tensor(seen, self._policy.device))
            values[rows] = estimates.cpu().numpy().ravel()
        return self._normalization.unnormalize_reward(values) if self._normalization else values

    def _states_and_seats(self, observations: np.ndarray) -> tuple[State, np.ndarray]:
        """The positions, and who sees each. Only in a finished game may that be a waiting seat."""
        game, states = self.game, self.game.from_observations(observations)
        given = np.asarray(observations, np.float32)
        fits = [(game.observe(states, seat) == given).all(axis=1) for seat in range(game.players)]
        seats = np.argmax(fits, axis=0)
        if (waiting := (seats != states[:, TO_MOVE]) & (states[:, OVER] == 0)).any():
            raise LudiError(
                f"observation {waiting.argmax()} is not that of the seat to move, "
                "and a policy has learned from no other"
            )
        return states, seats

    def _show(
        self, states: State, seats: np.ndarray, masks: np.ndarray
    ) -> tuple[Any, np.ndarray, np.ndarray]:
        """What the policy sees, the action that each of its outputs means, and their mask."""
        seen: Any
        if self._slots:
            seen, moves, are_new = Lister(self.game, self._slots.size).of_states(states)
            masks = np.take_along_axis(masks, moves, axis=1)
            if self._slots.is_masked:
                masks = masks & are_new
        else:
            seen = self.game.form(self._form).observe(states, np.ascontiguousarray(seats))
            moves = np.broadcast_to(np.arange(self.game.n_actions), masks.shape)
        if self._normalization:
            seen = self._normalization.normalize_obs(seen)
        return seen, moves, masks

    def _logits(
        self, states: State, seats: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each output's logit, which is −∞ if it is masked, and the action that it means."""
        seen, moves, masks = self._show(states, seats, masks)
        with _playing(self._policy):
            scores = _scores(self._policy, seen, masks).cpu().numpy()
        return np.where(masks, np.nan_to_num(scores), -np.inf), moves


def _chunks(count: int) -> Iterator[slice]:
    return (slice(first, first + _ROWS_AT_ONCE) for first in range(0, count, _ROWS_AT_ONCE))


def _drawn(logits: np.ndarray, keys: np.ndarray) -> np.ndarray:
    running = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1, dtype=float)
    return (running > uniform_each(keys)[:, None] * running[:, -1:]).argmax(axis=1)


def _scores(policy: Any, observations: Any, masks: np.ndarray) -> torch.Tensor:
    """How much the policy likes each of its outputs: an actor's logits, or action values."""
    if isinstance(policy, ScoringPolicy):
        return policy.assess(observations)[0]
    seen: Any = obs_as_tensor(observations, policy.device)
    if type(policy) is MaskableActorCriticPolicy:  # spares building a distribution
        features = policy.pi_features_extractor(seen)
        return policy.action_net(policy.mlp_extractor.forward_actor(features))
    if isinstance(policy, DQNPolicy):
        return policy.q_net(seen)
    if isinstance(policy, QRDQNPolicy):
        return policy.quantile_net(seen).mean(dim=1)
    if isinstance(policy, ARSPolicy):
        return policy.action_net(policy.extract_features(seen, policy.features_extractor))
    masking = {"action_masks": masks} if isinstance(policy, MaskableActorCriticPolicy) else {}
    return policy.get_distribution(seen, **masking).distribution.logits


@contextlib.contextmanager
def _playing(policy: Any) -> Iterator[None]:
    """Run a policy with no gradients and no dropout. A live one is left in the mode that it had."""
    was_training = policy.training
    if was_training:
        policy.set_training_mode(False)
    try:
        with torch.no_grad(), torch_threads(1):
            yield
    finally:
        if was_training:
            policy.set_training_mode(True)


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Run torch on this many threads. Small networks are fastest on one, and results can differ."""
    before = torch.get_num_threads()
    if before != count:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        if before != count:
            torch.set_num_threads(before)
