"""The environments under Stable-Baselines3 and sb3-contrib."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import env_util
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor, VecNormalize

from cases import IDS, VARIANTS, any_legal
from ludi_agents import make_agent
from ludi_train import make_vec_env

SMALL = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}


@pytest.mark.parametrize(("env_id", "rules"), VARIANTS)
def test_sb3s_checker(env_id, rules):
    check_env(gym.make(env_id, **rules))


@pytest.mark.parametrize("env_id", IDS)
def test_maskable_ppo_needs_no_wrapper(env_id):
    env = gym.make(env_id, illegal_action="raise")
    assert MaskablePPO("MlpPolicy", env, **SMALL).learn(64).num_timesteps == 64


def test_sb3s_subprocess_batch():
    options = {"illegal_action": "raise", "opponent": "heuristic"}
    envs = env_util.make_vec_env(
        "ludi_envs:Bistrio-v0", 1, env_kwargs=options, vec_env_cls=SubprocVecEnv
    )
    envs.env_method("set_opponent", "random")
    assert make_agent("heuristic", envs).game.id == "Bistrio-v0"
    assert MaskablePPO("MlpPolicy", envs, **SMALL).learn(32).num_timesteps == 32
    envs.close()


@pytest.mark.parametrize("env_id", IDS)
def test_the_native_batch_plays_as_gymnasiums_does(env_id):
    rules = {"max_turns": 3} if "Race" in env_id else {}
    ours, theirs = (
        make_vec_env(env_id, 8, seed=3, **rules),
        gym.make_vec(env_id, 8, autoreset_mode="same_step", **rules),
    )
    observations, rng, endings = ours.reset(), np.random.default_rng(0), 0
    assert observations.dtype == np.float32
    np.testing.assert_equal(observations, theirs.reset(seed=3)[0])
    for _ in range(12):
        actions = any_legal(get_action_masks(ours), rng)
        (*arrays, infos), (*expected, _, info) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(arrays, expected)
        np.testing.assert_equal([own["action_mask"] for own in infos], list(info["action_mask"]))
        for row in np.flatnonzero(arrays[2]):
            np.testing.assert_equal(infos[row]["terminal_observation"], info["final_obs"][row])
            assert infos[row]["TimeLimit.truncated"] is False
            endings += 1
    assert endings


def test_sb3s_wrappers_keep_the_masks():
    envs = VecNormalize(
        VecMonitor(make_vec_env("PictoRace-v0", 4, seed=0, illegal_action="raise", max_turns=4))
    )
    model = MaskablePPO("MlpPolicy", envs, **SMALL).learn(128)
    assert {episode["l"] for episode in model.ep_info_buffer} == {5}
    assert (model.rollout_buffer.observations % 1).any()


def test_opponents_are_swapped_by_method_and_not_by_attribute():
    envs = make_vec_env("Bistrio-v0", 64, seed=0, seat=1, rounds=1)
    with pytest.raises(ValueError, match="set_opponent"):
        envs.set_attr("opponent", "heuristic")
    envs.env_method("set_opponent", "heuristic")
    envs.reset()
    assert np.mean([position["scores"][0] for position in envs.env_method("position")]) > 10
