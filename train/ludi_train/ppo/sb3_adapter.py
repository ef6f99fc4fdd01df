"""Every use of Stable-Baselines3's private members, so that a new release is mended in one place.

`learn` is taken apart here, because a run checkpoints between updates, while its callbacks must
see one training from start to end.
"""

from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback


def set_up(ppo: Any, total_steps: int, callback: BaseCallback) -> None:
    """What `learn` does first. It resets the games, unless `go_on_from` has been called."""
    ppo._setup_learn(total_steps - ppo.num_timesteps, callback, reset_num_timesteps=False)


def update(ppo: Any, callback: BaseCallback) -> None:
    ppo.collect_rollouts(ppo.env, callback, ppo.rollout_buffer, ppo.n_steps)
    ppo._update_current_progress_remaining(ppo.num_timesteps, ppo._total_timesteps)
    ppo.train()


def epochs_done(ppo: Any) -> int:
    return ppo._n_updates


def go_on_from(ppo: Any, observations: Any, steps: int, epochs: int) -> None:
    """Have the next rollout go on with restored games."""
    ppo._last_obs, ppo._last_episode_starts = observations, np.ones(ppo.n_envs, bool)
    ppo.num_timesteps, ppo._n_updates = steps, epochs
