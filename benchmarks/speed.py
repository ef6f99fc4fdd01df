"""Ludi's speed beside its peers', in one run on one core: `python benchmarks/speed.py [SECTION…]`.

Needs the `peers` dependency group. Choosing the learner's legal actions is never timed.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator

import gymnasium as gym
import numpy as np
from markdown_table import row, table

import ludi_envs

GAMES = {"Bistrio": "Bistrio-v0", "Picto Race": "PictoRace-v0"}
BATCH = 1024
ROUNDS = 7
SECONDS = 0.1  # of timed work in each round

# Plays one untimed choice and one timed call; returns the steps made and the seconds they took.
Stepper = Callable[[], tuple[int, float]]
Chooser = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def legal_actions(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    ranks = masks.cumsum(axis=-1, dtype=np.int16)
    return (ranks > rng.integers(ranks[..., -1:], dtype=np.int16)).argmax(axis=-1)


def guessed_actions(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same choice, by guessing first. It leaves far more of the processor's cache alone."""
    actions = rng.integers(masks.shape[1], size=len(masks))
    wrong = masks[np.arange(len(masks)), actions] == 0
    actions[wrong] = legal_actions(masks[wrong], rng)
    return actions


def batch_stepper(
    env_id: str, size: int = BATCH, choose: Chooser = legal_actions, **options: object
) -> Stepper:
    env, rng = gym.make_vec(env_id, num_envs=size, **options), np.random.default_rng(0)
    info = env.reset(seed=0)[1]

    def step() -> tuple[int, float]:
        nonlocal info
        actions = choose(info["action_mask"], rng)
        started = time.perf_counter()
        info = env.step(actions)[4]
        return size, time.perf_counter() - started

    return step


def pgx_stepper(name: str, choose: Chooser = legal_actions) -> Stepper:
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, rng = pgx.make(name), np.random.default_rng(0)
    advance = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, BATCH))

    def step() -> tuple[int, float]:
        nonlocal state, key
        key, drawn = jax.random.split(key)
        actions = choose(np.asarray(state.legal_action_mask), rng).astype(np.int32)
        inputs = jax.block_until_ready((jax.device_put(actions), jax.random.split(drawn, BATCH)))
        started = time.perf_counter()
        state = jax.block_until_ready(advance(state, *inputs))
        return BATCH, time.perf_counter() - started

    return step


def single_stepper(env_id: str) -> Stepper:
    env, rng = gym.make(env_id), np.random.default_rng(0)
    info, everything = env.reset(seed=0)[1], np.ones(4, np.int8)

    def step() -> tuple[int, float]:
        nonlocal info
        action = int(legal_actions(info.get("action_mask", everything), rng))
        started = time.perf_counter()
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            info = env.reset()[1]
        return 1, time.perf_counter() - started

    return step


def turn_stepper(env: object) -> Stepper:
    rng = np.random.default_rng(0)
    env.reset(seed=0)

    def step() -> tuple[int, float]:
        started = time.perf_counter()
        if not env.agents:
            env.reset()
        seen, _, terminated, truncated, _ = env.last()
        seconds, over = time.perf_counter() - started, terminated or truncated
        action = None if over else int(legal_actions(seen["action_mask"], rng))
        started = time.perf_counter()
        env.step(action)
        return not over, seconds + time.perf_counter() - started

    return step


def rates(*steppers: Stepper, warm_up: int = 120) -> list[float]:
    """Median steps a second. The steppers take turns, so that drift touches all alike."""
    for step in steppers:
        for _ in range(warm_up):
            step()
    samples: list[list[float]] = [[] for _ in steppers]
    for _ in range(ROUNDS):
        for step, own in zip(steppers, samples, strict=True):
            steps = seconds = 0.0
            while seconds < SECONDS:
                made, took = step()
                steps, seconds = steps + made, seconds + took
            own.append(steps / seconds)
    return [statistics.median(own) for own in samples]


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    if not hasattr(os, "sched_setaffinity"):
        print("(this system cannot pin a process to one core)")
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


def peers() -> None:
    with warnings.catch_warnings(action="ignore"):
        from pettingzoo.classic import connect_four_v3

    def compare(ours: str, own: Stepper, peer: str, theirs: Stepper) -> None:
        own_rate, their_rate = rates(own, theirs)
        row(ours, figure(own_rate), peer, figure(their_rate), f"{own_rate / their_rate:.1f}×")

    table("Ludi", "steps a second", "peer", "steps a second", "ratio")
    with one_core():
        own = batch_stepper("Bistrio-v0", choose=guessed_actions)
        four = pgx_stepper("connect_four", guessed_actions)
        compare("Bistrio batch, light choice", own, "Pgx `connect_four`", four)
        for (title, env_id), peer in zip(GAMES.items(), ("connect_four", "othello"), strict=True):
            compare(f"{title} batch", batch_stepper(env_id), f"Pgx `{peer}`", pgx_stepper(peer))
        for title, env_id in GAMES.items():
            lake = single_stepper("FrozenLake-v1")
            compare(f"{title}, `gym.make`", single_stepper(env_id), "`FrozenLake-v1`", lake)
        for title, env_id in GAMES.items():
            own, four = (
                turn_stepper(ludi_envs.make_aec(env_id)),
                turn_stepper(connect_four_v3.env()),
            )
            compare(f"{title}, turn by turn", own, "PettingZoo `connect_four`", four)


def options() -> None:
    table("batch", *GAMES)
    with one_core():
        for label, chosen in {
            "1,024 games, same-step autoreset": {"autoreset_mode": "same_step"},
            "1,024 games, `heuristic` opponent": {"opponent": "heuristic"},
        }.items():
            row(label, *map(figure, rates(*(batch_stepper(i, **chosen) for i in GAMES.values()))))
    for size in (8192, 65536):
        cells = []
        for env_id in GAMES.values():
            steppers = (batch_stepper(env_id, size, threads=count) for count in (1, 2))
            one, two = rates(*steppers, warm_up=5)
            cells.append(f"{figure(two)} ({two / one:.1f}× one thread)")
        row(f"{size:,} games, `threads=2`", *cells)


def sizes() -> None:
    table("games", *(f"{title}{unit}" for title in GAMES for unit in ("", ", bytes a game")))
    for size in (1, 16, 256, 1024, 4096, 16384, 65536):
        cells = []
        for env_id in GAMES.values():
            with one_core():
                (rate,) = rates(batch_stepper(env_id, size), warm_up=5)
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


SECTIONS = {"options": options, "sizes": sizes, "startup": startup, "peers": peers}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    for section in parser.parse_args().sections or SECTIONS:
        if section not in SECTIONS:
            parser.error(f"unknown section {section!r}; choose from: {', '.join(SECTIONS)}")
        SECTIONS[section]()
