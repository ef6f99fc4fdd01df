"""What a throw is worth: its best layout, under the run rule and the points in force."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ludi_envs.bistrio.constants import HAND_INDEX, N_DICE, RUNS, TOP_SCORE
from ludi_envs.bistrio.layouts import TALLIES_FILE, first_layout
from ludi_envs.bistrio.shapes import Cell, patterns
from ludi_envs.options import Option, list_of, read_options, whole_number

_points = functools.partial(Option.number, is_house_rule=True)

RUN_RULE = Option.choice("runs", RUNS, "Whether a run may lie in any order, or only in sequence.")
# In the order of a tally. The limits keep every score within a byte.
POINT_OPTIONS = (
    _points("line_points", 3, 0, 25, "Points for each line."),
    _points("crossing_points", 1, 0, 20, "Points for each die that lies in two lines."),
    _points("hollow_square_points", 30, 0, 250, "Points for the square without its centre."),
    _points("full_square_points", TOP_SCORE, 0, 250, "Points for the full square."),
)


class Scoring(NamedTuple):
    """The options that decide every throw's score."""

    runs: str
    line_points: int
    crossing_points: int
    hollow_square_points: int
    full_square_points: int

    @property
    def points(self) -> list[int]:
        """What each part of a tally is worth."""
        return [getattr(self, option.name) for option in POINT_OPTIONS]

    @property
    def table(self) -> np.ndarray:
        """Scores as uint8, indexed by the white, red and blue hands."""
        return _scores(self)[0]

    @property
    def levels(self) -> np.ndarray:
        """The scores that some throw has, rising from 0."""
        return _scores(self)[1]

    @property
    def top(self) -> int:
        return int(self.levels[-1])

    def best_layout(self, dice: Sequence[int]) -> list[Cell | None]:
        """Of the layouts that score most, one with the fewest dice."""
        scores = np.array([pattern.tally for pattern in patterns()]) @ self.points
        order = np.argsort(-scores, kind="stable").tolist()
        return first_layout(check_dice(dice), self.runs, order)


def score(dice: Sequence[int], runs: str = "permissive", **points: int) -> int:
    """The points of a throw in its best layout.

    Args:
        dice: Nine faces: three white, three red, three blue.
        runs: `"permissive"` or `"purist"`.
        points: Any of the four house rules that end in `_points`.
    """
    hands = HAND_INDEX[tuple(check_dice(dice).reshape(3, 3).T)]
    return int(scoring(runs, **points).table[tuple(hands)])


def best_layout(dice: Sequence[int], runs: str = "permissive", **points: int) -> list[Cell | None]:
    """A layout of a throw that earns its score. It takes what `score` does.

    For each die it gives the (row, column), or `None` if the die stays off the grid.
    """
    return scoring(runs, **points).best_layout(dice)


def scoring(runs: str, **points: int) -> Scoring:
    return Scoring(**read_options([RUN_RULE, *POINT_OPTIONS], {"runs": runs, **points}))


def check_dice(dice: object) -> np.ndarray:
    faces = list_of("dice", dice, N_DICE, "faces (three white, three red, three blue)")
    return np.array([whole_number(f"die {i}", face, 1, 6) for i, face in enumerate(faces)])


@functools.lru_cache(64)
def _scores(scoring: Scoring) -> tuple[np.ndarray, np.ndarray]:
    """The score of each throw, and the scores that there are."""
    with np.load(TALLIES_FILE) as stored:
        tallies, reachable = stored["tallies"], stored[scoring.runs]
    sets = np.arange(2 ** len(tallies))[:, np.newaxis]
    is_member = (sets >> np.arange(len(tallies))) & 1
    best_of_set = (is_member * (tallies @ scoring.points)).max(axis=1).astype(np.uint8)
    table = best_of_set[reachable]
    return table, np.flatnonzero(np.bincount(table.ravel()))
