"""The tables of docs/tournaments.md and docs/competition.md.

python benchmarks/tournaments.py [speed] [workers] [competition] [coverage] [sprt]
"""

import contextlib
import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from markdown_table import row
from simulated_games import coverage as simulate_coverage
from simulated_games import sprt_outcomes

from ludi_arena import evaluate
from ludi_envs import make_game

SLOW_AGENT = """
import time

class Agent:
    def act(self, observation, action_mask):
        end = time.process_time() + 0.02
        while time.process_time() < end:
            pass
        return 0
"""
# With no seed_game, so it is built anew, and reads its weights again, for every game.
TORCH_AGENT = """
import torch
from torch import nn

def network(inputs, actions):
    layers = nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, actions)
    return nn.Sequential(*layers)

class Agent:
    def __init__(self):
        self.network = network({inputs}, {actions})
        self.network.load_state_dict(torch.load("weights.pt"))

    @torch.no_grad()
    def act(self, observation, action_mask):
        scores = self.network(torch.from_numpy(observation))
        return scores.masked_fill(torch.from_numpy(action_mask == 0), -1e9).argmax()
"""
# In a process of its own, so that the peak is this tournament's alone.
MEASURED = """
import resource, runpy, sys
try:
    runpy.run_module("ludi_cli", run_name="__main__")
finally:
    both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(max(usage.ru_maxrss for usage in both) / (2**20 if sys.platform == "darwin" else 2**10))
"""
LUCK = "a deal's luck favours"
FAVOURED = {"none": "nobody", "seat": "the seat", "agent": "the agent"}
HEURISTIC_POINTS_A_TURN = 18.821283299  # exact, from the odds of every throw


def tournament(*arguments):
    """The seconds, the largest process's megabytes, and the records' megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "slow.py").write_text(SLOW_AGENT)
        command = [sys.executable, "-c", MEASURED, "tournament", *map(str, arguments), "--out", "t"]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        seconds = time.perf_counter() - start
        size = (Path(folder) / "t" / "games.jsonl").stat().st_size / 2**20
    return seconds, float(done.stdout.split()[-1]), size


def speed():
    header("`heuristic` against `random`", "games", "time", "largest process", "records")
    for game, sizes in (("Bistrio", (100_000, 1_000_000)), ("PictoRace", (20_000,))):
        tournament(game, "heuristic", "random", "--games", 2)  # compiles, on first use
        for games in sizes:
            figures = tournament(game, "heuristic", "random", "--games", games, "--workers", 2)
            row(
                game,
                f"{games:,}",
                *map(str.format, ("{:.1f} s", "{:.0f} MB", "{:.0f} MB"), figures),
            )


def workers():
    header("games of an agent that takes 20 ms a move", "1 worker", "2 workers", "speed-up")
    match = "Bistrio", "slow.py:Agent", "random", "--games"
    tournament(*match, 2)
    for games in (200, 500):
        one, two = (tournament(*match, games, "--workers", count)[0] for count in (1, 2))
        row(games, f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×")


def competition(games=("Bistrio", "PictoRace"), entrants=30, each=100):
    header(f"{entrants} torch entrants", "games", "moves", "time", "CPU time", "memory", "resident")
    for game in games:
        with tempfile.TemporaryDirectory() as folder:
            write_entries(Path(folder) / "entries", make_game(game), entrants)
            options = "--entries=entries", f"--games={each}", "--workers=2", "--out=t"
            command = [sys.executable, "-m", "ludi_cli", "tournament", game, *options]
            seconds, cpu, memory, resident = watched(command, folder)
            results = json.loads((Path(folder) / "t" / "results.json").read_text())
        assert results["finished"]
        assert not results["forfeits"]
        moves = sum(timing["moves"] for timing in results["timings"])
        figures = f"{seconds:.0f} s", f"{cpu:.0f} s", f"{memory:.1f} GB", f"{resident:.1f} GB"
        row(game, f"{results['games']:,}", f"{moves:,}", *figures)


def write_entries(folder, game, count):
    """Untrained networks, whose races nearly all last until the turn limit."""
    import torch

    sizes = {"inputs": game.layout.size, "actions": game.n_actions}
    for number in range(count):
        entry = folder / f"student{number:02}"
        entry.mkdir(parents=True)
        (entry / "agent.py").write_text(TORCH_AGENT.format(**sizes))
        torch.manual_seed(number)
        network = runpy.run_path(entry / "agent.py")["network"](**sizes)
        torch.save(network.state_dict(), entry / "weights.pt")


def watched(command, folder):
    """The seconds and CPU seconds of a command, and the peak gigabytes of all its processes.

    The first peak counts a shared library once, and the second once for each process.
    """
    start, cpu, memory, resident = time.perf_counter(), sum(os.times()[2:4]), 0, 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while True:
            with contextlib.suppress(psutil.Error):  # one of them has just ended
                held = [p.memory_full_info() for p in (process, *process.children(recursive=True))]
                memory = max(memory, sum(getattr(part, "pss", part.uss) for part in held))
                resident = max(resident, sum(part.rss for part in held))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(5)
                break
    return time.perf_counter() - start, sum(os.times()[2:4]) - cpu, memory / 1e9, resident / 1e9


def coverage():
    header("true ratings", "seats", "deals", LUCK, "ratings", "pairings", "seats' shares")
    four, five = [0, 50, 100, 300], [0, 30, 60, 120, 240]
    for elos, seats, deals, luck, mode in (
        ([0, 100], 2, 25, "none", "round_robin"),
        ([0, 100], 2, 100, "seat", "round_robin"),
        ([0, 400], 2, 250, "agent", "round_robin"),
        (four, 2, 100, "seat", "round_robin"),
        (four, 2, 100, "agent", "gauntlet"),
        (five, 3, 50, "seat", "round_robin"),
        (five, 4, 100, "agent", "round_robin"),
    ):
        held = simulate_coverage(elos, seats, deals, luck, runs=2000, mode=mode)
        ratings = ", ".join(map(str, elos)) + (" (gauntlet)" if mode == "gauntlet" else "")
        row(ratings, seats, deals, FAVOURED[luck], *(f"{share:.1%}" for share in held.values()))
    options = {"regret": False, "players": 1, "rounds": 1}
    runs = [evaluate("Bistrio", "heuristic", 200, seed, **options) for seed in range(2000)]
    held = sum(run["low"] <= HEURISTIC_POINTS_A_TURN <= run["high"] for run in runs) / len(runs)
    print(f"\n`evaluate`, 200 real turns of `heuristic`: {held:.1%}")


def sprt():
    header("bounds", LUCK, "H1 accepted at ELO0", "H0 accepted at ELO1", "games, on average")
    for elo0, elo1, luck in (
        (0, 10, "seat"),
        (0, 30, "none"),
        (0, 30, "agent"),
        (-50, 50, "seat"),
        (0, 200, "none"),
    ):
        false_h1, games0 = sprt_outcomes(elo0, elo1, elo0, luck, runs=2000)
        true_h1, games1 = sprt_outcomes(elo0, elo1, elo1, luck, runs=2000, seed=1)
        games = f"{(games0 + games1) / 2:,.0f}"
        row(f"{elo0}, {elo1}", FAVOURED[luck], f"{false_h1:.1%}", f"{1 - true_h1:.1%}", games)


def header(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


SECTIONS = speed, workers, competition, coverage, sprt

if __name__ == "__main__":
    sections = {section.__name__: section for section in SECTIONS}
    if unknown := set(sys.argv[1:]) - set(sections):
        sys.exit(f"unknown section {unknown.pop()!r}; choose from: {', '.join(sections)}")
    for name in sys.argv[1:] or sections:
        sections[name]()
