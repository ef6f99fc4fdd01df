"""Ludi's speed beside its peers', in one run on one core: `python benchmarks/speed.py [SECTION…]`.

Needs the `peers` dependency group. Choosing the learner's legal actions is never timed.
"""

import argparse
import contextlib
import functools
import io
import json
import os
import re
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import gymnasium as gym
import steppers
from markdown_table import row, table
from steppers import Stepper, every_seat, one_round, single, turn_by_turn, vector, warmed_up

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"
RELEASE = "d88d76c"
DICE, RACE = "Bistrio-v0", "PictoRace-v0"
GAMES = {"Bistrio": DICE, "Picto Race": RACE}
ROUNDS = 7


def medians(*rounds: Callable[[], float], count: int = ROUNDS) -> list[float]:
    """Each one's median rate. They take turns, so that drift touches all alike."""
    samples = [[measure() for measure in rounds] for _ in range(count)]
    return [statistics.median(own) for own in zip(*samples, strict=True)]


def rates(*steps: Stepper, warm_up: int = 120, count: int = ROUNDS) -> list[float]:
    rounds = (functools.partial(one_round, warmed_up(step, warm_up)) for step in steps)
    return medians(*rounds, count=count)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    if not hasattr(os, "sched_setaffinity"):
        print("(this system cannot pin a process to one core)", file=sys.stderr)
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def figure(rate: float) -> str:
    return f"{rate / 1e6:.1f} M" if rate >= 1e6 else f"{rate / 1e3:.0f} k"


def times(ratio: float) -> str:
    return f"{ratio:.{1 if ratio >= 2.5 else 2}f}×"


def compare(ours: str, own: Stepper, peer: str, theirs: Stepper) -> None:
    own_rate, their_rate = rates(own, theirs)
    row(ours, figure(own_rate), peer, figure(their_rate), times(own_rate / their_rate))


@one_core()
def batches() -> None:
    table("Ludi", "steps a second", "peer", "steps a second", "ratio")
    peers = {DICE: "connect_four", RACE: "othello"}
    for title, env_id in GAMES.items():
        peer = f"Pgx `{peers[env_id]}`", steppers.pgx(peers[env_id])
        compare(f"{title}, `make_batch`", every_seat(env_id), *peer)
        for form in ("planes", "graph") if env_id == RACE else ():
            compare(
                f'{title}, `make_batch` with `"{form}"`', every_seat(RACE, observation=form), *peer
            )
        for agent in ("random", "heuristic"):
            compare(f"{title}, batch against `{agent}`", vector(env_id, opponent=agent), *peer)


@one_core()
def singles() -> None:
    with warnings.catch_warnings(action="ignore"):
        from pettingzoo.classic import connect_four_v3

    table("Ludi", "steps a second", "peer", "steps a second", "ratio")
    lake = "`FrozenLake-v1`", single("FrozenLake-v1")
    four = "PettingZoo `connect_four`", turn_by_turn(connect_four_v3.env())
    for title, env_id in GAMES.items():
        for agent in ("random", "heuristic"):
            compare(f"{title}, `gym.make` against `{agent}`", single(env_id, opponent=agent), *lake)
        compare(f"{title}, turn by turn", turn_by_turn(env_id), *four)


@one_core()
def states() -> None:
    table("game", "`game.play`, states a second", "its cost in `make_batch` steps")
    for title, env_id in GAMES.items():
        play, step = rates(steppers.many_states(env_id), every_seat(env_id), count=5)
        row(title, figure(play), f"{step / play:.1f}")


def options() -> None:
    table("batch against `random`", *GAMES)
    with one_core():
        same_step = (vector(env_id, autoreset_mode="same_step") for env_id in GAMES.values())
        row("1,024 games, same-step autoreset", *map(figure, rates(*same_step, count=5)))
    cells = []
    for env_id in GAMES.values():
        one, two = rates(*(vector(env_id, 16_384, threads=n) for n in (1, 2)), warm_up=5, count=5)
        cells.append(f"{figure(two)} ({two / one:.1f}× one thread)")
    row("16,384 games, `threads=2`", *cells)


@one_core()
def sizes() -> None:
    table("games", *(f"{title}{unit}" for title in GAMES for unit in ("", ", bytes a game")))
    for size in (1, 16, 256, 4096, 65536):
        cells = []
        for env_id in GAMES.values():
            (rate,) = rates(vector(env_id, size), warm_up=5, count=3)
            tracemalloc.start()
            env = gym.make_vec(env_id, num_envs=size)
            env.step(env.reset(seed=0)[1]["action_mask"].argmax(axis=1))
            cells += [figure(rate), f"{tracemalloc.get_traced_memory()[1] / size:,.0f}"]
            tracemalloc.stop()
        row(f"{size:,}", *cells)


def startup() -> None:
    table("from a new process to its first step", "first use", "afterwards")
    for title, env_id in GAMES.items():
        program = (
            f"import gymnasium; e = gymnasium.make('ludi_envs:{env_id}'); e.reset(); e.step(0)"
        )
        with tempfile.TemporaryDirectory() as cache:
            variables = {**os.environ, "LUDI_CACHE_DIR": cache, "NUMBA_CACHE_DIR": cache}
            seconds = []
            for _ in range(4):
                started = time.perf_counter()
                command = [sys.executable, "-c", program]
                subprocess.run(command, env=variables, check=True, capture_output=True)
                seconds.append(time.perf_counter() - started)
        row(title, f"{seconds[0]:.1f} s", f"{statistics.median(seconds[1:]):.2f} s")


@contextlib.contextmanager
def copy_of_ludi(source: Path, **variables: str) -> Iterator[Callable[..., float]]:
    """A process that runs the code in `source`, as a function that times one round there."""
    paths = os.pathsep.join(str(source / folder) for folder in (".", "agents", "train"))
    with subprocess.Popen(
        [sys.executable, steppers.__file__],
        env={**os.environ, "PYTHONPATH": paths, **variables},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        if not Path(process.stdout.readline()).resolve().is_relative_to(source.resolve()):
            sys.exit(f"error: cannot import Ludi from {source}")

        def measure(*request: object) -> float:
            print(json.dumps(request), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield measure


@one_core()
def release() -> None:
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        print(f"(skipped: this is no clone that holds commit {RELEASE})", file=sys.stderr)
        return
    table("steps a second", "today", "release 0.1.0", "ratio")
    kinds = {"batch": "vector", "`gym.make`": "single", "turn by turn": "turn_by_turn"}
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        both = copy_of_ludi(ROOT), copy_of_ludi(Path(folder), LUDI_CACHE_DIR=folder)
        copies = list(map(stack.enter_context, both))
        for title, env_id in GAMES.items():
            for kind, name in kinds.items():
                rounds = (functools.partial(copy, name, env_id, {}) for copy in copies)
                now, then = medians(*rounds)
                row(f"{title}, {kind}", figure(now), figure(then), times(now / then))


SECTIONS = {s.__name__: s for s in (options, sizes, startup, release, singles, states, batches)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--write", action="store_true", help=f"also put the tables in {PAGE.name}")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"unknown section {unknown[0]!r}; choose from: {', '.join(SECTIONS)}")
    for name in arguments.sections or SECTIONS:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            SECTIONS[name]()
        print(text := printed.getvalue(), end="", flush=True)
        if arguments.write and text:
            place = rf"(?s)(?<=<!-- speed: {name} -->).*?(?=<!-- end -->)"
            PAGE.write_text(re.sub(place, text, PAGE.read_text("utf-8"), count=1), "utf-8")


if __name__ == "__main__":
    main()
