"""What the shipped networks and configs reach: `python benchmarks/learning.py --out DIR [NAME…]`.

A NAME is `pretrained`, `baselines`, or a config, which is swept over three seeds. Every agent is
measured on deals that it has never seen. The runs in DIR are kept, so the script can be stopped and
run again. It draws the configs' curves in DIR/report.
"""

import argparse
import json
import os
import shutil
from pathlib import Path

from markdown_table import row, table

from ludi_arena import evaluate
from ludi_envs import make_game
from ludi_train import report, sweep
from ludi_train.config import load_config
from ludi_train.sweeps.results import run_folder_of

SEEDS = (0, 1, 2)
ALONE = "alone"
# By config: each opponent, and the games to play against it. `race` is that config's run.
MATCHES = {
    "bistrio-aside": {ALONE: 10_000},
    "race-graph": {"heuristic": 4000, "random": 1000},
    "race-cnn": {"heuristic": 1000, "random": 1000},
    "bistrio-quick": {ALONE: 100_000},
    "bistrio-mlp": {ALONE: 100_000},
    "bistrio-solo": {ALONE: 100_000},
    "bistrio": {"optimal": 40_000},
    "race-quick": {"random": 2000, "heuristic": 2000},
    "race-mlp": {"random": 2000, "heuristic": 2000},
    "race": {"random": 2000, "heuristic": 4000, "mcts": 120},
    "race-selfplay": {"race": 4000, "random": 2000, "heuristic": 4000, "mcts": 120},
}
RECOMMENDED = {"bistrio-aside": ALONE, "race-graph": "heuristic", "race-cnn": "random"}


def remember(path: Path, measure):
    if not path.exists():
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def trained(out: Path, name: str, seed: int) -> tuple[Path, float]:
    """A run's folder, and the CPU seconds that its process took."""

    def train() -> tuple[dict, float]:
        # One opponent for all, so that a game's curves share a panel. It does not change the run.
        overrides = {} if ALONE in MATCHES[name] else {"evaluation.opponents": ["heuristic"]}
        seeds, before = SEEDS[: SEEDS.index(seed) + 1], children_seconds()
        results = sweep(name, out / name, overrides, seeds=seeds, workers=1, resume=True)
        return results["trials"][0], children_seconds() - before

    trial, seconds = remember(out / f"{name}-{seed}.json", train)
    return run_folder_of(out / name, trial, seed), seconds


def cell(found: dict) -> str:
    if found.get("share") is None:
        return f"{found['mean']:.2f} ({found['regret']['share_of_optimum']:.1%})"
    return f"{found['share']:.1%} ± {50 * (found['share_high'] - found['share_low']):.1f}"


def measure(game, agent, opponent, games: int) -> dict:
    if opponent == ALONE:
        return evaluate(game, agent, games)
    return evaluate(game, agent, games, opponent=opponent, regret=False)


def result(out: Path, name: str, seed: int, opponent: str) -> str:
    game, run = load_config(name).make_game(), trained(out, name, seed)[0]
    rival = trained(out, opponent, seed)[0] if opponent in MATCHES else opponent
    path = out / f"{name}-{seed}-{opponent}.json"
    return cell(remember(path, lambda: measure(game, run, rival, MATCHES[name][opponent])))


def show_configs(out: Path, names: list[str]) -> None:
    table("config", "against", *(f"seed {seed}" for seed in SEEDS))
    for name in names:
        for opponent in MATCHES[name]:
            cells = [result(out, name, seed, opponent) for seed in SEEDS]
            row(f"`{name}`", ALONE if opponent == ALONE else f"`{opponent}`", *cells)
    table("config", "steps", "minutes of one core")
    for name in names:
        minutes = max(trained(out, name, seed)[1] for seed in SEEDS) / 60
        row(f"`{name}`", f"{load_config(name).n_timesteps / 1e6:g} M", f"{minutes:.1f}")
    shutil.rmtree(out / "report", ignore_errors=True)
    report([out / name for name in names], out / "report")


def show_baselines() -> None:
    table("setting of", "against", "`random`", "`heuristic`")
    for name, opponent in RECOMMENDED.items():
        game, games = load_config(name).make_game(), MATCHES[name][opponent]
        found = (measure(game, agent, opponent, games) for agent in ("random", "heuristic"))
        row(f"`{name}`", opponent, *map(cell, found))


def show_pretrained() -> None:
    table("Bistrio", "run rule", "alone: points (share of the optimum)", "against `heuristic`")
    for variant in ("standard", "four_rolls", "set_aside"):
        for runs in ("permissive", "purist"):
            game = make_game("Bistrio", variant=variant, runs=runs)
            alone = measure(game.with_options(players=1), "pretrained", ALONE, 1000)
            against = measure(game, "pretrained", "heuristic", 10_000)
            row(f"`{variant}`", runs, cell(alone), cell(against))
    table("Picto Race", "against `heuristic`")
    for variant in ("standard", "small", "jungle_easy", "jungle_hard"):
        game = make_game("PictoRace", variant=variant)
        row(f"`{variant}`", cell(measure(game, "pretrained", "heuristic", 2000)))


if __name__ == "__main__":
    choices = [*MATCHES, "baselines", "pretrained"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(choices))
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    arguments = parser.parse_args()
    names = arguments.names or choices
    if not set(names) <= set(choices):
        parser.error(f"choose from: {', '.join(choices)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    if configs := [name for name in names if name in MATCHES]:
        show_configs(arguments.out, configs)
    if "baselines" in names:
        show_baselines()
    if "pretrained" in names:
        show_pretrained()
