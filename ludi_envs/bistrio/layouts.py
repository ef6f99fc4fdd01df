"""Which patterns the dice of a throw can fill, by backtracking."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ludi_envs.bistrio.constants import ALL_DICE, HANDS, N_DICE, N_HANDS
from ludi_envs.bistrio.shapes import Cell, patterns
from ludi_envs.io.cache import cached_tables
from ludi_envs.jit.bits import has_bit, lowest_bit
from ludi_envs.jit.compilation import compiled, inlined

_EMPTY = -1


class _Workspace(NamedTuple):
    """The search for a layout. All but `placed` hold sets of dice."""

    ends: np.ndarray  # by an end of a line and its middle: the other end
    middles: np.ndarray  # by the two ends of a line: its middle
    partners: np.ndarray  # by die: those that share a line with it
    placed: np.ndarray  # by cell: its die
    untried: np.ndarray  # by cell


def _workspace() -> _Workspace:
    return _Workspace(*np.empty((2, N_DICE, N_DICE), np.int64), *np.empty((3, N_DICE), np.int64))


def first_layout(dice: np.ndarray, runs: str, order: Sequence[int]) -> list[Cell | None]:
    """Each die's cell in the first pattern, by the numbers in `order`, that the dice can fill."""
    work, (sizes, lines) = _workspace(), _pattern_arrays()
    first = order[_first_pattern(dice, runs == "purist", sizes[order], lines[order], work)]
    cell_of_die = dict(zip(work.placed.tolist(), patterns()[first].cells, strict=False))
    return [cell_of_die.get(die) for die in range(N_DICE)]


@functools.cache
def reachable_tallies(runs: str) -> tuple[np.ndarray, np.ndarray]:
    """Every tally there is; and by the white, red and blue hands, the set of those within reach."""

    def build() -> dict[str, np.ndarray]:
        tallies, numbers = np.unique([p.tally for p in patterns()], axis=0, return_inverse=True)
        table, dice = np.empty((N_HANDS,) * 3, np.uint16), np.empty(N_DICE, np.int64)
        search = runs == "purist", *_pattern_arrays(), _workspace()
        _fill_table(table, numbers.ravel(), dice, *search)
        return {"tallies": tallies, "reachable": table}

    tables = cached_tables(f"bistrio-tallies-{runs}", build)
    return tables["tallies"], tables["reachable"]


@functools.cache
def _pattern_arrays() -> tuple[np.ndarray, np.ndarray]:
    """Each pattern's number of cells, and its lines padded with `_EMPTY`."""
    most_lines = max(len(pattern.lines) for pattern in patterns())
    lines = np.full((len(patterns()), most_lines, 3), _EMPTY)
    for index, pattern in enumerate(patterns()):
        lines[index, : len(pattern.lines)] = np.reshape(pattern.lines, (-1, 3))
    return np.array([len(pattern.cells) for pattern in patterns()]), lines


@inlined
def _is_line(dice: np.ndarray, first: int, middle: int, last: int, purist: bool) -> bool:
    colours_shared = (first // 3 == middle // 3) + (middle // 3 == last // 3)
    if colours_shared + (first // 3 == last // 3) == 1:
        return False
    a, b, c = dice[first], dice[middle], dice[last]
    if a == b and b == c:
        return True
    is_run = max(a, b, c) - min(a, b, c) == 2 and a != b and b != c and a != c
    return is_run and (not purist or a + c == 2 * b)


@compiled
def _find_lines(dice: np.ndarray, purist: bool, work: _Workspace) -> int:
    """Returns how many of the dice lie in some line."""
    for a in range(N_DICE):
        work.partners[a] = 0
    for a in range(N_DICE):
        for b in range(N_DICE):
            work.ends[a, b] = work.middles[a, b] = 0
            for c in range(N_DICE if a != b else 0):
                if c != a and c != b:
                    work.ends[a, b] |= _is_line(dice, a, b, c, purist) << c
                    work.middles[a, b] |= _is_line(dice, a, c, b, purist) << c
            work.partners[a] |= work.ends[a, b] | work.middles[a, b]
            work.partners[b] |= (work.ends[a, b] != 0) << a
    usable = 0
    for die in range(N_DICE):
        usable += work.partners[die] != 0
    return usable


@inlined
def _candidates(lines: np.ndarray, work: _Workspace, cell: int) -> int:
    """The dice that may lie in `cell`, given those in the cells before it."""
    dice, placed = ALL_DICE, work.placed
    for earlier in range(cell):
        dice &= ~(1 << placed[earlier])
    for line in range(len(lines)):
        a, b, c = lines[line, 0], lines[line, 1], lines[line, 2]
        if max(a, b, c) == cell:
            dice &= (
                work.middles[placed[a], placed[c]]
                if b == cell
                else work.ends[placed[min(a, c)], placed[b]]
            )
        elif min(a, b, c) < cell and cell in (a, b, c):
            dice &= work.partners[placed[min(a, b, c)]]
    return dice


@compiled
def _fill(size: int, lines: np.ndarray, work: _Workspace) -> bool:
    """Backtrack until the pattern's cells all hold dice, or every way has failed."""
    placed, untried = work.placed, work.untried
    cell, untried[0] = 0, ALL_DICE
    while 0 <= cell < size:
        if untried[cell] == 0:
            cell -= 1
            continue
        placed[cell] = lowest_bit(untried[cell])
        untried[cell] &= untried[cell] - 1
        cell += 1
        if cell < size:
            untried[cell] = _candidates(lines, work, cell)
    return cell == size


@compiled
def _first_pattern(
    dice: np.ndarray, purist: bool, sizes: np.ndarray, lines: np.ndarray, work: _Workspace
) -> int:
    """The first pattern that the dice fill. One of them is empty, so there always is one."""
    usable, pattern = _find_lines(dice, purist, work), 0
    while sizes[pattern] > usable or not _fill(sizes[pattern], lines[pattern], work):
        pattern += 1
    return pattern


@compiled
def _fill_table(
    table: np.ndarray,
    tally_numbers: np.ndarray,
    dice: np.ndarray,
    purist: bool,
    sizes: np.ndarray,
    lines: np.ndarray,
    work: _Workspace,
) -> None:
    # The order of the colours changes no score.
    for a in range(N_HANDS):
        for b in range(a, N_HANDS):
            for c in range(b, N_HANDS):
                for die in range(3):
                    dice[die], dice[3 + die] = HANDS[a, die], HANDS[b, die]
                    dice[6 + die] = HANDS[c, die]
                usable, found = _find_lines(dice, purist, work), 0
                for pattern, number in enumerate(tally_numbers):
                    if sizes[pattern] <= usable and not has_bit(found, number):
                        found |= _fill(sizes[pattern], lines[pattern], work) << number
                table[a, b, c] = table[a, c, b] = table[b, a, c] = found
                table[b, c, a] = table[c, a, b] = table[c, b, a] = found
