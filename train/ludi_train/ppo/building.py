"""From a config to Stable-Baselines3's objects."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import PPO

from ludi_agents.networks.architectures import is_class_spec
from ludi_agents.networks.distribution import FusedCategorical, use_quick_distribution
from ludi_agents.networks.policies import ScoringPolicy
from ludi_agents.networks.user_classes import UserCode
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_train.config import scheduled
from ludi_train.ppo.config import PpoConfig

_SCHEDULED_KEYS = {"learning_rate", "clip_range", "clip_range_vf", "ent_coef"}
_PLAIN_KEYS = {
    *("n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "vf_coef", "max_grad_norm"),
    *("normalize_advantage", "target_kl", "device"),
}


class UnmaskedPPO(MaskablePPO):
    """`algo: ppo` for a policy that could take masks: the same code, but never given one."""

    def collect_rollouts(self, *arguments: Any, **options: Any) -> bool:
        options["use_masking"] = False
        return super().collect_rollouts(*arguments[:4], **options)


class _BoolMaskBuffer(MaskableRolloutBuffer):
    """Keeps a rollout's masks as booleans. As floats they would take four times as long to copy."""

    def reset(self) -> None:
        super(MaskableRolloutBuffer, self).reset()
        self.mask_dims = int(self.action_space.n)  # type: ignore[attr-defined]
        self.action_masks = np.ones((self.buffer_size, self.n_envs, self.mask_dims), bool)


def make_ppo(config: PpoConfig, game: Game, code: UserCode, env: Any, **settings: Any) -> Any:
    policy, arguments = code.policy_arguments(game, config.observation)
    if not is_class_spec(config.policy) and "optimizer_class" not in arguments:
        arguments.setdefault("optimizer_kwargs", {"eps": 1e-5, "fused": True})
    if issubclass(policy, ScoringPolicy) and config.normalize and config.normalize.norm_obs:
        raise LudiError(
            f"{config.policy} needs the observation as it is: set normalize.norm_obs to false"
        )
    algorithm: Any = UnmaskedPPO if config.algo == "ppo" else MaskablePPO
    if not issubclass(policy, MaskableActorCriticPolicy):
        if config.algo != "ppo":
            raise LudiError(
                f"{config.policy} cannot take masks: extend sb3-contrib's "
                "MaskableActorCriticPolicy, or set algo to ppo"
            )
        algorithm = PPO
    schedules = config.model_dump(include=_SCHEDULED_KEYS, exclude_none=True)
    starts = {key: scheduled(schedule, 0) for key, schedule in schedules.items()}
    settings = config.model_dump(include=_PLAIN_KEYS) | starts | settings
    if str(settings["device"]).startswith("cuda") and not torch.cuda.is_available():
        raise LudiError(
            f"device is cuda, but torch {torch.__version__} finds no GPU here: "
            "set device to cpu, or to auto"
        )
    return algorithm(policy, env, policy_kwargs=arguments, **settings)


def speed_up(ppo: Any, config: PpoConfig) -> None:
    """Put in quicker parts. A saved zip holds none of them, so it stays stock."""
    if is_class_spec(config.policy):  # a user's might need float masks, or a second derivative
        use_quick_distribution(ppo.policy)
        return
    use_quick_distribution(ppo.policy, FusedCategorical)
    if type(ppo.rollout_buffer) is MaskableRolloutBuffer:
        spaces = ppo.observation_space, ppo.action_space
        ppo.rollout_buffer = _BoolMaskBuffer(
            ppo.n_steps, *spaces, ppo.device, ppo.gae_lambda, ppo.gamma, ppo.n_envs
        )
