"""Bistrio in words and characters."""

import itertools
from typing import Any

from ludi_envs.bistrio.constants import BANK, COLOURS, N_DICE
from ludi_envs.bistrio.scoring import Scoring
from ludi_envs.bistrio.state import DICE, LOCKED, SCORE
from ludi_envs.constants import OVER, Position, State
from ludi_envs.jit.bits import members
from ludi_envs.wording import joined


def describe(state: State, action: int) -> str:
    if action == BANK:
        return f"bank {state[SCORE]} points"
    if action.bit_count() == N_DICE:
        return "reroll all nine dice"
    dice = [(COLOURS[die // 3], int(state[DICE + die])) for die in range(N_DICE)]
    staying = members(int(state[LOCKED]) & ~action)  # an illegal action may choose a locked die
    free = [dice[die] for die in range(N_DICE) if die not in staying]
    chosen = [dice[die] for die in members(action)]
    names = [
        _name_dice(colour, face, len(list(alike)), free.count((colour, face)))
        for (colour, face), alike in itertools.groupby(chosen)
    ]
    return f"reroll {joined(names)}"


def _name_dice(colour: str, face: int, chosen: int, available: int) -> str:
    if chosen == available:
        article = ("the", "both", "all three")[chosen - 1]
    else:
        article = ("one", "two")[chosen - 1]
    return f"{article} {colour} {face}s" if chosen > 1 else f"{article} {colour} {face}"


def die_name(state: State, die: int) -> str:
    aside = " (set aside)" if die in members(state[LOCKED]) else ""
    return f"{COLOURS[die // 3]} {state[DICE + die]}{aside}"


def status(options: dict[str, Any], position: Position, state: State) -> str:
    if state[OVER]:
        return "game over"
    limit = " of 4" if options["variant"] == "four_rolls" else ""
    target = f", target {options['target']}" if options["target"] else ""
    return (
        f"round {position['round'] + 1} of {options['rounds']}{target}, "
        f"seat {position['to_move']}, throw {position['rolls']}{limit}"
    )


def draw(options: dict[str, Any], scoring: Scoring, position: Position, state: State) -> str:
    labels = [
        f"{COLOURS[die // 3][0].upper()}{face}{'*' if position['locked'][die] else ' '}"
        for die, face in enumerate(position["dice"])
    ]
    totals = "   ".join(f"seat {seat}: {total}" for seat, total in enumerate(position["scores"]))
    lines = [
        f"Bistrio: {status(options, position, state)}",
        "dice    " + " ".join(labels) + ("  (* set aside)" if state[LOCKED] else ""),
        *_layout_rows(labels, scoring.best_layout(position["dice"])),
        f"worth   {state[SCORE]} points",
        f"totals  {totals}",
    ]
    return "".join(line.rstrip() + "\n" for line in lines)


def _layout_rows(labels: list[str], cells: list[tuple[int, int] | None]) -> list[str]:
    grid = {cell: label for cell, label in zip(cells, labels, strict=True) if cell}
    height = max((row + 1 for row, _ in grid), default=0)
    width = max((column + 1 for _, column in grid), default=0)
    return [
        ("layout  " if row == 0 else " " * 8)
        + " ".join(grid.get((row, column), "   ") for column in range(width))
        for row in range(height)
    ]
