"""What the shipped configs learn: `python benchmarks/learning.py --out DIR [CONFIG…]`.

Trains each config on three seeds, then measures each run on deals that it has never seen.
Whatever DIR already holds is kept, so the script can be stopped, and run again or side by side.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from markdown_table import row, table

from ludi_arena import evaluate
from ludi_train import train
from ludi_train.config import load_config
from ludi_train.run_folder import SCORE, STEPS, read_progress

SEEDS = (0, 1, 2)
ALONE = None
# By config: each opponent, and the games to play against it. `race` is that config's run.
MATCHES = {
    "bistrio-quick": {ALONE: 100_000},
    "bistrio-mlp": {ALONE: 100_000},
    "bistrio-solo": {ALONE: 100_000},
    "bistrio": {"optimal": 40_000},
    "race-quick": {"random": 2000, "heuristic": 2000},
    "race-mlp": {"random": 2000, "heuristic": 2000},
    "race": {"random": 2000, "heuristic": 4000, "mcts": 120},
    "race-selfplay": {"race": 4000, "random": 2000, "heuristic": 4000, "mcts": 120},
}


def trained(out: Path, name: str, seed: int) -> Path:
    run = out / name / f"seed-{seed}"
    if not (run / "curve.png").exists():
        started = time.process_time()
        train(name, run, {"seed": seed}, resume=True, progress=False)
        remember(run, "cpu_seconds", lambda: time.process_time() - started)
    return run


def remember(run: Path, key: str, measure):
    path = run / f"measured-{key}.json"
    if not path.exists():
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def result(out: Path, name: str, seed: int, opponent: str | None) -> str:
    run, game, games = (
        trained(out, name, seed),
        load_config(name).make_game(),
        MATCHES[name][opponent],
    )
    rival = trained(out, opponent, seed) if opponent in MATCHES else opponent or "random"
    found = remember(
        run,
        opponent or "alone",
        lambda: evaluate(game, run, games, opponent=rival, regret=opponent is ALONE),
    )
    if opponent is ALONE:
        return f"{found['mean']:.2f} ({found['regret']['share_of_optimum']:.1%})"
    return f"{found['share']:.1%} ± {50 * (found['share_high'] - found['share_low']):.1f}"


def cost(out: Path, name: str) -> str:
    runs = [trained(out, name, seed) for seed in SEEDS]
    minutes = max(remember(run, "cpu_seconds", lambda: float("nan")) for run in runs) / 60
    rows = [line for run in runs for line in read_progress(run)[1:]]
    games, drawn = (
        np.mean([line.get(f"time/{part}_share", 0) for line in rows])
        for part in ("env", "opponents")
    )
    share = f"{games:.0%}" + (f", and {drawn:.0%} in its opponents" if drawn else "")
    return f"{load_config(name).n_timesteps / 1e6:g} M | {minutes:.1f} | {share}"


def plot(out: Path, names: list[str]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.4), dpi=100, layout="constrained")
    panels = {
        "Bistrio alone: points a turn": (("bistrio-solo", "bistrio-mlp"), SCORE),
        "Bistrio: share against heuristic": (("bistrio",), "eval/vs_heuristic/share"),
        "Picto Race: share against heuristic": (
            ("race", "race-selfplay", "race-mlp"),
            "eval/vs_heuristic/share",
        ),
    }
    for axes, (title, (configs, column)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for index, name in enumerate(config for config in configs if config in names):
            for seed in SEEDS:
                rows = [line for line in read_progress(trained(out, name, seed)) if column in line]
                points = np.transpose([(line[STEPS] / 1e6, line[column]) for line in rows])
                label = name if seed == SEEDS[0] else None
                axes.plot(
                    *points, color=f"C{index}", linestyle=("-", "--", ":")[index], label=label
                )
            axes.legend(loc="center right")
        axes.set(title=title, xlabel="million steps")
        axes.grid(alpha=0.3)
    figure.savefig(out / "learning.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", metavar="CONFIG", help=", ".join(MATCHES))
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    arguments = parser.parse_args()
    out, names = arguments.out, arguments.configs or list(MATCHES)
    if not set(names) <= set(MATCHES):
        parser.error(f"choose from: {', '.join(MATCHES)}")
    table("config", "against", *(f"seed {seed}" for seed in SEEDS))
    for name in names:
        for opponent in MATCHES[name]:
            cells = [result(out, name, seed, opponent) for seed in SEEDS]
            row(f"`{name}`", f"`{opponent}`" if opponent else "alone", *cells)
    table("config", "steps", "minutes of one core", "time in the environment")
    for name in names:
        row(f"`{name}`", cost(out, name))
    plot(out, names)
