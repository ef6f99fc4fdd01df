"""What the page and the terminal need to know about one game, beyond its rules."""

import html
import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import jinja2
import numpy as np

from ludi_envs.constants import State
from ludi_envs.drawing.picture import Picture
from ludi_envs.drawing.scene import Point, Scene
from ludi_envs.drawing.svg import to_svg
from ludi_envs.game import Game
from ludi_envs.registry import require_part

_OPENINGS = {"h3": "\n\n", "p": "\n", "li": "\n- "}  # of the rules' tags, in the terminal


class Moment(NamedTuple):
    """Something to look at. `last` is the state and the action that it is animated from."""

    state: State
    caption: str
    last: tuple[State, int] | None = None
    begins_turn: bool = False
    """Whether the caption is about the seat now to move, and not the one that moved."""
    ply: int = -1
    """The number of the move that it belongs to."""
    seat: int = -1
    """The seat that the caption is about."""


class Spot(NamedTuple):
    """A square on the surface to click, by its centre.

    A landing plays its `action`. A die adds its `action` to the choice. A slide is shown, and
    played once it is confirmed.
    """

    kind: Literal["landing", "die", "slide"]
    action: int
    label: str
    x: float
    y: float
    side: float
    to: Point | None = None
    """Where a slide ends."""


class BasePresenter(ABC):
    """Shows one game. Its part `presenter` has the subclass, with `rules.html` beside it."""

    typing_help: ClassVar[str]
    """How a move is typed in the terminal."""
    colours: ClassVar[dict[str, str]]
    """Patterns in the terminal's text, and their styles."""

    def __init__(self, game: Any) -> None:
        self.game = game

    def moments(self, before: State, action: int, luck: int, after: State) -> list[Moment]:
        """What there is to see of one move, ending with `after`."""
        return [Moment(after, self.game.describe(before, action), (before, action))]

    def legal_actions(self, state: State) -> list[int]:
        return np.flatnonzero(self.game.mask(state)).tolist()

    def notes(self, state: State) -> dict[int, str]:
        """What is at stake, by legal action."""
        return {}

    def icons(self) -> dict[str, Scene]:
        """Small pictures that `rules.html` explains, by name."""
        return {}

    def rules_html(self, on_page: bool = True) -> str:
        """The rules in words, as they stand under the game's options."""
        source = Path(inspect.getfile(type(self))).with_name("rules.html").read_text("utf-8")
        template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
        icons = {name: to_svg(scene) for name, scene in self.icons().items()}
        return template.render(game=self.game, on_page=on_page, icons=icons, **self.game.options)

    def rules_text(self) -> str:
        flowed = " ".join(self.rules_html(on_page=False).split())
        lines = re.sub(r"\s*<(h3|p|li)\b[^>]*>\s*", lambda tag: _OPENINGS[tag[1]], flowed)
        return html.unescape(re.sub(r"<[^>]+>", "", lines)).strip()

    @abstractmethod
    def picture(self, moment: Moment, names: Sequence[str]) -> Picture: ...

    @abstractmethod
    def spots(self, state: State) -> list[Spot]: ...

    @abstractmethod
    def prompt(self, state: State) -> str:
        """What the person to move can do on the page."""

    @abstractmethod
    def solo_result(self, state: State) -> str: ...

    @abstractmethod
    def text(self, state: State) -> str:
        """The position in the terminal."""

    @abstractmethod
    def menu(self, state: State) -> list[str]:
        """The choices in the terminal."""

    @abstractmethod
    def read_move(self, state: State, words: list[str]) -> int:
        """The action that these lower-case words name. It may be illegal."""

    @abstractmethod
    def write_move(self, state: State, action: int) -> str:
        """What to type for a legal action."""


def presenter_of(game: Game) -> BasePresenter:
    return require_part(game, "ludi_cli", "presenter").Presenter(game)
