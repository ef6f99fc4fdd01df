"""Write the installed release's folder of files, and what it gives when it reads them.

PYTHONPATH=tests python -m release.write_files
"""

import contextlib
import json
import lzma
import pickle
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import gymnasium as gym
import numpy as np
from sb3_contrib import MaskablePPO

import ludi_envs
import ludi_train
from ludi_agents import networks
from ludi_arena import run_tournament
from release import interface, playthroughs, readers
from release.readers import BISTRIO, RACE, SHORT
from release.support import ROOT, ludi, step_vector, working_copy

TINY = {"n_envs": 4, "n_steps": 8, "batch_size": 16, "n_epochs": 1, "learning_rate": "lin_5e-3"}
RUN = {
    **TINY,
    "env": RACE,
    "env_kwargs": SHORT[RACE],
    "policy": "RoutePolicy",
    "policy_kwargs": {"net_arch": [8], "activation_fn": "Tanh"},
    "n_timesteps": 64,
    "opponents": [{"agent": "heuristic", "weight": 0.2}, "random"],
    "self_play": {"weight": 2, "size": 2, "every": 32},
    "evaluation": {"games": 2, "opponents": ["random"]},
}
SWEEP = {
    **TINY,
    "env": BISTRIO,
    "env_kwargs": {"players": 1, "rounds": 1},
    "policy_kwargs": {"net_arch": [2], "ortho_init": False},
    "n_timesteps": 32,
    "evaluation": {"games": 4, "regret": False},
    "sweep": {
        "seeds": [3],
        "trials": 1,
        "trials_at_once": 1,
        "search": {
            "learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
            "n_epochs": {"choices": [1, 2]},
        },
    },
}
TOURNAMENTS = {
    "duel": {
        "env": RACE,
        "env_kwargs": {"variant": "small", "max_turns": 10},
        "agents": [{"name": "search", "agent": "mcts(simulations=20)"}, "heuristic", "random"],
        "mode": "gauntlet",
        "games": 6,
        "seed": 7,
        "move_timeout": 120,
        "load_timeout": 120,
        "sprt": None,
    },
    "three-seats": {
        "env": BISTRIO,
        "env_kwargs": {"players": 3, "rounds": 2},
        "agents": ["heuristic", "random", "expected_points", "shaky=shaky.py:Shaky"],
        "games": 9,
    },
    "pretrained": {
        "env": BISTRIO,
        "env_kwargs": {"rounds": 2},
        "agents": ["pretrained", "heuristic"],
        "games": 12,
    },
}
# A pickled `optimal` holds 4 MB of tables.
PACKING = [{"id": lzma.FILTER_DELTA, "dist": 2}, {"id": lzma.FILTER_LZMA2}]
SHAKY = '''\
class Shaky:
    """Banks, but forfeits on some scores."""

    def __init__(self, game):
        self.game = game

    def act(self, observation, action_mask):
        score = int(self.game.layout.read(observation, "score"))
        if score % 5 == 1:
            raise RuntimeError("out of order")
        return -1 if score % 5 == 2 else 0
'''


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=1) + "\n"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_training(folder):
    ludi_train.train(RUN, folder / "run", progress=False)
    ludi_train.sweep(write(folder / "sweep.json", SWEEP), folder / "sweep", progress=False)
    for path in list(folder.rglob("tensorboard")):
        shutil.rmtree(path)
    (folder / "zips").mkdir()
    for policy, env_id in readers.ZIPS.items():
        env = gym.make(env_id, **SHORT[env_id])
        options = {"rules": env.unwrapped.game.options, "net_arch": [8]}
        options |= {"rank": 8} if policy == "DicePolicy" else {}
        settings = {"n_steps": 16, "batch_size": 16, "learning_rate": 0.02, "seed": 0}
        model = MaskablePPO(getattr(networks, policy), env, policy_kwargs=options, **settings)
        model.learn(16).save(folder / "zips" / f"{policy}.zip")


def write_tournaments(folder):
    write(folder / "tournaments" / "shaky.py", SHAKY)
    for name, config in TOURNAMENTS.items():
        out = folder / "tournaments" / name
        run_tournament(write(out.with_suffix(".json"), config), out=out, workers=1)
        lines = (out / "games.jsonl").read_bytes().splitlines(keepends=True)
        forfeited = [line for line in lines if json.loads(line)["result"]["forfeit"]]
        write(folder / "records" / f"{name}.jsonl", b"".join([lines[0], *forfeited[:1]]))
        write(out / "games.jsonl", b"".join(lines[: len(lines) // 2])[:-40])
        for report in ("results.json", "standings.csv", "report.html"):
            (out / report).unlink()
        plan = out / "tournament.json"
        write(plan, plan.read_text("utf-8").replace(str(folder), ROOT))
    played = folder / "records" / "played.jsonl"
    ludi("play", BISTRIO, "--seed=1", "--terminal", "--save", played, typed="bank\n" * 5)
    ludi("play", RACE, "--seed=1", "--terminal", "--save", played, typed="0 0\n0 1\n0 2\n")
    ludi("evaluate", *readers.EVALUATION, "--out", folder / "evaluation.jsonl")


def write_environments(folder):
    (folder / "batches").mkdir()
    for env_id, options in readers.BATCHES.items():
        envs = gym.make_vec(env_id, **options)
        envs.reset(seed=3)
        step_vector(envs, 3)
        np.savez(folder / "batches" / f"{env_id}.npz", **envs.save())
        spec = gym.make(env_id, opponent="heuristic", **SHORT[env_id]).spec
        write(folder / "specs" / f"{env_id}.json", spec.to_json() + "\n")
    makers = {
        "single": gym.make,
        "vector": lambda env_id, **options: gym.make_vec(env_id, num_envs=3, **options),
        "turns": ludi_envs.make_aec,
    }
    for name, (env_id, options) in readers.PICKLES.items():
        form = name.partition("-")[0]
        env = makers[form](env_id, **SHORT[env_id], **options)
        env.reset(seed=6)
        readers.STEPPERS[form](env, 2)
        packed = lzma.compress(pickle.dumps(env), filters=PACKING)
        write(folder / "pickles" / f"{name}.pickle.xz", packed)


def write_expected(release, scratch):
    expected = release / "expected"
    for name, reader in readers.READERS.items():
        write(expected / f"{name}.json", reader(working_copy(release, scratch / name)))
    for env_id, agents in playthroughs.AGENTS.items():
        for agent in agents:
            text = playthroughs.playthroughs(env_id, agent)
            write(expected / "playthroughs" / f"{env_id}-{agent}.txt", text)
    commands = ["ludi", *(f"ludi {command}" for command in interface.COMMANDS)]
    write(expected / "flags.json", {command: interface.flags(command) for command in commands})
    write(expected / "signatures.json", interface.signatures())


def main():
    release = Path(__file__).resolve().parent / version("ludi-envs")
    if release.exists():
        raise SystemExit(f"{release} exists, and a released folder is never written again")
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        folder = Path(name).resolve() / "written"
        write_training(folder)
        write_tournaments(folder)
        write_environments(folder)
        shutil.copytree(
            folder, release, ignore=shutil.ignore_patterns("__pycache__", "*lock", "*.png")
        )
        write_expected(release, Path(name))


if __name__ == "__main__":
    main()
