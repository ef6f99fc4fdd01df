import base64
import io
import json
import pickle
import random
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from ludi_agents import make_agent, networks
from ludi_agents.factory import game_of
from ludi_agents.networks.loading import find_model
from ludi_envs import LudiError, make_game
from ludi_envs.errors import LudiWarning

BISTRIO, RACE = make_game("Bistrio"), make_game("PictoRace")
SHORT = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0}


class Trap:
    """Creates a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


class OwnExtractor(FlattenExtractor):
    pass


def saved_zip(path, replace=lambda name, content: content, **policy_kwargs):
    model = MaskablePPO("MlpPolicy", gym.make("Bistrio-v0"), policy_kwargs=policy_kwargs, seed=1)
    model.save(whole := io.BytesIO())
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, replace(name, source.read(name)))
    return model


def deals(game):
    return game.views(np.array([game.start_deal(key) for key in range(30)]))


def batch_of(env_id, **options):
    return DummyVecEnv([lambda: gym.make(env_id, **options)])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"net_arch": []},
        {
            "net_arch": {"pi": [32], "vf": [8, 8]},
            "activation_fn": torch.nn.ReLU,
            "optimizer_class": torch.optim.SGD,
        },
        {"net_arch": {"pi": (8,)}, "activation_fn": torch.nn.PReLU, "ortho_init": False},
        {"net_arch": list(np.array([8, 4])), "activation_fn": torch.nn.Identity},
        {"features_extractor_class": FlattenExtractor, "share_features_extractor": False},
    ],
)
def test_a_users_own_zip_plays_as_their_model_does_and_is_never_unpickled(tmp_path, options):
    def poison(name, content):
        if name != "data":
            return content
        data = json.loads(content)
        for field in data.values():
            if isinstance(field, dict) and ":serialized:" in field:
                field[":serialized:"] = base64.b64encode(
                    pickle.dumps(Trap(tmp_path / "ran"))
                ).decode()
        return json.dumps(data)

    model = saved_zip(tmp_path / "own.zip", poison, **options)
    observations, masks = deals(BISTRIO)
    expected, _ = model.predict(observations, action_masks=masks, deterministic=True)
    agent = make_agent(str(tmp_path / "own.zip"), BISTRIO)
    assert agent.act_batch(observations, masks).tolist() == expected.tolist()
    assert not (tmp_path / "ran").exists()


def test_zips_that_cannot_be_read_as_weights_are_refused(tmp_path):
    torch.save({"weight": Trap(tmp_path / "ran")}, trap := io.BytesIO())
    saved_zip(
        tmp_path / "trap.zip",
        lambda name, content: trap.getvalue() if name == "policy.pth" else content,
    )
    saved_zip(tmp_path / "custom.zip", features_extractor_class=OwnExtractor)
    saved_zip(tmp_path / "fine.zip")
    (tmp_path / "text.zip").write_text("hello")
    with zipfile.ZipFile(tmp_path / "source.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    RecurrentPPO("MlpLstmPolicy", gym.make("Bistrio-v0")).save(tmp_path / "recurrent")
    MaskablePPO("MlpPolicy", VecFrameStack(batch_of("Bistrio-v0"), 2)).save(tmp_path / "stacked")
    for name, game, message in (
        ("trap", BISTRIO, "could run code"),
        ("custom", BISTRIO, "features_extractor_class"),
        ("fine", RACE, "trained on Bistrio.* cannot play PictoRace"),
        ("source", BISTRIO, "has no data"),
        ("recurrent", BISTRIO, "recurrent.*running code"),
        ("stacked", BISTRIO, r"shape \(158,\).*a wrapper"),
        ("text", BISTRIO, "cannot read"),
    ):
        with pytest.raises(LudiError, match=message):
            find_model(str(tmp_path / f"{name}.zip"), game).build(game)
    assert not (tmp_path / "ran").exists()


def test_loading_leaves_the_global_generators_alone(tmp_path):
    saved_zip(tmp_path / "own.zip")

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    torch.manual_seed(123)
    before = states()
    make_agent("pretrained", BISTRIO)
    make_agent(tmp_path / "own.zip", BISTRIO)
    assert states() == before


def logits(policy, seen):
    return policy.get_distribution(seen).distribution.logits


@pytest.mark.parametrize(
    ("kind", "policy", "options", "scores"),
    [
        (PPO, "MlpPolicy", {"log_std_init": -2}, logits),
        (A2C, "MlpPolicy", {}, logits),
        (TRPO, "MlpPolicy", {}, logits),
        (DQN, "MlpPolicy", {}, lambda policy, seen: policy.q_net(seen)),
        (DQN, "MlpPolicy", {"activation_fn": torch.nn.PReLU}, lambda p, seen: p.q_net(seen)),
        (QRDQN, "MlpPolicy", {"n_quantiles": 3}, lambda p, seen: p.quantile_net(seen).mean(1)),
        (ARS, "MlpPolicy", {"net_arch": [8]}, lambda policy, seen: policy.action_net(seen)),
        (ARS, "LinearPolicy", {}, lambda policy, seen: policy.action_net(seen)),
    ],
)
def test_a_stock_model_plays_its_best_legal_action(tmp_path, kind, policy, options, scores):
    settings = {"buffer_size": 8} if kind in (DQN, QRDQN) else {}
    settings |= {"zero_policy": False} if kind is ARS else {}
    model = kind(policy, gym.make("PictoRace-v0"), policy_kwargs=options, seed=0, **settings)
    model.save(tmp_path / "own")
    observations, masks = deals(RACE)
    liking = scores(model.policy, torch.as_tensor(observations))
    expected = np.where(masks, liking.detach(), -np.inf).argmax(axis=1)
    assert (expected != liking.argmax(dim=1).numpy()).any()
    assert (
        make_agent(tmp_path / "own.zip", RACE).act_batch(observations, masks).tolist()
        == expected.tolist()
    )


@pytest.mark.parametrize(
    ("form", "policy"), [("planes", "MlpPolicy"), ("graph", "MultiInputPolicy")]
)
def test_a_zip_is_shown_the_form_that_it_was_trained_on(tmp_path, form, policy):
    model = MaskablePPO(policy, gym.make("PictoRace-v0", observation=form), **SHORT).learn(8)
    model.save(tmp_path / "own")
    observations, masks = deals(RACE)
    seen = RACE.observe(RACE.from_observations(observations), form=form)
    expected, _ = model.predict(seen, action_masks=masks, deterministic=True)
    assert (
        make_agent(tmp_path / "own.zip", RACE).act_batch(observations, masks).tolist()
        == expected.tolist()
    )


def test_a_ludi_policy_takes_the_usual_arguments_and_remembers_its_rules(tmp_path):
    options = {"ortho_init": False, "optimizer_class": torch.optim.AdamW, "rules": RACE.options}
    MaskablePPO(networks.RoutePolicy, gym.make("PictoRace-v0"), policy_kwargs=options).save(
        tmp_path / "own"
    )
    make_agent(tmp_path / "own.zip", RACE)
    small = make_game("PictoRace", variant="small")
    with pytest.warns(LudiWarning, match="variant=small in place of standard"):
        agent = make_agent(tmp_path / "own.zip", small)
    observations, masks = deals(small)
    assert masks[np.arange(30), agent.act_batch(observations, masks)].all()


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda: VecNormalize(batch_of("Bistrio-v0")),
        lambda: VecNormalize(batch_of("PictoRace-v0", observation="planes")),
        lambda: wrappers.NormalizeObservation(gym.make("Bistrio-v0")),
        lambda: wrappers.TransformObservation(gym.make("Bistrio-v0"), lambda seen: seen / 2, None),
    ],
)
def test_a_model_of_changed_observations_is_refused(tmp_path, wrapped):
    env = wrapped()
    MaskablePPO("MlpPolicy", env, **SHORT).learn(8).save(tmp_path / "own")
    with pytest.raises(LudiError, match="normalised or changed"):
        make_agent(tmp_path / "own.zip", game_of(env))


def test_normalised_rewards_are_no_fault_and_a_doubt_is_a_warning(tmp_path):
    env = VecNormalize(batch_of("Bistrio-v0"), norm_obs=False)
    model = MaskablePPO("MlpPolicy", env, **SHORT).learn(8)
    model.save(tmp_path / "rewards")
    make_agent(tmp_path / "rewards.zip", BISTRIO)
    model.save(tmp_path / "unseen", exclude=["_last_obs"])
    rescaled = wrappers.RescaleObservation(gym.make("Bistrio-v0"), np.float32(-1), np.float32(1))
    MaskablePPO("MlpPolicy", rescaled).save(tmp_path / "rescaled")
    space = gym.spaces.Box(0, 1, (BISTRIO.layout.size,))
    clipped = wrappers.TransformObservation(gym.make("Bistrio-v0"), lambda x: x.clip(0, 1), space)
    MaskablePPO("MlpPolicy", clipped, **SHORT).learn(8).save(tmp_path / "clipped")
    for name in ("unseen", "rescaled", "clipped"):
        with pytest.warns(LudiWarning, match="normalised"):
            make_agent(tmp_path / f"{name}.zip", BISTRIO)


@pytest.mark.parametrize("name", ["mine", "mine.zip", "ppo_0.5", "models/best_model"])
def test_a_model_loads_by_the_name_that_it_was_saved_under(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path("models").mkdir()
    Path("mine").mkdir()  # where its logs might be
    model = MaskablePPO("MlpPolicy", gym.make("Bistrio-v0"), seed=0)
    model.save(f"{name}.zip" if name == "mine" else name)
    observations, masks = deals(BISTRIO)
    expected, _ = model.predict(observations, action_masks=masks, deterministic=True)
    assert make_agent(name, BISTRIO).act_batch(observations, masks).tolist() == expected.tolist()
