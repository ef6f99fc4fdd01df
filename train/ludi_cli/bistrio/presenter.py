"""Bistrio on the page and in the terminal."""

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from ludi_agents.bistrio.odds import KEEP_INDEX, TRANSITIONS
from ludi_cli.play.presenter import BasePresenter, Moment, Spot
from ludi_envs.bistrio import text, viewer
from ludi_envs.bistrio.constants import BANK, HAND_INDEX, N_DICE
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.state import DICE, SCORE, TOTALS
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.drawing.picture import Picture
from ludi_envs.errors import LudiError, shown
from ludi_envs.jit import kernels
from ludi_envs.jit.bits import members
from ludi_envs.wording import percentage


class Presenter(BasePresenter):
    game: Bistrio
    typing_help = (
        "Type b to bank. To reroll, type the dice's numbers (1 4 7), their names (w2 r5), or all."
    )
    colours: ClassVar = {r"\bW\d": "bold", r"\bR\d": "bold red", r"\bB\d": "bold blue"}

    def moments(self, before: State, action: int, luck: int, after: State) -> list[Moment]:
        """The move, then any loss of the turn over its own dice, then the next seat's throw."""
        words, points = self.game.describe(before, action), before[SCORE]
        if action == BANK:
            total = before[TOTALS + before[TO_MOVE]] + points
            seen = [Moment(before, f"{words}, {total} in all")]
        else:
            # A failed reroll is swept away within its move. Without the duty to improve, it stays.
            thrown = before.copy()
            lenient = self.game.rules._replace(must_improve=False)
            kernels.play_with_luck(lenient, thrown, action, luck)
            seen = [Moment(thrown, f"{words}: {thrown[SCORE]} points", (before, action))]
            if np.array_equal(thrown, after):
                return seen
            loss = f"{thrown[SCORE]} does not beat {points}, so the turn scores nothing"
            seen.append(Moment(thrown, loss))
        if after[OVER]:  # its dice stay on the table
            return [*seen[:-1], seen[-1]._replace(state=after)]
        throw = f"first throw, {after[SCORE]} points"
        return [*seen, Moment(after, throw, (before, BANK), begins_turn=True)]

    def notes(self, state: State) -> dict[int, str]:
        points, chances = state[SCORE], self._chances_to_improve(state)
        if self.game.rules.must_improve:
            otherwise = "otherwise the turn scores nothing"
        else:
            otherwise = "the new throw stands, better or worse"
        notes = {
            action: f"{_percent(chances[action])} chance of more than {points} points; {otherwise}."
            for action in self.legal_actions(state)
        }
        total = state[TOTALS + state[TO_MOVE]]
        return notes | {BANK: f"Banking takes your total from {total} to {total + points}."}

    def picture(self, moment: Moment, names: Sequence[str]) -> Picture:
        return viewer.picture(self.game, moment.state, names, moment.last)

    def spots(self, state: State) -> list[Spot]:
        centres = viewer.arrange(self.game, state).centres
        side = viewer.DIE_SIDE + 10
        return [
            Spot("die", _reroll_of([die]), text.die_name(state, die), *centres[die], side)
            for die in self._free_dice(state)
        ]

    def prompt(self, state: State) -> str:
        if self.legal_actions(state) == [BANK]:
            return "No reroll is left: bank."
        if self.game.rules.set_aside:
            return "Bank, or choose dice to reroll. The others, one at least, are set aside."
        return "Bank, or choose dice to reroll."

    def solo_result(self, state: State) -> str:
        return f"{state[TOTALS]} points in all."

    def text(self, state: State) -> str:
        heading, dice, rest = self.game.text(state).split("\n", 2)
        numbers = "number  " + "   ".join(str(die + 1) for die in range(N_DICE))
        return "\n".join([heading, dice, rest] if state[OVER] else [heading, dice, numbers, rest])

    def menu(self, state: State) -> list[str]:
        if self.legal_actions(state) == [BANK]:
            return [self.prompt(state)]
        risk = f" A reroll must beat {state[SCORE]}." if self.game.rules.must_improve else ""
        return [self.notes(state)[BANK] + risk]

    def read_move(self, state: State, words: list[str]) -> int:
        if words in (["b"], ["bank"], ["0"]):
            return BANK
        words = words[1:] if words[0] in ("r", "reroll") else words
        if words == ["all"]:
            return _reroll_of(range(N_DICE))
        if not re.fullmatch(r"([wrb][1-6]|[1-9])+", "".join(words)):
            raise LudiError(f"{shown(' '.join(words))} is not a move. {self.typing_help}")
        free, chosen = set(self._free_dice(state)), set[int]()
        for name in re.findall(r"[wrb]?\d", "".join(words)):
            chosen.add(_die_named(state, name, free - chosen))
        return _reroll_of(chosen)

    def write_move(self, state: State, action: int) -> str:
        return " ".join(str(die + 1) for die in members(action)) or "b"

    def _free_dice(self, state: State) -> list[int]:
        """The dice that some legal action rerolls."""
        return members(int(np.bitwise_or.reduce(self.legal_actions(state))))

    def _chances_to_improve(self, state: State) -> np.ndarray:
        """By action: the chance that the reroll scores more than the dice on the table."""
        chances = (self.game.rules.scores > state[SCORE]).astype(float)
        for faces in state[DICE : DICE + N_DICE].reshape(3, 3):
            throws = TRANSITIONS[KEEP_INDEX[HAND_INDEX[tuple(faces)]]]
            chances = np.tensordot(chances, throws, axes=(0, 1))
        return chances.ravel(order="F")  # white's bits are the lowest


def _reroll_of(dice: Iterable[int]) -> int:
    """The action that rerolls these dice. It has a bit for each."""
    return sum(1 << die for die in dice)


def _die_named(state: State, name: str, free: set[int]) -> int:
    """The die with a number, or one of the `free` dice with a name such as w2."""
    if name.isdigit():
        return int(name) - 1
    first = 3 * "wrb".index(name[0])
    for die in range(first, first + 3):
        if state[DICE + die] == int(name[1]) and die in free:
            return die
    raise LudiError(f"there is no {name.upper()} left to reroll")


def _percent(chance: float) -> str:
    figure = percentage(chance, 0)
    return {"0": "No", "<1": "Under 1%", ">99": "Over 99%"}.get(figure, f"{figure}%")
