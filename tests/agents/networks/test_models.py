import base64
import io
import json
import pickle
import random
import shutil
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import FlattenExtractor

from cases import playout
from ludi_agents import make_agent
from ludi_agents.pretrained import shipped_model
from ludi_arena import evaluate
from ludi_envs import LudiError, make_game
from ludi_train import load_ppo
from ludi_train.config import load_config

BISTRIO = make_game("Bistrio")
MODELS = {path.name: path for path in shipped_model(BISTRIO).parents[2].glob("*/models/*")}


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


@pytest.mark.parametrize(
    ("env_id", "options", "least"),
    [
        ("Bistrio", {"players": 1, "rounds": 1}, 18),
        ("Bistrio", {"opponent": "heuristic"}, -0.04),
        ("PictoRace", {"opponent": "heuristic"}, 0.5),
    ],
)
def test_the_shipped_agents_play_well(env_id, options, least):
    games = 400 if env_id == "PictoRace" else 6000
    assert evaluate(env_id, "pretrained", games, regret=False, **options)["mean"] > least


@pytest.mark.parametrize("folder", sorted(MODELS.values()), ids=lambda folder: folder.name)
def test_shipped_agents_are_small_and_fit_their_configs(folder):
    config, described = load_config(folder.name), json.loads((folder / "model.json").read_text())
    assert (described["policy"], described["policy_kwargs"]) == (
        config.policy,
        config.policy_kwargs,
    )
    assert sum(path.stat().st_size for path in folder.iterdir()) < 2_000_000


def test_loading_leaves_the_global_generators_alone(tmp_path):
    saved_zip(tmp_path / "own.zip")

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    torch.manual_seed(123)
    before = states()
    make_agent("pretrained", BISTRIO)
    make_agent(tmp_path / "own.zip", BISTRIO)
    load_ppo(MODELS["bistrio"])
    assert states() == before


@pytest.mark.parametrize("spec", ["pretrained", "pretrained(deterministic=false)"])
@pytest.mark.parametrize("env_id", ["Bistrio", "PictoRace"])
def test_a_model_can_sit_at_a_larger_table(env_id, spec):
    game = make_game(env_id, players=4)
    assert (
        game.shares(playout(game, np.random.default_rng(0), make_agent(spec, game))[-1]).sum() == 1
    )


@pytest.mark.parametrize("game", [BISTRIO, make_game("PictoRace", variant="small")], ids=repr)
def test_rules_that_a_model_cannot_play_are_named(game):
    with pytest.raises(LudiError) as caught:
        make_agent(MODELS["race-selfplay"], game)
    assert repr(game) in str(caught.value)
    assert repr(make_game("PictoRace")) in str(caught.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer release"),
        ({"policy": "os:system"}, "unknown policy"),
        ({"policy_kwargs": {"activation_fn": "os.system"}}, "unknown activation"),
        ({"policy_kwargs": {"net_arch": [10**9]}}, "4096"),
        ({"policy_kwargs": {"net_arch": [8]}}, "do not fit"),
        ({"policy_kwargs": {"net_arch": [4096] * 16}}, "too few"),
        ({"observation": []}, "observation described"),
        ({}, "cannot read .*safetensors"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, change, message):
    folder = shutil.copytree(MODELS["bistrio"], tmp_path / "model")
    (folder / "model.json").write_text(
        json.dumps(json.loads((folder / "model.json").read_text()) | change)
    )
    if not change:
        (folder / "model.safetensors").write_bytes(b"torn")
    with pytest.raises(LudiError, match=message):
        make_agent(folder, BISTRIO)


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
    observations, masks = BISTRIO.views(np.array([BISTRIO.start_deal(key) for key in range(30)]))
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
    for name, game, message in (
        ("trap", BISTRIO, "could run code"),
        ("custom", BISTRIO, "features_extractor_class"),
        ("fine", make_game("PictoRace"), "512 actions.*PictoRace"),
        ("text", BISTRIO, "cannot read"),
    ):
        with pytest.raises(LudiError, match=message):
            make_agent(tmp_path / f"{name}.zip", game)
    assert not (tmp_path / "ran").exists()
