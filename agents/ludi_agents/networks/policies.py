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
    form: ClassVar[str] = "flat"
    sizes: ClassVar[Sequence[str]] = ()  # a subclass's own arguments, kept as attributes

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
        if _shapes(observation_space) != _shapes(game.form(self.form).space()):
            raise LudiError(
                f"{type(self).__name__} was given the rules {game!r}, but other observations: "
                f'make the environment with observation="{self.form}" and no wrapper, '
                'and pass policy_kwargs={"rules": env.unwrapped.game.options}'
            )
        if isinstance(net_arch, Mapping):
            raise LudiError(f"{type(self).__name__} takes net_arch as one list, such as [64, 64]")
        self.game = game
        super().__init__(
            observation_space, action_space, lr_schedule, list(net_arch), activation_fn, **options
        )

    @abstractmethod
    def build_layers(self) -> None: ...

    @abstractmethod
    def assess(self, observations: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """Every action's logit, and the position's value."""

    def perceptron(self, inputs: int, outputs: int, gain: float) -> nn.Sequential:
        """A network of `net_arch`, whose last layer starts at this gain."""
        widths = [inputs, *self.net_arch]
        layers: list[nn.Module] = []
        for before, after in itertools.pairwise(widths):
            layers += [self.linear(before, after, gain=2**0.5), self.activation_fn()]
        return nn.Sequential(*layers, self.linear(widths[-1], outputs, gain))

    def linear(self, inputs: int, outputs: int, gain: float) -> nn.Linear:
        layer = nn.Linear(inputs, outputs)
        self.init_weights(layer, gain)
        return layer

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    # These two do without MaskableCategorical, whose checks cost more than the networks do.

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        log_chances, values = self._log_chances(obs, action_masks)
        chances = log_chances.exp().nan_to_num(1)
        if action_masks is not None:  # a masked action's chance is tiny, but must be none
            chances = chances * self._allowed(action_masks)
        if deterministic:
            actions = chances.argmax(dim=1, keepdim=True)
        else:
            running = chances.cumsum(dim=1)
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
            logits = logits + (1 - self._allowed(masks)) * FORBIDDEN
        # Below this a chance is denormal or zero, which makes exp many times slower.
        return logits.log_softmax(dim=1).clamp(min=-80), values

    def _allowed(self, masks: Any) -> torch.Tensor:
        return torch.as_tensor(masks, device=self.device).reshape(-1, self.game.n_actions).float()

    def _build(self, lr_schedule: Schedule) -> None:
        self.build_layers()
        options: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in self.sizes}
        return {**super()._get_constructor_parameters(), **own, "rules": self.game.stored_options}


def __getattr__(name: str) -> Any:
    """Zips saved by the first release look for the games' policies in this module."""
    return policy_class(name)


def _array(observations: Any) -> Any:
    if isinstance(observations, Mapping):
        return {key: part.detach().cpu().numpy() for key, part in observations.items()}
    return observations.detach().float().cpu().numpy()


def _shapes(space: spaces.Space) -> Any:
    return (
        {k: part.shape for k, part in space.items()}
        if isinstance(space, spaces.Dict)
        else space.shape
    )
