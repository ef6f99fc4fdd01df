"""Picto Race on the page and in the terminal."""

import re
from collections.abc import Sequence
from typing import ClassVar

from ludi_cli.play.presenter import BasePresenter, Moment, Spot
from ludi_envs.constants import State
from ludi_envs.drawing.picture import Picture
from ludi_envs.drawing.scene import Group, Scene
from ludi_envs.errors import LudiError, shown
from ludi_envs.race import text, viewer
from ludi_envs.race.constants import DIRECTIONS, HOLE, NEUTRAL_TILE
from ludi_envs.race.figures import INITIALS
from ludi_envs.race.game import PictoRace
from ludi_envs.race.state import TURN
from ludi_envs.race.tiles import attributes
from ludi_envs.wording import count

_SIGNS = {"arrow": ">", "triangle": "^", "square": "#", "cross": "+", "circle": "o"}
_TERMINAL_COLOURS = {"R": "red", "G": "green", "B": "blue", "K": "bright_black", "W": "none"}


class Presenter(BasePresenter):
    game: PictoRace
    typing_help = (
        "Type a row and a column to go there (2 5), and add a direction to slide that tile "
        "instead (2 5 up). Or type the number of a listed move."
    )
    colours: ClassVar = {
        r"\[[A-F]\]": "bold yellow",
        r"@\d": "bold reverse",
        **{rf"\b{c}([>^#+]|o\b|-\w+-\w)": style for c, style in _TERMINAL_COLOURS.items()},
    }

    def picture(self, moment: Moment, names: Sequence[str]) -> Picture:
        return viewer.picture(self.game, moment.state, names, moment.last)

    def icons(self) -> dict[str, Scene]:
        return {
            "token": Scene(22, 22, [Group(11, 11, viewer.token_shapes(1))], "a token"),
            "unlimited": Scene(48, 22, [Group(37, 11, viewer.token_shapes(None))], "no limit"),
        }

    def spots(self, state: State) -> list[Spot]:
        game, spots = self.game, []
        for action in self.legal_actions(state):
            if action == game.idle_action:
                continue
            row, column, direction = self._parts(action)
            place = *viewer.centre(game, row, column), viewer.pitch(game)
            spot = Spot("landing", action, game.describe(state, action), *place)
            if direction is not None:
                down, right = viewer.STEPS[direction]
                spot = spot._replace(
                    kind="slide", to=viewer.centre(game, row + down, column + right)
                )
            spots.append(spot)
        return spots

    def notes(self, state: State) -> dict[int, str]:
        tokens = self.game.dump(state)["tokens"][self.game.to_move(state)]
        if tokens is None:
            return {}
        cost = "your last token" if tokens == 1 else f"1 of your {tokens} tokens"
        return {spot.action: f"It costs {cost}." for spot in self.spots(state) if spot.to}

    def prompt(self, state: State) -> str:
        legal, cells = self.legal_actions(state), self.game.rules.size**2
        if None in self.game.dump(state)["pawns"]:
            return "Choose a dotted tile to start on."
        if legal == [self.game.idle_action]:
            return "Nothing can move: pass."
        if legal[-1] < cells:
            return "Move to a dotted tile."
        if legal[0] >= cells:
            return "Your pawn is stuck: pick a framed tile to slide."
        return "Move to a dotted tile, or slide a tile."

    def solo_result(self, state: State) -> str:
        finished = self.game.returns(state)[0] > 0
        turns = count(int(state[TURN]), "turn")
        return f"Every stage in {turns}." if finished else "Out of turns."

    def text(self, state: State) -> str:
        board = text.draw(self.game.rules, self.game.dump(state), state, self._label)
        names, colours, *vehicles = self.game.variant.attributes
        initials = ", ".join(f"{INITIALS[colour]} {colour}" for colour in colours)
        signs = ", ".join(
            f"{_SIGNS.get(name, name[0])} {name}" for name in (vehicles[0] if vehicles else names)
        )
        marks = f"{NEUTRAL_TILE} neutral, {HOLE} hole, [A] stage, @0 pawn"
        return f"{board}({initials}; {marks};\n {signs})\n"

    def menu(self, state: State) -> list[str]:
        entries = []
        for number, action in enumerate(self.legal_actions(state), 1):
            words = self.write_move(state, action)
            if action != self.game.idle_action:
                words = f"{'go to' if action < self.game.rules.size**2 else 'slide'} {words}"
            entries.append(f"{number:2}) {words}")
        return entries

    def read_move(self, state: State, words: list[str]) -> int:
        legal, size = self.legal_actions(state), self.game.rules.size
        typed = " ".join(word for word in words if word not in ("go", "move", "to", "slide"))
        if typed in ("p", "pass"):
            return self.game.idle_action
        if re.fullmatch(r"[0-9]{1,3}", typed):
            if not 1 <= int(typed) <= len(legal):
                raise LudiError(f"the listed moves are numbered from 1 to {len(legal)}")
            return legal[int(typed) - 1]
        match = re.fullmatch(r"([0-9]) ([0-9])(?: (up|right|down|left|[urdl]))?", typed)
        if not match:
            raise LudiError(f"{shown(typed)} is not a move. {self.typing_help}")
        if max(int(match[1]), int(match[2])) >= size:
            raise LudiError(f"rows and columns are numbered from 0 to {size - 1}")
        cell = int(match[1]) * size + int(match[2])
        return size**2 + 4 * cell + "urdl".index(match[3][0]) if match[3] else cell

    def write_move(self, state: State, action: int) -> str:
        if action == self.game.idle_action:
            return "pass"
        row, column, direction = self._parts(action)
        return f"{row} {column}" + ("" if direction is None else f" {DIRECTIONS[direction]}")

    def _parts(self, action: int) -> tuple[int, int, int | None]:
        cell, direction = text.cell_and_direction(self.game.rules, action)
        return (*divmod(cell, self.game.rules.size), direction)

    def _label(self, tile: str) -> str:
        if tile in (HOLE, NEUTRAL_TILE):
            return tile
        figure, colour, *vehicle = attributes(self.game.variant, tile)
        return INITIALS[colour] + (f"-{figure[:4]}-{vehicle[0][0]}" if vehicle else _SIGNS[figure])
