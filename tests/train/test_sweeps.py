import json

import numpy as np
import pytest
from scipy import stats

from ludi_envs import LudiError
from ludi_train import sweep, train
from ludi_train.config import load_config
from ludi_train.sweeps.jobs import LocalJobs
from ray_cluster import ray_cluster  # noqa: F401

CONFIG = {"env": "Bistrio", "env_kwargs": {"players": 1}, "learning_rate": "lin_1e-3"}
CONFIG |= {
    "n_envs": 8,
    "n_steps": 8,
    "batch_size": 32,
    "n_timesteps": 64,
    "policy": "MlpPolicy",
    "evaluation": {"games": 20, "regret": False},
}


@pytest.fixture
def runs_here(monkeypatch):
    """Train in this process, which saves importing torch for each run. Lists the runs' folders."""
    folders = []

    def run(self, config, folder):
        folders.append(folder)
        train(config.model_dump(), folder, resume=True, progress=False)

    monkeypatch.setattr(LocalJobs, "run", run)
    return folders


def test_seeds_from_the_command_then_one_more(ludi, tmp_path, runs_here):
    (tmp_path / "run.json").write_text(json.dumps(CONFIG))
    done = ludi("sweep", "run.json", "--out", "out", "--seeds", 2)
    assert "seed 1:" in done.stdout, done.stderr
    with pytest.raises(LudiError, match="--resume"):
        sweep(CONFIG, tmp_path / "out")
    with pytest.raises(LudiError, match="gamma was"):
        sweep(CONFIG, tmp_path / "out", {"gamma": 0.5}, resume=True)
    (trial,) = sweep(CONFIG, tmp_path / "out", resume=True, workers=1, progress=False)["trials"]
    assert runs_here == [tmp_path / "out" / "seed-2"]
    scores = list(trial["scores"].values())
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (trial["mean"], trial["low"], trial["high"]) == pytest.approx(
        (np.mean(scores), *expected)
    )


def test_a_resumed_search_draws_what_an_unbroken_one_does_and_outlives_bad_trials(
    tmp_path, runs_here
):
    search = {
        "learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
        "n_epochs": {"low": 1, "high": 3},
    }
    search |= {
        "n_steps": [8, 9],
        "batch_size": [7, 63],
    }  # each fits the config, but not with n_steps 8
    config = {**CONFIG, "n_envs": 8, "n_steps": 10, "sweep": {"search": search, "seeds": [4]}}
    options = {"workers": 1, "progress": False}
    unbroken = sweep(config, tmp_path / "a", trials=5, **options)
    sweep(config, tmp_path / "b", trials=3, **options)
    resumed = sweep(config, tmp_path / "b", trials=5, resume=True, **options)
    assert resumed == unbroken
    failures = [trial["failure"] for trial in unbroken["trials"] if trial["mean"] is None]
    assert failures
    assert all("one sample" in failure for failure in failures)
    assert len(runs_here) == 2 * (5 - len(failures))
    best = unbroken["trials"][unbroken["best"]]
    used = load_config(tmp_path / "a" / best["folder"] / "seed-4" / "config.yaml")
    assert used.learning_rate.startswith("lin_")
    assert {key: getattr(used, key) for key in search} == best["values"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": {"gama": [1]}}, "did you mean 'gamma'"),
        ({"search": {"gamma": {"low": 0.5, "high": 2}}}, "less than or equal to 1"),
        ({"search": {"gamma": {"low": 0.5}}}, "a range"),
        ({"seeds": 0}, "from 1 to"),
        ({"seeds": [1, 1]}, "different seeds"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(LudiError, match=message):
        sweep(CONFIG, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_ray_gives_the_same_weights_and_is_sent_the_users_files(ludi, tmp_path, ray_cluster):  # noqa: F811
    (tmp_path / "banker.py").write_text(
        "class Agent:\n    def act(self, observation, mask):\n        return 0\n"
    )
    (path := tmp_path / "run.json").write_text(
        json.dumps({**CONFIG, "env_kwargs": {"opponent": "banker.py:Agent"}})
    )
    done = ludi("sweep", path, "--out", "out", "--seeds", 1, "--ray", ray_cluster.address)
    assert done.returncode == 0, done.stderr
    remote, local = tmp_path / "out" / "seed-0", train(path, tmp_path / "local", progress=False)
    for name in ("model.safetensors", "config.yaml"):
        assert (remote / name).read_bytes() == (local / name).read_bytes()
