import inspect
from collections import OrderedDict

import pytest
import torch
import yaml
from sb3_contrib import MaskablePPO

from ludi_envs import LudiError
from ludi_train.config import load_config
from ludi_train.run_folder import STEPS, read_progress
from runs import run

ENTRIES = """\
CartPole-v1: &shared
  n_timesteps: !!float 1e5
  policy: 'MlpPolicy'
  use_sde: False
  sde_sample_freq: 4

ludi_envs:Bistrio-v0:
  <<: *shared
  n_envs: 2
  n_steps: 32
  n_epochs: 1
  clip_range_vf: 0.5
  learning_rate: lin_2.5e-4
  normalize: "{'norm_obs': True, 'norm_reward': False}"
  callback:
    - stable_baselines3.common.callbacks.StopTrainingOnMaxEpisodes:
        max_episodes: 1
  policy_kwargs: "dict(log_std_init=-2, ortho_init=False, activation_fn=nn.ReLU,
                       optimizer_class=th.optim.AdamW, optimizer_kwargs=dict(betas=(0.9, 0.99)),
                       net_arch=[dict(pi=[8], vf=[4, 4])])"
"""


def test_an_entry_trains_as_written(tmp_path):
    (path := tmp_path / "ppo.yml").write_text(ENTRIES)
    folder = run(path, tmp_path / "run", {"evaluation.games": 0})
    assert read_progress(folder)[-1][STEPS] == 64
    config = load_config(folder / "config.yaml")
    assert config == load_config(path, {"evaluation.games": 0})
    assert (config.n_timesteps, config.normalize.norm_reward) == (100_000, False)
    assert config.policy_kwargs["net_arch"] == {"pi": [8], "vf": [4, 4]}


def test_omitted_keys_get_the_librarys_defaults_and_only_under_a_heading():
    config = load_config({"PictoRace-v0": {"n_timesteps": 1e4, "policy": "MlpPolicy"}}).model_dump()
    theirs = {k: p.default for k, p in inspect.signature(MaskablePPO).parameters.items()}
    shared = config.keys() & theirs.keys() - {"policy", "policy_kwargs", "env", "seed", "device"}
    assert len(shared) == 13
    assert {key: config[key] for key in shared} == {key: theirs[key] for key in shared}
    assert (config["n_envs"], load_config({"env": "PictoRace"}).n_envs) == (1, 256)


def test_a_saved_config_finds_its_game(tmp_path):
    options = {"activation_fn": torch.nn.ELU, "net_arch": (8, 8)}
    saved = OrderedDict(n_timesteps=1e5, policy="MlpPolicy", policy_kwargs=options)
    for name in ("Bistrio-v0", "elsewhere"):
        (tmp_path / name).mkdir()
        (path := tmp_path / name / "config.yml").write_text(yaml.dump(saved))
    config = load_config(tmp_path / "Bistrio-v0" / "config.yml")
    assert (config.env, config.n_steps, config.policy_kwargs["activation_fn"]) == (
        "Bistrio-v0",
        2048,
        "ELU",
    )
    assert load_config(path, {"env": "Bistrio"}) == config
    with pytest.raises(LudiError, match="--set env="):
        load_config(path)
    path.with_name("args.yml").write_text(
        yaml.dump(OrderedDict(env="PictoRace-v0", env_kwargs={"players": 3}))
    )
    assert load_config(path).make_game().players == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Bistrio-v0:\n  n_envs: 2\n  frame_stack: 4",
            "line 3: .*frame_stack: an observation holds",
        ),
        ("env: Bistrio\nuse_sde: true", "line 2: .*actions are discrete"),
        ("Bistrio-v0:\n  env_wrapper: a.B", "line 2: .*run as one batch"),
        ("Bistrio-v0:\n  buffer_size: 10", "line 2: .*off-policy"),
        ("Bistrio-v0:\n  policy: MlpLstmPolicy", "line 2: .*whole position"),
        ("Bistrio-v0:\n  gama: 1", "line 2: .*did you mean 'gamma'"),
        ("Bistrio-v0:\n  policy_kwargs: \"dict(a=__import__('os'))\"", "line 2: .*never run"),
        ("Bistrio-v0:\n  n_envs: 2\nn_steps: 4", "line 3: n_steps must be indented"),
        ("Bistrio-v0: {}\nPictoRace-v0: {}", "choose one with --set env="),
        ("CartPole-v1: {policy: MlpPolicy}", "none for Bistrio-v0 or PictoRace-v0"),
        ("!!python/object/apply:collections.OrderedDict\n- - [a, 1, 2]", "must hold pairs"),
        (
            "!!python/object/apply:collections.OrderedDict\n- - [a, !!python/object:b.C {}]",
            "refused",
        ),
        ("env: !!python/name:os.system ''", "refused"),
    ],
)
def test_what_is_refused_gets_its_reason(tmp_path, text, message):
    (path := tmp_path / "ppo.yml").write_text(text)
    with pytest.raises(LudiError, match=message):
        load_config(path)
