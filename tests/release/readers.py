"""Opening and resuming a release's files. Each reader returns plain data to compare."""

import csv
import lzma
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import torch
from gymnasium.envs.registration import EnvSpec
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO

import ludi_envs
import ludi_train
from ludi_agents import make_agent
from ludi_arena import evaluate, run_tournament
from release import interface
from release.support import (
    TOLERANCE,
    ludi,
    read_json,
    read_lines,
    some_legal,
    step_single,
    step_turn_by_turn,
    step_vector,
)

BISTRIO, RACE = "Bistrio-v0", "PictoRace-v0"
SHORT = {BISTRIO: {"rounds": 2}, RACE: {"max_turns": 6}}
ZIPS = {"DicePolicy": BISTRIO, "OddsPolicy": BISTRIO, "RoutePolicy": RACE}
TOURNAMENTS = ("duel", "three-seats", "pretrained")
BATCHES = {
    BISTRIO: {"num_envs": 4, "rounds": 2, "players": 3},
    RACE: {"num_envs": 4, "max_turns": 6, "opponent": "heuristic"},
}
PICKLES = {
    "single-bistrio": (BISTRIO, {"render_mode": "ansi"}),
    "single-bistrio-optimal": (BISTRIO, {"opponent": "optimal", "variant": "set_aside"}),
    "single-bistrio-heuristic": (BISTRIO, {"players": 3, "opponent": ["heuristic", "random"]}),
    "single-bistrio-mcts": (BISTRIO, {"opponent": "mcts(simulations=20)"}),
    "single-race-heuristic": (RACE, {"opponent": "heuristic", "seat": 1}),
    "single-race-mcts": (RACE, {"opponent": "mcts(simulations=20)", "illegal_action": "raise"}),
    "vector-bistrio": (BISTRIO, {"opponent": "heuristic", "autoreset_mode": "same_step"}),
    "vector-race": (RACE, {"players": 3, "max_episode_steps": 5, "threads": 1}),
    "vector-race-heuristic": (RACE, {"opponent": "heuristic"}),
    "turns-bistrio": (BISTRIO, {"variant": "set_aside"}),
    "turns-race": (RACE, {"players": 3, "variant": "jungle_easy"}),
}
STEPPERS = {"single": step_single, "vector": step_vector, "turns": step_turn_by_turn}
EVALUATION = (BISTRIO, "heuristic", "--games=12", "--seed=4", "--set", "rounds=2", "--no-regret")


def run_folder(folder):
    run = folder / "run"
    env = gym.make(RACE, **SHORT[RACE])
    make_agent(str(run / "best"), env)
    opened = _network(ludi_train.load_ppo(run).policy, make_agent(str(run), env), env)
    ludi_train.train(run / "config.yaml", run, {"n_timesteps": 96}, resume=True, progress=False)
    with (run / "progress.csv").open(newline="") as file:
        steps = [int(row["time/total_timesteps"]) for row in csv.DictReader(file)]
    weights = load_file(run / "model.safetensors")
    samples = {name: weights[name].ravel()[:4].tolist() for name in sorted(weights)}
    return {"opened": opened, "steps": steps, "resumed": samples}


def sweep(folder):
    config, out = folder / "sweep.json", folder / "sweep"
    results = ludi_train.sweep(config, out, trials=2, workers=1, resume=True, progress=False)
    return {key: results[key] for key in ("seeds", "best", "trials")}


def tournament(name, folder):
    out = folder / "tournaments" / name
    ludi("report", out)
    unfinished = read_json(out / "results.json")
    if name == "duel":  # by its config, which has every key
        run_tournament(out.with_suffix(".json"), out=out, workers=1, resume=True)
    else:
        ludi("tournament", "--out", out, "--resume", "--workers=1")
    results = read_json(out / "results.json")
    keys = ("games", "finished", "standings", "pairings", "seats", "draw_rate", "game_length")
    return {
        "unfinished": {key: unfinished[key] for key in keys[:2]},
        "results": {key: results[key] for key in keys},
        "games": [_summary(record) for record in read_lines(out / "games.jsonl")],
    }


def records(folder):
    """`ludi replay` refuses a record whose moves do not lead to its result."""
    starts = {}
    for path in sorted((folder / "records").iterdir()):
        for number, record in enumerate(read_lines(path)):
            assert ludi("replay", path, "--game", number, "--terminal")
            game = ludi_envs.make_game(record["game"], **record["rules"])
            starts[f"{path.name} {number}"] = game.dump(game.load(record["position"]))
    return starts


def evaluation(folder):
    ludi("evaluate", *EVALUATION, "--out", folder / "again.jsonl")
    for row, old in zip(
        read_lines(folder / "again.jsonl"), read_lines(folder / "evaluation.jsonl"), strict=True
    ):
        assert row.items() >= {key: old[key] for key in old if key != "format"}.items()
    result = evaluate(BISTRIO, "heuristic", games=12, seed=4, players=1, rounds=1)
    figures = {key: result[key] for key in ("mean", "low", "high", "games", "forfeits")}
    return {**figures, "share_of_optimum": result["regret"]["share_of_optimum"]}


def saved_batch(env_id, folder):
    envs = gym.make_vec(env_id, **BATCHES[env_id])
    with np.load(folder / "batches" / f"{env_id}.npz") as saved:
        envs.restore(dict(saved))
    return step_vector(envs, 20)


def sb3_zip(policy, folder):
    path, env = folder / "zips" / f"{policy}.zip", gym.make(ZIPS[policy], **SHORT[ZIPS[policy]])
    model = MaskablePPO.load(path, env=env, device="cpu")  # which compares the spaces
    return _network(model.policy, make_agent(str(path), env), env)


def gymnasium_spec(env_id, folder):
    spec = EnvSpec.from_json((folder / "specs" / f"{env_id}.json").read_text("utf-8"))
    env, envs = gym.make(spec), gym.make_vec(spec, num_envs=2)
    env.reset(seed=5)
    envs.reset(seed=5)
    return {"single": step_single(env, 12), "vector": step_vector(envs, 12)}


def pickled(name, folder):
    env = pickle.loads(lzma.decompress((folder / "pickles" / f"{name}.pickle.xz").read_bytes()))
    step = STEPPERS[name.partition("-")[0]]
    seen = step(env, 15)
    env = pickle.loads(pickle.dumps(env))
    seen += step(env, 15)
    env.reset(seed=1)
    return seen + step(env, 5)


def _network(policy, agent, env):
    """What a network makes of a few positions. Its agent must play a likeliest action in each."""
    figures = []
    observation, info = env.reset(seed=2)
    for step in range(4):
        mask = info["action_mask"]
        with torch.no_grad():
            tensor = torch.as_tensor(observation[None])
            logits = policy.get_distribution(tensor, mask[None]).distribution.logits[0].numpy()
            value = policy.predict_values(tensor).item()
        assert logits[agent.act(observation, mask)] >= logits.max() - TOLERANCE
        figures.append({"value": value, "logits": logits[np.flatnonzero(mask)[:5]].tolist()})
        observation, _, over, _, info = env.step(some_legal(mask, step))
        if over:
            observation, info = env.reset()
    return figures


def _summary(record):
    result = record["result"]
    forfeit = result["forfeit"] and (result["forfeit"]["seat"], result["forfeit"]["kind"])
    return (
        f"deal {record['deal']} {record['seats']} {record['actions']} "
        f"shares {[round(share, 4) for share in result['shares']]} forfeit {forfeit}"
    )


READERS = {
    "run": run_folder,
    "sweep": sweep,
    "records": records,
    "evaluation": evaluation,
    **{f"tournament-{name}": partial(tournament, name) for name in TOURNAMENTS},
    **{f"batch-{env_id}": partial(saved_batch, env_id) for env_id in BATCHES},
    **{f"zip-{policy}": partial(sb3_zip, policy) for policy in ZIPS},
    **{f"spec-{env_id}": partial(gymnasium_spec, env_id) for env_id in SHORT},
    **{f"pickle-{name}": partial(pickled, name) for name in PICKLES},
    "spaces": lambda folder: interface.spaces(),
    "training-defaults": lambda folder: interface.training_defaults(),
}
