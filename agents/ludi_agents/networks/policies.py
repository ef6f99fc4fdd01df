"""The base of the policies that compute every action's logit themselves."""

import itertools
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from ludi_agents.networks.architectures import policy_class
from ludi_envs.errors import LudiError
from ludi_envs.registry import make_game

FORBIDDEN = -1e8


class ScoringPolicy(MaskableActorCriticPolicy):
    """An ordinary MaskablePPO policy on the environment's own observation.

    `rules` holds the game's options, as `env.unwrapped.game.options` gives them.
    """

    game_id: ClassVar[str]

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        rules: Mapping[str, Any] | None = None,
        net_arch: Sequence[int] = (64, 64),
        activation_fn: type[nn.Module] = nn.ReLU,
        **options: Any,
    ) -> None:
        game = make_game(self.game_id, **(rules or {}))
        if observation_space.shape != (game.layout.size,):
            raise LudiError(
                f"{type(self).__name__} was given the rules {game!r}, but other observations: "
                'pass policy_kwargs={"rules": env.unwrapped.game.options}, and no wrapper'
            )
        self.game = game
        super().__init__(
            observation_space, action_space, lr_schedule, list(net_arch), activation_fn, **options
        )

    @abstractmethod
    def build_layers(self) -> None: ...

    @abstractmethod
    def assess(self, observations: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """Every action's logit, and the position's value."""

    def perceptron(self, inputs: int, outputs: int, gain: float) -> nn.Sequential:
        """A network of `net_arch`, whose last layer starts at this gain."""
        widths = [inputs, *self.net_arch]
        layers: list[nn.Module] = []
        for before, after in itertools.pairwise(widths):
            layers += [nn.Linear(before, after), self.activation_fn()]
            self.init_weights(layers[-2], gain=2**0.5)
        layers.append(nn.Linear(widths[-1], outputs))
        self.init_weights(layers[-1], gain=gain)
        return nn.Sequential(*layers)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    # These two do without MaskableCategorical, whose checks cost more than the networks do.

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_chances, values = self._log_chances(obs, action_masks)
        if deterministic:
            actions = log_chances.argmax(dim=1, keepdim=True)
        else:
            running = log_chances.exp().cumsum(dim=1)
            draws = torch.rand_like(values) * (1 - 1e-6) * running[:, -1:]
            actions = torch.searchsorted(running, draws, right=True)
        return actions[:, 0], values, log_chances.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_chances, values = self._log_chances(obs, action_masks)
        entropy = -(log_chances.exp() * log_chances).sum(dim=1)
        return values, log_chances.gather(1, actions[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        distribution = self.action_dist.proba_distribution(self._log_chances(obs, action_masks)[0])
        distribution.apply_masking(action_masks)
        return distribution

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self.assess(_array(obs))[1]

    def _log_chances(self, obs: torch.Tensor, masks: Any) -> tuple[torch.Tensor, torch.Tensor]:
        logits, values = self.assess(_array(obs))
        if masks is not None:
            allowed = torch.as_tensor(masks, device=self.device).reshape(logits.shape)
            logits = logits + (1 - allowed.float()) * FORBIDDEN
        # Below this a chance is denormal or zero, which makes exp many times slower.
        return logits.log_softmax(dim=1).clamp(min=-80), values

    def _build(self, lr_schedule: Schedule) -> None:
        self.build_layers()
        options: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "rules": self.game.options}


def __getattr__(name: str) -> Any:
    """Zips saved by the first release look for the games' policies in this module."""
    return policy_class(name)


def _array(observations: torch.Tensor) -> np.ndarray:
    return observations.detach().float().cpu().numpy()
