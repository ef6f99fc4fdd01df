"""Scoreboards: what is left of a Bistrio position between two turns.

A board is a state without dice, in a standard form, so that equivalent ones share a key.
"""

from typing import NamedTuple

import numpy as np

from ludi_envs.bistrio.constants import ROUND, STATE_SIZE, TOP_SCORE, TOTALS
from ludi_envs.bistrio.rules import BistrioRules, end_turn, highest_total
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.randomness import derive

_BEATEN = -(2**40)  # the total of a player who can no longer catch up


class Boards(NamedTuple):
    states: State
    keys: np.ndarray


def boards_of(rules: BistrioRules, states: State) -> Boards:
    boards = Boards(np.zeros((len(states), STATE_SIZE), np.int64), np.empty(len(states), np.int64))
    _write_boards(rules, np.ascontiguousarray(states), *boards)
    return boards


def boards_after(rules: BistrioRules, states: State, points: np.ndarray) -> Boards:
    """For each state in turn, the board after banking each of `points`."""
    count = len(states) * len(points)
    boards = Boards(np.zeros((count, STATE_SIZE), np.int64), np.empty(count, np.int64))
    _write_boards_after(rules, np.ascontiguousarray(states), points, *boards)
    return boards


def distinct(boards: Boards) -> tuple[Boards, np.ndarray]:
    """Each board once, and where each of the given ones went."""
    keys, first, places = np.unique(boards.keys, return_index=True, return_inverse=True)
    return Boards(boards.states[first], keys), places


@compiled
def _write_boards(rules: BistrioRules, states: State, boards: State, keys: np.ndarray) -> None:
    for row in range(len(states)):
        _copy_scoreboard(rules, states[row], boards[row])
        keys[row] = _standardise(rules, boards[row])


@compiled
def _write_boards_after(
    rules: BistrioRules, states: State, points: np.ndarray, boards: State, keys: np.ndarray
) -> None:
    for row in range(len(boards)):
        _copy_scoreboard(rules, states[row // len(points)], boards[row])
        end_turn(rules, boards[row], points[row % len(points)])
        keys[row] = _standardise(rules, boards[row])


@inlined
def _copy_scoreboard(rules: BistrioRules, state: State, board: State) -> None:
    # Under the rules of a single turn alone, any position of any game is that turn.
    board[TO_MOVE] = min(state[TO_MOVE], rules.players - 1)
    board[ROUND] = min(state[ROUND], rules.rounds - 1)
    for seat in range(rules.players):
        board[TOTALS + seat] = state[TOTALS + seat]


@compiled
def _standardise(rules: BistrioRules, board: State) -> int:
    """Forget beaten players' totals, keep only differences if no target matters, and hash."""
    lowest = highest = highest_total(rules, board)
    target_matters = False
    for seat in range(rules.players):
        turns = 0 if board[OVER] else rules.rounds - board[ROUND] - (seat < board[TO_MOVE])
        most = board[TOTALS + seat] + TOP_SCORE * turns
        target_matters |= 0 < rules.target <= most and not board[OVER]
        if most < highest:
            board[TOTALS + seat] = _BEATEN
        else:
            lowest = min(lowest, board[TOTALS + seat])
    key = 0 if board[OVER] else derive(board[ROUND], board[TO_MOVE])
    for seat in range(rules.players):
        if board[TOTALS + seat] != _BEATEN and not target_matters:
            board[TOTALS + seat] -= lowest
        key = derive(key, board[TOTALS + seat])
    return key
