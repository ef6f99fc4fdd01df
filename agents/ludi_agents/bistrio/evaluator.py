"""Bistrio as MCTS sees it: one turn, whose ends are valued by the scoreboard.

A throw's baseline is the value of banking it. Its evaluation looks one reroll further.
"""

import sys
from typing import NamedTuple

import numpy as np

from ludi_agents.bistrio import odds
from ludi_agents.bistrio.odds import LOGISTIC_SLOPE, banked, free_pairs, kept_sets
from ludi_envs.bistrio.constants import ALL_DICE, BANK, N_ACTIONS
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.rules import (
    BistrioRules,
    end_turn,
    free_dice,
    highest_total,
    is_legal,
    share,
)
from ludi_envs.bistrio.state import ROUND, SCORE, TOTALS
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit import interface
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row, place_after

interface.provide(BistrioRules, sys.modules[__name__])

_EXPLORATION = 0.05  # of all that is at stake in the turn
# Roughly what a well-played turn brings with the default points, by `must_improve` and run rule,
# and how much it varies.
_TURN_POINTS = {
    (True, "permissive"): 19.0,
    (True, "purist"): 12.0,
    (False, "permissive"): 33.0,
    (False, "purist"): 23.0,
}
_TURN_DEVIATION = 15.0
_POINT_WORTH = 1e-5  # of the win, so that a decided game is played for points


class _TurnTables(NamedTuple):
    levels: np.ndarray
    odds: np.ndarray
    turn_points: float
    points_scale: float  # how much more a turn is worth than with the default points
    root: State
    scoreboard: State
    stakes: np.ndarray  # by points and seat: the value of the mover's banking them
    worth: np.ndarray  # by level: the mover's value of throwing it


def default_simulations(game: Bistrio) -> int:
    return 3000


def new_workspace(game: Bistrio) -> _TurnTables:
    levels, chances = odds.level_odds(game)
    scale = odds.points_scale(game.scoring)
    return _TurnTables(
        levels,
        chances,
        _TURN_POINTS[game.rules.must_improve, game.scoring.runs] * scale,
        scale,
        np.empty(game.state_size, np.int64),
        np.empty(game.state_size, np.int64),
        np.empty((levels[-1] + 1, game.players)),
        np.empty(len(levels), np.float32),
    )


@compiled
def begin_search(rules: BistrioRules, workspace: _TurnTables, root: State) -> float:
    mover = root[TO_MOVE]
    copy_row(root, workspace.root)
    for points in workspace.levels:
        copy_row(root, workspace.scoreboard)
        end_turn(rules, workspace.scoreboard, points)
        if rules.players > 1:
            _write_chances(rules, workspace, workspace.stakes[points])
            workspace.stakes[points, mover] += _POINT_WORTH * points / workspace.points_scale
        else:
            workspace.stakes[points, 0] = points
    return _EXPLORATION * (workspace.stakes[rules.top_score, mover] - workspace.stakes[0, mover])


@compiled
def list_candidates(
    rules: BistrioRules, workspace: _TurnTables, state: State, key: int, actions: np.ndarray
) -> int:
    """Banking, then the rerolls shuffled. Of alike dice, only the last ones are rerolled."""
    if _turn_is_over(workspace, state):
        return 0
    like_the_next = free_pairs(rules, state)
    stride = (key & ALL_DICE) | 1  # the multiples of an odd number visit every action once
    count = 0
    for index in range(N_ACTIONS):
        actions[count] = action = (index * stride) & ALL_DICE
        without_the_next = action & ~(action >> 1)
        if is_legal(rules, state, action) & (like_the_next & without_the_next == 0):
            count += 1
    return count


@compiled
def evaluate(
    rules: BistrioRules,
    workspace: _TurnTables,
    state: State,
    value: np.ndarray,
    baseline: np.ndarray,
) -> None:
    mover = workspace.root[TO_MOVE]
    ended = _turn_is_over(workspace, state)
    points = state[TOTALS + mover] - workspace.root[TOTALS + mover] if ended else state[SCORE]
    for seat in range(rules.players):
        value[seat] = baseline[seat] = workspace.stakes[points, seat]
    free = 0 if ended else free_dice(rules, state)
    for level in range(len(workspace.levels)):
        kept_points = banked(rules, state, workspace.levels[level])
        workspace.worth[level] = workspace.stakes[kept_points, mover]
    best, best_worth, action = BANK, np.float32(baseline[mover]), free
    while action:
        if is_legal(rules, state, action):
            chances = workspace.odds[kept_sets(state, action)]
            worth = np.float32(0)
            for level in range(len(workspace.levels)):
                worth += chances[level] * workspace.worth[level]
            if worth > best_worth:
                best, best_worth = action, worth
        action = (action - 1) & free  # the next lower set of the free dice
    foresee(rules, workspace, state, best, value)


@compiled
def foresee(
    rules: BistrioRules, workspace: _TurnTables, state: State, action: int, baseline: np.ndarray
) -> bool:
    if action == BANK:
        return False
    chances = workspace.odds[kept_sets(state, action)]
    for seat in range(rules.players):
        baseline[seat] = lost = workspace.stakes[0, seat]
        for level in range(len(workspace.levels)):
            gain = workspace.stakes[banked(rules, state, workspace.levels[level]), seat] - lost
            baseline[seat] += chances[level] * gain * (1 - 1e-6)  # an equal bank must stay ahead
    return True


@inlined
def _turn_is_over(workspace: _TurnTables, state: State) -> bool:
    return state[ROUND] != workspace.root[ROUND] or state[TO_MOVE] != workspace.root[TO_MOVE]


@compiled
def _write_chances(rules: BistrioRules, workspace: _TurnTables, chances: np.ndarray) -> None:
    """Each seat's chance to win, as if its final total were normally distributed."""
    scoreboard, turn_points = workspace.scoreboard, workspace.turn_points
    players, highest = rules.players, highest_total(rules, scoreboard)
    if scoreboard[OVER]:
        for seat in range(players):
            chances[seat] = share(rules, scoreboard, seat)
        return
    rounds_to_target = max(rules.target - highest, 0) / turn_points if rules.target else np.inf
    all_turns, lead = 0.0, -np.inf
    for seat in range(players):
        has_played = 1 if seat < scoreboard[TO_MOVE] else 0
        if rules.finish_round:
            wait = float(has_played)  # in rounds, until its next turn
        else:
            wait = place_after(scoreboard[TO_MOVE], seat, players) / players
        turns = min(rules.rounds - scoreboard[ROUND] - has_played, rounds_to_target + 1 - wait)
        total = scoreboard[TOTALS + seat]
        beaten = total + rules.top_score * np.ceil(turns) < highest
        chances[seat] = -np.inf if beaten else total + turn_points * turns
        all_turns, lead = all_turns + turns, max(lead, chances[seat])
    deviation = _TURN_DEVIATION * workspace.points_scale * np.sqrt(2 * all_turns / players)
    spread = deviation / LOGISTIC_SLOPE
    weight = 0.0
    for seat in range(players):
        chances[seat] = np.exp((chances[seat] - lead) / spread)
        weight += chances[seat]
    for seat in range(players):
        chances[seat] /= weight
