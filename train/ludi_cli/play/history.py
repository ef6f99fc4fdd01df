"""A game as it has gone so far: its moves, and the moments that there are to show."""

import threading
from collections.abc import Sequence
from typing import Literal

from ludi_cli.play.names import HUMAN, joined, one_line, seat_names
from ludi_cli.play.outcome import Outcome, forfeits
from ludi_cli.play.presenter import Moment, presenter_of
from ludi_envs import records
from ludi_envs.constants import State
from ludi_envs.drawing.picture import Picture
from ludi_envs.game import Game

Turn = Literal["human", "agent", "over"]

_MAX_REASON_LENGTH = 300


class History:
    """`seats` holds each seat's agent spec, or `HUMAN`."""

    def __init__(self, game: Game, seats: Sequence[str], start: State, seed: int | None) -> None:
        self.game, self.seats, self.seed = game, list(seats), seed
        self.presenter = presenter_of(game)
        self.names = seat_names(self.seats)
        self.moments = [Moment(start, "The game begins.")]
        self.actions: list[int] = []
        self.steps_before: list[int] = []
        """For each action, the step at which it was chosen."""
        self._luck_used: list[int] = []
        self._stand_ins: dict[int, int] = {}  # by seat, the ply from which one played
        self._ending: str | None = None
        self._adding = threading.Lock()  # a game may be saved while an agent moves

    @classmethod
    def of_record(cls, record: records.Record) -> "History":
        game, states, luck_used = records.replay_with_luck(record)
        outcome = Outcome.of_record(record)
        history = cls(game, outcome.seats, states[0], record.get("seed"))
        stand_ins = record["result"].get("stand_ins", [])
        history._stand_ins = {each["seat"]: each["ply"] for each in stand_ins}
        for move in zip(record["actions"], luck_used, states[1:], strict=True):
            history.add(*move)
        if outcome.forfeited:
            history._ending = f"{history._forfeits_in_words(record)} {outcome.winners_in_words()}"
        return history

    @property
    def state(self) -> State:
        return self.moments[-1].state

    def turn_at(self, state: State) -> Turn:
        if self.game.shares(state) is not None:
            return "over"
        return "human" if self.seats[self.game.to_move(state)] == HUMAN else "agent"

    def is_in_progress(self) -> bool:
        """Whether there is something to lose: a person has moved, or agents play alone."""
        turns = (self.turn_at(self.moments[step].state) for step in self.steps_before)
        has_begun = "human" in turns if HUMAN in self.seats else bool(self.actions)
        return has_begun and self.turn_at(self.state) != "over"

    def has_stand_in(self, seat: int, ply: int) -> bool:
        return seat in self._stand_ins and ply >= self._stand_ins[seat]

    def add(self, action: int, luck_used: int, after: State) -> None:
        ply, moments = len(self.actions), []
        for moment in self.presenter.moments(self.state, action, luck_used, after):
            seat = self.game.to_move(after if moment.begins_turn else self.state)
            caption = f"{self._names_at(ply)[seat]}: {moment.caption}"
            moments.append(moment._replace(caption=caption, ply=ply))
        with self._adding:
            self.steps_before.append(len(self.moments) - 1)
            self.moments += moments
            self.actions.append(action)
            self._luck_used.append(luck_used)

    def picture(self, number: int) -> Picture:
        moment = self.moments[number]
        return self.presenter.picture(moment, self._names_at(moment.ply))

    def result(self) -> str:
        """How the game stands after its last move."""
        shares = self.game.shares(self.state)
        if self._ending:
            return self._ending
        if self.game.players == 1 and shares is not None:
            return self.presenter.solo_result(self.state)
        return Outcome((*self.seats,), None if shares is None else (*shares,)).in_words()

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

    def _names_at(self, ply: int) -> list[str]:
        return [
            f"stand-in for {name}" if self.has_stand_in(seat, ply) else name
            for seat, name in enumerate(self.names)
        ]

    def _forfeits_in_words(self, record: records.Record) -> str:
        reasons = {
            int(each["seat"]): each["reason"] for each in forfeits(record) if "reason" in each
        }
        sentences = [
            f"{self.names[seat]} forfeits: {one_line(str(reason), _MAX_REASON_LENGTH).rstrip('.')}."
            for seat, reason in reasons.items()
        ]
        names = [self.names[seat] for seat in self._stand_ins]
        if names and self.turn_at(self.state) == "over":
            sentences.append(f"A random stand-in finished the game for {joined(names)}.")
        return " ".join(sentences)
