"""Bistrio positions as plain data, and which arrays are states that compiled code may trust."""

from typing import Any

import numpy as np

from ludi_envs.bistrio.constants import (
    ALL_DICE,
    MAX_PLAYERS,
    MAX_ROLLS,
    MAX_ROUNDS,
    MAX_TOTAL,
    N_DICE,
)
from ludi_envs.bistrio.dice import is_laid, lay_dice
from ludi_envs.bistrio.rules import BistrioRules, is_finished
from ludi_envs.bistrio.scoring import check_dice
from ludi_envs.bistrio.state import DICE, LOCKED, ROLLS, ROUND, STATE_SIZE, TOTALS
from ludi_envs.constants import OVER, TO_MOVE, Position, State
from ludi_envs.errors import LudiError, about
from ludi_envs.jit.bits import members
from ludi_envs.jit.compilation import inlined
from ludi_envs.options import list_of, listed, position_fields, true_or_false, whole_number


def load(rules: BistrioRules, position: Position) -> State:
    defaults = {
        "locked": [False] * N_DICE,
        "rolls": 1,
        "scores": [0] * rules.players,
        "round": 0,
        "to_move": 0,
    }
    fields = position_fields(position, ["dice"], defaults)
    state = np.zeros(STATE_SIZE, np.int64)
    with about("dice"):
        state[DICE : DICE + N_DICE] = check_dice(fields["dice"])
    with about("locked"):
        state[LOCKED] = _locked(rules, fields["locked"])
    state[ROLLS] = whole_number("rolls", fields["rolls"], 1, rules.max_rolls or MAX_ROLLS)
    state[ROUND] = whole_number("round", fields["round"], 0, rules.rounds)
    totals = list_of("scores", fields["scores"], rules.players, "totals, one for each player")
    most = max(MAX_TOTAL, rules.top_score * (int(state[ROUND]) + 1))
    with about("scores"):
        for seat, total in enumerate(totals):
            state[TOTALS + seat] = whole_number(f"the score of seat {seat}", total, 0, most)
    state[TO_MOVE] = whole_number("to_move", fields["to_move"], 0, rules.players - 1)
    lay_dice(rules.scores, state, 0, 0)  # throws none, but sorts and scores them
    # A seat yet to play in this round can have reached the target only in an earlier one.
    reached_earlier = 0 < rules.target <= max(totals[state[TO_MOVE] :])
    state[OVER] = is_finished(rules, state) or reached_earlier
    return state


def dump(rules: BistrioRules, state: State) -> Position:
    values = state.tolist()
    locked = members(values[LOCKED])
    return {
        "dice": values[DICE : DICE + N_DICE],
        "locked": [die in locked for die in range(N_DICE)],
        "rolls": values[ROLLS],
        "scores": values[TOTALS : TOTALS + rules.players],
        "round": values[ROUND],
        "to_move": values[TO_MOVE],
    }


def infer_options(position: Position) -> dict[str, Any]:
    """The options that a position implies. Dice without a scoreboard are a lone player's."""
    options: dict[str, Any] = {"players": len(listed(position, "scores")) or 1}
    if not listed(position, "scores") and position.get("to_move"):
        del options["players"]
    if any(locked is True for locked in listed(position, "locked")):
        options["variant"] = "set_aside"
    return options


def _locked(rules: BistrioRules, flags: object) -> int:
    by_die = list_of("locked", flags, N_DICE, "true or false values")
    locked = sum(true_or_false(f"locked[{die}]", flag) << die for die, flag in enumerate(by_die))
    if locked and not rules.set_aside:
        raise LudiError("dice can be locked only in the set_aside variant")
    if locked == ALL_DICE:
        raise LudiError("all nine dice are locked, but the dice last thrown never are")
    return locked


@inlined
def is_valid(rules: BistrioRules, state: State) -> bool:
    for seat in range(MAX_PLAYERS):
        most = MAX_TOTAL + rules.top_score * MAX_ROUNDS if seat < rules.players else 0
        if not 0 <= state[TOTALS + seat] <= most:
            return False
        # A seat yet to play in this round that has reached the target would have ended the last.
        if seat >= state[TO_MOVE] and not state[OVER] and 0 < rules.target <= state[TOTALS + seat]:
            return False
    most_locked = ALL_DICE - 1 if rules.set_aside else 0
    last_round = rules.rounds if state[TO_MOVE] == 0 else rules.rounds - 1
    return (
        0 <= state[LOCKED] <= most_locked
        and is_laid(rules.scores, state)
        and 1 <= state[ROLLS] <= (rules.max_rolls or 2 * MAX_ROLLS)
        and 0 <= state[ROUND] <= last_round
        and state[OVER] == is_finished(rules, state)
    )
