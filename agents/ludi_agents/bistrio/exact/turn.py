"""Best play for one turn, given what banking each score is worth.

A `worth` table has a row for each score and a column for each lane. Row 0, a lost turn, is zero.
The solver works backwards through the turn in passes. Each pass finds the worth of every reroll
(by the class of the dice kept) for one number of throws made and one score to beat.
"""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ludi_agents.bistrio.exact.lanes import LaneGroups, aligned_rows, better, filled, load, store
from ludi_agents.bistrio.exact.lattice import (
    FIRST_HAND,
    JOINED,
    SIZES,
    UP_TO_SIZE,
    WITHOUT,
    Lattice,
    build_lattice,
    parts_of,
)
from ludi_agents.bistrio.odds import N_KEEPS, TRANSITIONS
from ludi_envs.bistrio.rules import BistrioRules
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.vectors import Vector

ANY = -1


class Pass(NamedTuple):
    rolls: int  # throws made, or ANY
    level: int  # the row of the score in hand, or ANY
    throws: np.ndarray  # the classes of the throws that may be rerolled here
    parts: np.ndarray  # what those can keep


Visit = Callable[[int, np.ndarray], None]


class TurnSolver:
    def __init__(self, rules: BistrioRules) -> None:
        self.rules = rules
        self.lattice = lattice = build_lattice()
        scores = rules.scores[tuple((lattice.examples[: lattice.n_throws] - FIRST_HAND).T)]
        self.points = np.unique(scores).astype(np.int64)
        self.levels = np.searchsorted(self.points, scores).astype(np.int8)
        stages = []
        for level in self._levels_in_order():
            is_here = self.levels < len(self.points) - 1 if level == ANY else self.levels == level
            throws = np.flatnonzero(is_here)
            stages.append((level, throws, parts_of(throws)))
        rolls = range(rules.max_rolls - 1, 0, -1) if rules.max_rolls else [ANY]
        self.passes = [Pass(made, *stage) for made in rolls for stage in stages]

    def solve(self, worth: np.ndarray, width: int = 1, visit: Visit | None = None) -> np.ndarray:
        """Each lane's expected worth. In a group of `width` lanes, the first decides for all.

        `visit` is shown each pass's number and its table of rerolls, which is then overwritten.
        In `set_aside`, a `worth` of one dimension is a single lane, and is solved faster.
        """
        solve = self._solve_locking if self.rules.set_aside else self._solve_freely
        groups = LaneGroups.of(width)
        rerolls = solve(np.ascontiguousarray(worth), groups, visit or (lambda *_: None))
        return rerolls[-1].copy()  # a turn starts by keeping nothing

    def from_level(self, lowest: int) -> "TurnSolver":
        """A solver that visits only what a throw of this level or a higher one can lead to."""
        solver = copy.copy(self)
        solver.passes = [one for one in self.passes if one.level == ANY or one.level >= lowest]
        return solver

    def work(self, width: int) -> float:
        """About how many milliseconds `solve` takes on the machine of the docs."""
        each_pass = 0.38 if self.rules.must_improve else 0.6
        if self.rules.set_aside:
            each_pass = 100
        return len(self.passes) * each_pass * (1 if width == 1 else 1.6)

    def _levels_in_order(self) -> Sequence[int]:
        """The levels in the order to solve them: each rests on those above, or on a later throw."""
        if not self.rules.must_improve:
            return [ANY]
        below_the_top = range(len(self.points) - 1)
        return below_the_top if self.rules.max_rolls else below_the_top[::-1]

    def _solve_freely(self, worth: np.ndarray, groups: LaneGroups, visit: Visit) -> np.ndarray:
        lattice, values = self.lattice, worth[self.levels]
        rerolls = aligned_rows(len(lattice.examples))
        for number, (_, level, throws, parts) in enumerate(self.passes):
            _average(lattice, self.levels, level, values, rerolls)
            visit(number, rerolls)
            _maximise(lattice, self.levels, worth, groups, throws, parts, rerolls, values)
        _average(lattice, self.levels, ANY, values, rerolls)
        return rerolls

    def _solve_locking(self, worth: np.ndarray, groups: LaneGroups, visit: Visit) -> np.ndarray:
        new_rows = aligned_rows if worth.ndim == 2 else np.zeros
        rerolls, best = new_rows(len(self.lattice.examples)), new_rows(N_KEEPS**3)

        def add(level: int, later: np.ndarray) -> None:
            _add_throws(self.lattice, self.levels, level, worth, groups, later, best, rerolls)

        if not self.rules.must_improve:
            add(ANY, rerolls)
            visit(0, rerolls)
            return rerolls
        add(len(self.points) - 1, rerolls)
        beating_level = new_rows(len(rerolls))
        for number, stage in enumerate(self.passes):
            visit(number, rerolls)
            beating_level[:] = rerolls
            add(stage.level, beating_level)
        return rerolls


@compiled
def _average(
    lattice: Lattice, levels: np.ndarray, to_beat: int, values: np.ndarray, rerolls: np.ndarray
) -> None:
    """Work out each reroll's value from those of the throws, adding one die at a time."""
    for throw in range(lattice.n_throws):
        store(rerolls, throw, load(values, throw) * (1.0 if levels[throw] > to_beat else 0.0))
    for kept in range(lattice.n_throws, len(rerolls)):
        total = load(rerolls, lattice.larger[kept, 0])
        for face in range(1, 6):
            total = total + load(rerolls, lattice.larger[kept, face])
        store(rerolls, kept, total * (1 / 6))


@compiled
def _maximise(
    lattice: Lattice,
    levels: np.ndarray,
    worth: np.ndarray,
    groups: LaneGroups,
    throws: np.ndarray,
    parts: np.ndarray,
    rerolls: np.ndarray,
    values: np.ndarray,
) -> None:
    """Give each throw its best choice. Each of `parts` first becomes the best reroll within it."""
    for kept in parts:
        best = load(rerolls, kept)
        for die in range(9):
            best = better(best, load(rerolls, lattice.smaller[kept, die]), groups)
        store(rerolls, kept, best)
    for throw in throws:
        best = load(worth, levels[throw])
        for die in range(9):
            best = better(best, load(rerolls, lattice.smaller[throw, die]), groups)
        store(values, throw, best)


@compiled
def _add_throws(
    lattice: Lattice,
    levels: np.ndarray,
    level: int,
    worth: np.ndarray,
    groups: LaneGroups,
    later: np.ndarray,
    best: np.ndarray,
    rerolls: np.ndarray,
) -> None:
    """For `set_aside`: add to each set of locked dice what its throws of one level bring.

    `later` holds the worth of locking more. `best` is room for the best such choice within each
    set (w, r, b) of the white, red and blue dice just thrown.
    """
    for locked in range(lattice.n_throws, len(rerolls)):
        white, red, blue = lattice.examples[locked]
        whites, reds = UP_TO_SIZE[3 - SIZES[white]], UP_TO_SIZE[3 - SIZES[red]]
        blues = UP_TO_SIZE[3 - SIZES[blue]]
        total = filled(worth, 0.0)
        for b in range(blues):
            for r in range(reds):
                all_blue, all_red = JOINED[blue, b], JOINED[red, r]
                row = (b * reds + r) * whites
                for w in range(whites):
                    choice = _best_with_one_fewer(best, groups, w, r, b, whites, reds)
                    all_white = JOINED[white, w]
                    kept = lattice.classes[all_blue, all_red, all_white]
                    if kept >= lattice.n_throws:
                        if row + w > 0:  # at least one more die must be set aside
                            choice = better(choice, load(later, kept), groups)
                        store(best, row + w, choice)
                    elif level in (ANY, np.int64(levels[kept])):
                        value = load(worth, levels[kept])
                        if levels[kept] < len(worth) - 1:
                            value = better(value, choice, groups)
                        chance = (
                            TRANSITIONS[white, all_white - FIRST_HAND]
                            * TRANSITIONS[red, all_red - FIRST_HAND]
                            * TRANSITIONS[blue, all_blue - FIRST_HAND]
                        )
                        total = total + value * chance
        store(rerolls, locked, load(rerolls, locked) + total)


@inlined
def _best_with_one_fewer(
    best: np.ndarray, groups: LaneGroups, w: int, r: int, b: int, whites: int, reds: int
) -> Vector:
    """The best choice within the sets that lack one die of (w, r, b)."""
    choice = filled(best, -np.inf)
    for die in range(SIZES[b]):
        choice = better(choice, load(best, (WITHOUT[b, die] * reds + r) * whites + w), groups)
    for die in range(SIZES[r]):
        choice = better(choice, load(best, (b * reds + WITHOUT[r, die]) * whites + w), groups)
    for die in range(SIZES[w]):
        choice = better(choice, load(best, (b * reds + r) * whites + WITHOUT[w, die]), groups)
    return choice
