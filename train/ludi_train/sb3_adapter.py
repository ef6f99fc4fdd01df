"""Every use of Stable-Baselines3's private fields, so that a new release is mended in one place."""

from typing import Any

import numpy as np


def epochs_done(ppo: Any) -> int:
    return ppo._n_updates


def go_on_from(ppo: Any, observations: Any, steps: int, epochs: int) -> None:
    """Have the next rollout go on with restored games, rather than reset them."""
    ppo._last_obs, ppo._last_episode_starts = observations, np.ones(ppo.n_envs, bool)
    ppo.num_timesteps, ppo._n_updates = steps, epochs
