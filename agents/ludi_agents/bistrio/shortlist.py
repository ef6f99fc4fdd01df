"""Bistrio's shortlist: the bank, and then the rerolls that promise most.

A reroll's promise is the mean of the best of several tries at its next throw. Those tries stand
for the throws that may follow it, so where there are none, the promise is the next throw's mean.
"""

from typing import NamedTuple

import numpy as np

from ludi_agents.bistrio.odds import (
    banked,
    free_pairs,
    kept_sets,
    level_odds,
    odds_row,
    points_scale,
)
from ludi_envs.bistrio.constants import BANK, N_ACTIONS, N_DICE
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.rules import BistrioRules, free_dice, is_legal
from ludi_envs.bistrio.state import ROLLS, ROUND, SCORE, TOTALS
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit.bits import count_bits
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.structs import Struct
from ludi_envs.observation import Field, Layout

POSITION = Layout(
    Field("score", (), 0, 4, "the points of the dice as they lie, over 16"),
    Field("free_dice", (), 0, 1, "the share of the dice that may be rerolled"),
    Field("must_improve", (), 0, 1, "1 if a reroll that scores no more loses the turn"),
    Field("lead", (), -4, 4, "the lead over the best rival after banking, over 32; 0 alone"),
    Field("to_target", (), 0, 2, "the points left to a target after banking, over 32; else 2"),
    Field("rounds_left", (), 0, 2, "the rounds after this one, over 4"),
    Field("last_word", (), 0, 1, "1 in the last turn of a game with rivals"),
)
MOVE = Layout(
    Field("dice", (), 0, 1, "the share of the dice that it throws, which is 0 for the bank"),
    Field("gain", (), -4, 4, "the next throw's mean points less the score, over 4"),
    Field("promise", (), -4, 4, "its promise less the score, over 4"),
    Field("improves", (), 0, 1, "the chance that the next throw scores more"),
    Field("leads", (), 0, 1, "the chance that its points would put the mover ahead of every rival"),
)


class _Odds(NamedTuple):
    levels: np.ndarray  # the scores that a throw can have
    chances: np.ndarray  # of each level, by what is kept
    point: float  # a point of the usual game, in this game's points


def write_lists(game: Bistrio, states: State, lists: tuple) -> None:
    odds = _Odds(*level_odds(game), points_scale(game.scoring))
    game.run(_write_lists, odds, states, lists, np.empty(N_ACTIONS))


@compiled
def _write_lists(
    rules: BistrioRules, odds: _Odds, states: State, lists: tuple, ranks: np.ndarray
) -> None:
    positions, moves, described, counts = lists
    for row in range(len(states)):
        state = states[row]
        if not state[OVER]:
            _describe_position(rules, odds, state, positions[row])
            counts[row] = _choose_moves(rules, odds, state, moves[row], ranks)
            for slot in range(counts[row]):
                _describe_move(rules, odds, state, moves[row, slot], described[row, slot])


@inlined
def _choose_moves(
    rules: BistrioRules, odds: _Odds, state: State, moves: np.ndarray, ranks: np.ndarray
) -> int:
    """Write the bank and the best rerolls, best first, and return how many moves that is."""
    moves[0], ranks[0], count = BANK, np.inf, 1
    pairs = free_pairs(rules, state)
    for action in range(1, N_ACTIONS):
        if not is_legal(rules, state, action):
            continue
        # To throw only the second of two like dice is the same as to throw only the first.
        is_copy = pairs & ~action & (action >> 1) != 0
        rank = -1.0 if is_copy else _promise(rules, odds, state, action)
        place, count = count, min(count + 1, len(moves))
        while ranks[place - 1] < rank:
            if place < count:
                moves[place], ranks[place] = moves[place - 1], ranks[place - 1]
            place -= 1
        if place < count:
            moves[place], ranks[place] = action, rank
    return count


@inlined
def _promise(rules: BistrioRules, odds: _Odds, state: State, action: int) -> float:
    if rules.must_improve:  # a failed throw gets no second try
        tries = 1
    elif rules.set_aside:  # each further die that stays free is worth about twice the tries
        tries = 2 ** (count_bits(action) - 1)
    else:
        tries = rules.max_rolls - state[ROLLS]
    return _best_of(rules, odds, state, action, tries)


@compiled
def _best_of(rules: BistrioRules, odds: _Odds, state: State, action: int, tries: int) -> float:
    """The mean points of the best of this many tries at a reroll."""
    chances = odds.chances[odds_row(*kept_sets(state, action))]
    mean = at_most = best_below = 0.0
    for level in range(len(chances)):
        at_most += chances[level]
        best_at_most = at_most**tries
        mean += (best_at_most - best_below) * banked(rules, state, odds.levels[level])
        best_below = best_at_most
    return mean


@inlined
def _describe_position(rules: BistrioRules, odds: _Odds, state: State, out: Struct) -> None:
    total = state[TOTALS + state[TO_MOVE]]
    rounds_left = rules.rounds - 1 - state[ROUND]
    out.score = state[SCORE] / odds.point / 16
    out.free_dice = count_bits(free_dice(rules, state)) / N_DICE
    out.must_improve = rules.must_improve
    out.to_target = (rules.target - total - state[SCORE]) / odds.point / 32 if rules.target else 2
    out.rounds_left = rounds_left / 4
    if rules.players > 1:
        out.lead = (state[SCORE] - _behind(rules, state)) / odds.point / 32
        out.last_word = rounds_left == 0 and state[TO_MOVE] == rules.players - 1


@inlined
def _describe_move(
    rules: BistrioRules, odds: _Odds, state: State, action: int, out: Struct
) -> None:
    score, behind = state[SCORE], _behind(rules, state)
    if action == BANK:
        out.leads = rules.players > 1 and score > behind
        return
    out.dice = count_bits(action) / N_DICE
    out.gain = (_best_of(rules, odds, state, action, 1) - score) / odds.point / 4
    out.promise = (_promise(rules, odds, state, action) - score) / odds.point / 4
    chances = odds.chances[odds_row(*kept_sets(state, action))]
    for level in range(len(chances)):
        if odds.levels[level] > score:
            out.improves += chances[level]
        if rules.players > 1 and banked(rules, state, odds.levels[level]) > behind:
            out.leads += chances[level]


@inlined
def _behind(rules: BistrioRules, state: State) -> int:
    """The best rival's total less the mover's."""
    best = 0
    for seat in range(rules.players):
        if seat != state[TO_MOVE]:
            best = max(best, state[TOTALS + seat])
    return best - state[TOTALS + state[TO_MOVE]]
