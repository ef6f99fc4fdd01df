"""A game as it has gone so far: its moves, and the moments that there are to show."""

import re
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from ludi_cli.play.presenter import Moment, presenter_of
from ludi_envs import records
from ludi_envs.constants import State
from ludi_envs.drawing.picture import Picture
from ludi_envs.errors import printable
from ludi_envs.game import Game
from ludi_envs.options import is_whole

HUMAN = "human"
Turn = Literal["human", "agent", "over"]

_MAX_NAME_LENGTH, _MAX_REASON_LENGTH = 60, 300


class History:
    """`seats` holds each seat's agent spec, or `HUMAN`."""

    def __init__(self, game: Game, seats: Sequence[str], start: State, seed: int | None) -> None:
        self.game, self.seats, self.seed = game, list(seats), seed
        self.presenter = presenter_of(game)
        self.names = _names(self.seats)
        self.moments = [Moment(start, "The game begins.")]
        self.actions: list[int] = []
        self._luck_used: list[int] = []
        self._forfeit: str | None = None
        self._adding = threading.Lock()  # a game may be saved while an agent moves

    @classmethod
    def of_record(cls, record: records.Record) -> "History":
        game, states, luck_used = records.replay_with_luck(record)
        history = cls(game, [str(seat) for seat in record["seats"]], states[0], record.get("seed"))
        for move in zip(record["actions"], luck_used, states[1:], strict=True):
            history.add(*move)
        if forfeit := record["result"].get("forfeit"):
            history._forfeit = history._forfeit_in_words(forfeit)
        return history

    @property
    def state(self) -> State:
        return self.moments[-1].state

    def turn_at(self, state: State) -> Turn:
        if self.game.shares(state) is not None:
            return "over"
        return "human" if self.seats[self.game.to_move(state)] == HUMAN else "agent"

    def add(self, action: int, luck_used: int, after: State) -> None:
        name = self.names[self.game.to_move(self.state)]
        seen = self.presenter.moments(self.state, action, luck_used, after)
        with self._adding:
            self.moments += [each._replace(caption=f"{name}: {each.caption}") for each in seen]
            self.actions.append(action)
            self._luck_used.append(luck_used)

    def picture(self, number: int) -> Picture:
        return self.presenter.picture(self.moments[number], self.names)

    def result(self) -> str:
        """How the game stands after its last move."""
        shares = self.game.shares(self.state)
        if self._forfeit or shares is None:
            return self._forfeit or "The game is unfinished."
        if self.game.players == 1:
            return self.presenter.solo_result(self.state)
        *others, last = (self.names[seat] for seat in np.flatnonzero(shares))
        if len(others) + 1 == self.game.players:
            return "The game is drawn."
        return f"{', '.join(others)} and {last} share the win." if others else f"{last} wins."

    def record(self) -> records.Record:
        with self._adding:
            state, actions, luck_used = self.state, [*self.actions], [*self._luck_used]
        game, shares = self.game, self.game.shares(state)
        return records.make_record(
            game,
            self.seed,
            self.seats,
            game.dump(self.moments[0].state),
            actions,
            luck_used,
            None if shares is None else shares.tolist(),
            game.returns(state).tolist(),
        )

    def _forfeit_in_words(self, forfeit: Any) -> str:
        fields = forfeit if isinstance(forfeit, Mapping) else {}
        seat: Any = fields.get("seat")
        name = self.names[seat] if is_whole(seat) and 0 <= seat < len(self.names) else "A seat"
        return f"{name} forfeits: {one_line(str(fields.get('reason')), _MAX_REASON_LENGTH)}"


def one_line(text: str, length: int) -> str:
    """A user's text, short and with no character that a terminal would obey."""
    text = text if len(text) <= length else text[: length - 3] + "..."
    return printable(" ".join(text.split()))


def short_name(spec: str) -> str:
    """A spec without the folders in front of it."""
    return one_line(re.sub(r"^[^(]*[/\\](?=[^/\\])", "", spec), _MAX_NAME_LENGTH)


def _names(seats: Sequence[str]) -> list[str]:
    names = [short_name(spec) for spec in seats]
    return [f"{name} {seat}" if names.count(name) > 1 else name for seat, name in enumerate(names)]
