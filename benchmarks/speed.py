"""Ludi's speed beside its peers', in one run on one core: `python benchmarks/speed.py [SECTION…]`.

The comparisons with Pgx need the `peers` dependency group. `release_startup` and `release_steps`
compare with the last release, and run only when they are named. Choosing the learner's legal
actions is never timed.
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
PAGE = ROOT / "docs" / "results.md"
RELEASE = "3c5c04d"
DICE, RACE = "Bistrio-v0", "PictoRace-v0"
GAMES = {"Bistrio": DICE, "Picto Race": RACE}

FIRST_STEP = """
import gymnasium
env = gymnasium.make("ludi_envs:{}", opponent="{}")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""
PGX_FIRST_STEP = """
import jax, pgx
env, key = pgx.make("{}"), jax.random.PRNGKey(0)
state = jax.jit(env.init)(key)
jax.block_until_ready(jax.jit(env.step)(state, state.legal_action_mask.argmax(), key))
"""
TOURNAMENT = "tournament Bistrio optimal heuristic random --games 20"
TRAINING = "train race-quick --out run --set n_timesteps=1 --set evaluation.games=4"
FIRST_USES = {
    "Bistrio, `gym.make` and one step": ["-c", FIRST_STEP.format(DICE, "random")],
    "Picto Race, `gym.make` and one step": ["-c", FIRST_STEP.format(RACE, "random")],
    "the same against `expert`": ["-c", FIRST_STEP.format(RACE, "expert")],
    f"`ludi {TOURNAMENT}`": ["-m", "ludi_cli", *TOURNAMENT.split(), "--out", "run"],
    "`ludi train race-quick`, one update and four evaluation games": [
        *("-m", "ludi_cli"),
        *TRAINING.split(),
    ],
}


class Size:
    """How much is measured. `--smoke` lowers it all."""

    rounds = 7
    warm_up = 120  # steps
    updates = 6  # of a timed training run
    empty_cache = True


def medians(*rounds: Callable[[], float]) -> list[float]:
    """Each one's median rate. They take turns, so that drift touches all alike."""
    samples = [[measure() for measure in rounds] for _ in range(Size.rounds)]
    return [statistics.median(own) for own in zip(*samples, strict=True)]


def rates(*steps: Stepper) -> list[float]:
    return medians(*(functools.partial(one_round, warmed_up(step, Size.warm_up)) for step in steps))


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
    if rate >= 1e6:
        return f"{rate / 1e6:.1f} M"
    return f"{rate / 1e3:.0f} k" if rate >= 1e4 else f"{rate:,.0f}"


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
        play, step = rates(steppers.many_states(env_id), every_seat(env_id))
        row(title, figure(play), f"{step / play:.1f}")


def options() -> None:
    table("batch against `random`", *GAMES)
    with one_core():
        same_step = (vector(env_id, autoreset_mode="same_step") for env_id in GAMES.values())
        row("1,024 games, same-step autoreset", *map(figure, rates(*same_step)))
    cells = []
    for env_id in GAMES.values():
        one, two = rates(*(vector(env_id, 16_384, threads=n) for n in (1, 2)))
        cells.append(f"{figure(two)} ({two / one:.1f}× one thread)")
    row("16,384 games, `threads=2`", *cells)


@one_core()
def sizes() -> None:
    table("games", *(f"{title}{unit}" for title in GAMES for unit in ("", ", bytes a game")))
    for size in (1, 16, 256, 4096):
        cells = []
        for env_id in GAMES.values():
            (rate,) = rates(vector(env_id, size))
            tracemalloc.start()
            env = gym.make_vec(env_id, num_envs=size)
            env.step(env.reset(seed=0)[1]["action_mask"].argmax(axis=1))
            cells += [figure(rate), f"{tracemalloc.get_traced_memory()[1] / size:,.0f}"]
            tracemalloc.stop()
        row(f"{size:,}", *cells)


def environment_of(source: Path, cache: str) -> dict[str, str]:
    """The variables of a process that runs the copy of Ludi in `source`, on a cache of its own."""
    paths = os.pathsep.join(str(source / folder) for folder in (".", "agents", "train"))
    caches = {"LUDI_CACHE_DIR": cache, "NUMBA_CACHE_DIR": cache} if Size.empty_cache else {}
    return {**os.environ, "PYTHONPATH": paths, "JAX_PLATFORMS": "cpu", **caches}


def start_up_times(source: Path, arguments: list[str], runs: int) -> list[float]:
    """The seconds that a new process takes with an empty cache, and then in each later run."""
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(runs):
            with tempfile.TemporaryDirectory() as folder:
                started = time.perf_counter()
                subprocess.run(
                    [sys.executable, *arguments],
                    cwd=folder,
                    env=environment_of(source, cache),
                    check=True,
                    capture_output=True,
                )
                seconds.append(time.perf_counter() - started)
    return seconds


def startup() -> None:
    table("in a new process", "first use", "afterwards")
    uses = dict(FIRST_USES)
    for name in ("connect_four", "othello"):
        uses[f"Pgx `{name}`, one step"] = ["-c", PGX_FIRST_STEP.format(name)]
    for use, arguments in uses.items():
        first, later = start_up_times(ROOT, arguments, runs=2)
        row(use, f"{first:.1f} s", f"{later:.1f} s")


@one_core()
def training() -> None:
    table("config", "steps a second")
    for config in ("bistrio-mlp", "race-mlp"):
        step = steppers.training(config, Size.updates)
        row(f"`{config}`", figure(*medians(functools.partial(one_round, step))))


@contextlib.contextmanager
def released_source() -> Iterator[Path]:
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        sys.exit(f"error: this is no clone that holds the release, commit {RELEASE}")
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        # The release finds its agents by an entry point, and starts as an installed one would.
        build = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        installed = Path(folder, "installed")
        subprocess.run([*build, "--no-build-isolation", "--target", installed, folder], check=True)
        yield installed


def release_startup() -> None:
    table("first use", "today", "the release", "faster")
    with released_source() as released:
        for use, arguments in FIRST_USES.items():
            (now,), (then,) = (start_up_times(each, arguments, runs=1) for each in (ROOT, released))
            row(use, f"{now:.1f} s", f"{then:.1f} s", times(then / now))


@contextlib.contextmanager
def copy_of_ludi(source: Path) -> Iterator[Callable[..., float]]:
    """A process that runs the code in `source`, as a function that times one round there."""
    paths = environment_of(source, cache="")["PYTHONPATH"]
    with subprocess.Popen(
        [sys.executable, steppers.__file__],
        env={**os.environ, "PYTHONPATH": paths},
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


def every_row() -> Iterator[tuple[str, tuple]]:
    """What the other sections measure of Ludi, as requests to `steppers.serve`."""
    for title, env_id in GAMES.items():
        uses = {
            "`make_batch`": ("every_seat", {}),
            "`game.play`": ("many_states", {}),
            "turn by turn": ("turn_by_turn", {}),
            "same-step batch": ("vector", {"autoreset_mode": "same_step"}),
        }
        for form in ("planes", "graph") if env_id == RACE else ():
            uses[f'`make_batch` with `"{form}"`'] = "every_seat", {"observation": form}
        for agent in ("random", "heuristic"):
            uses[f"batch against `{agent}`"] = "vector", {"opponent": agent}
            uses[f"`gym.make` against `{agent}`"] = "single", {"opponent": agent}
        for use, (stepper, keywords) in uses.items():
            yield f"{title}, {use}", (stepper, env_id, keywords, Size.warm_up)
    yield "Picto Race, moves of `expert`", ("agent_moves", RACE, {"spec": "expert"}, 1)
    yield "training `bistrio-mlp`", ("training", "bistrio-mlp", {"updates": Size.updates}, 0)


@one_core()
def release_steps() -> None:
    table("steps a second", "today", "the release", "ratio")
    with released_source() as released, copy_of_ludi(ROOT) as new, copy_of_ludi(released) as old:
        for use, request in every_row():
            now, then = medians(functools.partial(new, *request), functools.partial(old, *request))
            row(use, figure(now), figure(then), times(now / then))


USUAL = {
    each.__name__: each for each in (batches, states, singles, sizes, options, training, startup)
}
SECTIONS = USUAL | {each.__name__: each for each in (release_startup, release_steps)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--write", action="store_true", help=f"also put the tables in {PAGE.name}")
    parser.add_argument("--smoke", action="store_true", help="only show that it runs")
    parser.add_argument("--rounds", type=int, default=Size.rounds, help="more give less noise")
    arguments = parser.parse_args()
    Size.rounds = arguments.rounds
    if arguments.smoke:
        Size.rounds, Size.warm_up, Size.updates, Size.empty_cache = 1, 1, 1, False
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"unknown section {unknown[0]!r}; choose from: {', '.join(SECTIONS)}")
    for name in arguments.sections or USUAL:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            SECTIONS[name]()
        print(text := printed.getvalue(), end="", flush=True)
        if arguments.write and text:
            place = rf"(?s)(?<=<!-- speed: {name} -->).*?(?=<!-- end -->)"
            PAGE.write_text(re.sub(place, text, PAGE.read_text("utf-8"), count=1), "utf-8")


if __name__ == "__main__":
    main()
