"""The best layout of a throw, and the table of every throw's score."""

import functools
from collections.abc import Sequence

import numpy as np

from ludi_envs.bistrio.constants import HAND_INDEX, HANDS, N_DICE, N_HANDS, RUNS
from ludi_envs.bistrio.shapes import Cell, patterns
from ludi_envs.compilation import compiled, inlined
from ludi_envs.options import list_of, one_of, whole_number
from ludi_envs.storage import cached_tables

_TABLE_FORMAT = 1
_EMPTY = -1


def score(dice: Sequence[int], runs: str = "permissive") -> int:
    """The points of nine dice (three white, three red, three blue) in their best layout."""
    white, red, blue = HAND_INDEX[tuple(check_dice(dice).reshape(3, 3).T)]
    return int(score_table(one_of("runs", runs, RUNS))[white, red, blue])


def best_layout(dice: Sequence[int], runs: str = "permissive") -> list[Cell | None]:
    """Where each die lies in a best layout: (row, column), or `None` off the grid."""
    purist = one_of("runs", runs, RUNS) == "purist"
    die_in_cell = np.empty(N_DICE, np.int64)
    best = _best_pattern(check_dice(dice), purist, *_pattern_arrays(), die_in_cell)
    cell_of_die = dict(zip(die_in_cell.tolist(), patterns()[best].cells, strict=False))
    placed = {die: cell_of_die.get(die) for die in range(N_DICE)}
    return list(placed.values())


def check_dice(dice: object) -> np.ndarray:
    faces = list_of("dice", dice, N_DICE, "faces (three white, three red, three blue)")
    return np.array([whole_number(f"die {i}", face, 1, 6) for i, face in enumerate(faces)])


@functools.cache
def score_table(runs: str) -> np.ndarray:
    """Scores as uint8, indexed by the white, red and blue hands."""

    def build() -> dict[str, np.ndarray]:
        table = np.empty((N_HANDS, N_HANDS, N_HANDS), np.uint8)
        points = np.array([pattern.points for pattern in patterns()])
        dice, die_in_cell = np.empty((2, N_DICE), np.int64)
        _fill_table(table, runs == "purist", *_pattern_arrays(), points, dice, die_in_cell)
        return {"scores": table}

    return cached_tables(f"bistrio-scores-{runs}-v{_TABLE_FORMAT}", build)["scores"]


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


@inlined
def _lines_hold(
    dice: np.ndarray, purist: bool, lines: np.ndarray, die_in_cell: np.ndarray, cell: int
) -> bool:
    """Whether the lines that `cell` completes are real lines."""
    for line in range(len(lines)):
        a, b, c = lines[line, 0], lines[line, 1], lines[line, 2]
        if max(a, b, c) == cell and not _is_line(
            dice, die_in_cell[a], die_in_cell[b], die_in_cell[c], purist
        ):
            return False
    return True


@compiled
def _fill(
    dice: np.ndarray, purist: bool, size: int, lines: np.ndarray, die_in_cell: np.ndarray
) -> bool:
    """Backtrack until the pattern's cells all hold dice, or every way has failed."""
    cell, used = 0, 0
    die_in_cell[0] = _EMPTY
    while 0 <= cell < size:
        die_in_cell[cell] += 1
        die = die_in_cell[cell]
        if die == N_DICE:
            cell -= 1
            if cell >= 0:
                used ^= 1 << die_in_cell[cell]
        elif not used >> die & 1 and _lines_hold(dice, purist, lines, die_in_cell, cell):
            used |= 1 << die
            cell += 1
            if cell < size:
                die_in_cell[cell] = _EMPTY
    return cell == size


@compiled
def _best_pattern(
    dice: np.ndarray, purist: bool, sizes: np.ndarray, lines: np.ndarray, die_in_cell: np.ndarray
) -> int:
    """The first pattern that the dice fill. The last one is empty, so there always is one."""
    pattern = 0
    while not _fill(dice, purist, sizes[pattern], lines[pattern], die_in_cell):
        pattern += 1
    return pattern


@compiled
def _fill_table(
    table: np.ndarray,
    purist: bool,
    sizes: np.ndarray,
    lines: np.ndarray,
    points: np.ndarray,
    dice: np.ndarray,
    die_in_cell: np.ndarray,
) -> None:
    # The order of the colours changes no score.
    for a in range(N_HANDS):
        for b in range(a, N_HANDS):
            for c in range(b, N_HANDS):
                for die in range(3):
                    dice[die], dice[3 + die] = HANDS[a, die], HANDS[b, die]
                    dice[6 + die] = HANDS[c, die]
                best = points[_best_pattern(dice, purist, sizes, lines, die_in_cell)]
                table[a, b, c] = table[a, c, b] = table[b, a, c] = best
                table[b, c, a] = table[c, a, b] = table[c, b, a] = best
