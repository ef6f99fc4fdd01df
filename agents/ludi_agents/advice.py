"""Advice for people: exact where a solver reaches, and otherwise `expert`'s estimate."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ludi_agents.optimal import exact_moves
from ludi_agents.solver import Advice, OutOfReachError, Verdicts, find_solver
from ludi_envs.constants import State
from ludi_envs.game import Game

MAX_MOVES_REVIEWED = 500  # of a longer game, the last ones

_LEAST_ESTIMATED_LOSS = 0.005  # of the win: an estimate cannot vouch for less


class Mistake(NamedTuple):
    ply: int
    best_action: int
    loss: float
    words: str
    exact: bool


def advise(game: Game, state: State, action: int | None = None) -> Advice | None:
    """The best moves, and `action` among them. `None` if the game is over or nothing can tell."""
    if moves := exact_moves(game, state):
        return Advice(moves, exact=True)
    try:
        return find_solver(game).estimate(state, action) if game.shares(state) is None else None
    except OutOfReachError:
        return None


def costliest_moves(
    game: Game, states: Sequence[State] | State, actions: Sequence[int], count: int = 3
) -> list[Mistake]:
    """The worst moves of one game, costliest first. `states[i]` is the state before move `i`."""
    plies = np.arange(len(actions))[-MAX_MOVES_REVIEWED:]
    if not len(plies):
        return []
    try:
        rows = np.array([states[ply] for ply in plies])
        (best_actions, losses), exact = _review(game, rows, np.array(actions)[plies])
    except OutOfReachError:
        return []
    mistakes = []
    for row in np.argsort(-losses, kind="stable")[:count]:
        if (loss := float(losses[row])) > (0 if exact else _LEAST_ESTIMATED_LOSS):
            words = f"loses {_amount(game, loss, exact)}"
            mistakes.append(Mistake(int(plies[row]), int(best_actions[row]), loss, words, exact))
    return mistakes


def _review(game: Game, states: State, actions: np.ndarray) -> tuple[Verdicts, bool]:
    solver = find_solver(game)
    with contextlib.suppress(OutOfReachError):
        solver.games_to_judge()
        verdicts = solver.judge(np.zeros(len(states), np.int64), states, actions)
        if not np.isnan(verdicts.losses).any():
            return verdicts, True
    return solver.judge_by_estimate(states, actions), False


def _amount(game: Game, loss: float, exact: bool) -> str:
    about = "" if exact else "about "
    if game.players > 1:
        return f"{about}{100 * loss:.{3 if exact or loss > 0.99 else 2}g}% of the win"
    number, unit = f"{loss:.3g}", find_solver(game).unit
    return f"{about}{number} {unit.removesuffix('s') if number == '1' else unit}"
