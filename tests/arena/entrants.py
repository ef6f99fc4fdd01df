"""Entrants that behave, and entrants that do not."""

import os
import random
import signal
import sys
import time
from pathlib import Path

import numpy as np


class First:
    """Plays its first legal action, which in Bistrio banks."""

    def act(self, observation, action_mask):
        return np.array(action_mask.argmax())


class Stateful(First):
    """Draws from every kind of generator, and cannot stand being used for two games."""

    def __init__(self, game, seed):
        self.game, self.rng, self.round = game, np.random.default_rng(seed), 0

    def act(self, observation, action_mask):
        now = self.game.dump(self.game.from_observation(observation))["round"]
        assert now >= self.round
        self.round = now
        draws = random.random() + np.random.random() + self.rng.random()  # noqa: NPY002
        return 0 if draws + hash("text") % 100 / 200 > 1.5 else np.flatnonzero(action_mask)[-1]


class Seeded:
    """Has random weights, as an untrained network has."""

    def __init__(self):
        self.caution = random.random()

    def seed_game(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observation, action_mask):
        if self.rng.random() < 0.05:
            self.caution = 0
            raise RuntimeError("half-way through an update")
        return 0 if self.rng.random() < self.caution else self.rng.choice(action_mask.nonzero()[0])


class Vandal(First):
    """Plays as `First` does, after spoiling all that it can reach."""

    def act(self, observation, action_mask):
        action = super().act(observation, action_mask)
        observation[:], action_mask[:] = 0, 1
        print("\x1b[2J garbage \N{GAME DIE}")
        os.write(1, b"garbage\n")
        os.write(2, b"garbage\n")
        os.chdir(Path(__file__).anchor)
        return action


class Faulty(First):
    """Misbehaves on its `at`-th move."""

    def __init__(self, how, at=2):
        self.how, self.moves_left = how, at

    def act(self, observation, action_mask):
        self.moves_left -= 1
        if self.moves_left:
            return super().act(observation, action_mask)
        return MISDEEDS[self.how](action_mask)


def _raise(error):
    raise error


def _loop(_):
    while True:
        pass


def _stubborn_loop(_):
    while True:
        try:
            _loop(None)
        except BaseException:
            continue


def _illegal(mask):
    action = mask.argmin()
    mask[:] = 1
    return action


MISDEEDS = {
    "raises": lambda _: _raise(KeyError("<b>\x1b[31m" + "x" * 10_000)),
    "exits": lambda _: sys.exit(),
    "interrupts": lambda _: _raise(KeyboardInterrupt),
    "reads": lambda _: input(),
    "illegal": _illegal,
    "none": lambda _: None,
    "float": lambda _: 1.0,
    "huge": lambda _: 2**70,
    "object": lambda _: object(),
    "sleeps": lambda _: time.sleep(600),
    "loops": _loop,
    "stubborn": _stubborn_loop,
    "holds_the_lock": lambda _: sum(range(10**15)),
    "dies": lambda _: os._exit(7),
    "killed": lambda _: os.kill(os.getpid(), signal.SIGTERM),
}


class Compiling(First):
    """Spends longer compiling than a move may take."""

    def act(self, observation, action_mask):
        from numba.core.compiler_lock import global_compiler_lock

        with global_compiler_lock:
            time.sleep(0.6 if not hasattr(self, "compiled") else 0)
        self.compiled = True
        return super().act(observation, action_mask)


class Gated(First):
    """Logs its process for each game. While `gate` exists, it never ends its `after`-th."""

    def __init__(self, log, gate="", after=0):
        self.log, self.gate, self.after = Path(log), gate, after

    def seed_game(self, seed):
        with self.log.open("a") as file:
            print(os.getpid(), os.getppid(), file=file)
        if len(self.log.read_text().splitlines()) == self.after and Path(self.gate).is_file():
            sum(range(10**15))


class Hangs(First):
    def __init__(self):
        _stubborn_loop(None)


class Dies(First):
    def __init__(self):
        os._exit(3)
