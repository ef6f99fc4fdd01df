"""A game as it has gone so far: its moves, the moments that there are to show, and its outcome."""

import functools
import re
import threading
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ludi_arena.games_file import forfeits_in
from ludi_cli.play.names import HUMAN, seat_names, shortened
from ludi_cli.play.presenter import Moment, presenter_of
from ludi_envs import records
from ludi_envs.constants import State
from ludi_envs.drawing.picture import Picture
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.wording import joined

Mover = Literal["human", "agent", "over"]
Result = Literal["won", "drawn", "lost", "forfeited"]

_MAX_REASON_LENGTH = 300


class RecordedOutcome(NamedTuple):
    seats: tuple[str, ...]
    shares: tuple[float, ...] | None
    """`None` if the game is unfinished."""
    forfeited: tuple[int, ...] = ()

    @classmethod
    def of_record(cls, record: records.Record) -> "RecordedOutcome":
        seats = tuple(map(str, record["seats"]))
        shares = record["result"].get("shares")
        try:
            # `index` refuses what is not a seat.
            forfeited = {range(len(seats)).index(each["seat"]) for each in forfeits_in(record)}
            if shares is not None:
                shares = tuple(float(share) for share, _ in zip(shares, seats, strict=True))
        except (TypeError, ValueError, KeyError, OverflowError):
            raise LudiError("the record's 'result' is damaged") from None
        return cls(seats, shares, tuple(sorted(forfeited)))

    def results(self, entrant: str | None) -> set[Result]:
        """What the game was for an entrant, all its seats taken together; or else for the table.

        As in the standings, a shared win is a draw, and a forfeit is also a loss.
        """
        own = {seat for seat, name in enumerate(self.seats) if entrant in (None, name)}
        results: set[Result] = {"forfeited"} if own.intersection(self.forfeited) else set()
        if self.shares is None or len(self.seats) == 1:
            return results
        winners = set(self.winners())
        if entrant is None:
            return results | {"drawn"} if len(winners) > 1 else results
        if not winners & own:
            return results | {"lost"}
        return results | {"won" if winners <= own else "drawn"}

    @functools.lru_cache(maxsize=4096)  # noqa: B019 (a long list repeats a few)
    def in_words(self) -> str:
        names = seat_names(self.seats)
        forfeits = (f"{names[seat]} forfeits." for seat in self.forfeited)
        return " ".join([*forfeits, self.winners_in_words()])

    def winners_in_words(self) -> str:
        if self.shares is None:
            return "The game is unfinished."
        if len(self.seats) == 1:
            return "The game is over."
        names = seat_names(self.seats)
        winners = [names[seat] for seat in self.winners()]
        if len(winners) == len(names):
            return "The game is drawn."
        if len(winners) > 1:
            return f"{joined(winners)} share the win."
        return f"{winners[0] if winners else 'Nobody'} wins."

    def winners(self) -> list[int]:
        return [seat for seat, share in enumerate(self.shares or ()) if share > 0]


class History:
    """A game so far. `seats` holds each seat's agent spec, or `HUMAN`."""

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
        self.by_forfeit: RecordedOutcome | None = None
        """The outcome, if a forfeit decided it and not the position."""
        self._forfeit_sentences: list[str] = []
        self._adding = threading.Lock()  # a game may be saved while an agent moves

    @classmethod
    def of_record(cls, record: records.Record) -> "History":
        game, states, luck_used = records.replay_with_luck(record)
        outcome = RecordedOutcome.of_record(record)
        history = cls(game, outcome.seats, states[0], record.get("seed"))
        stand_ins = record["result"].get("stand_ins", [])
        history._stand_ins = {each["seat"]: each["ply"] for each in stand_ins}
        for move in zip(record["actions"], luck_used, states[1:], strict=True):
            history.add(*move)
        if outcome.forfeited:
            history.by_forfeit = outcome
            history._forfeit_sentences = history._explain_forfeits(record, states)
        return history

    @property
    def state(self) -> State:
        return self.moments[-1].state

    def turn_at(self, state: State) -> Mover:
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
            moments.append(moment._replace(caption=caption, ply=ply, seat=seat))
        with self._adding:
            self.steps_before.append(len(self.moments) - 1)
            self.moments += moments
            self.actions.append(action)
            self._luck_used.append(luck_used)

    def picture(self, number: int) -> Picture:
        moment = self.moments[number]
        picture = self.presenter.picture(moment, self._names_at(moment.ply))
        if self.by_forfeit and moment is self.moments[-1]:
            seats = joined([f"seat {seat}" for seat in self.by_forfeit.forfeited])
            return picture.ended(f"game over: {seats} forfeited", self.by_forfeit.winners())
        return picture

    def result(self) -> str:
        """How the game stands after its last move."""
        return " ".join(self.result_sentences())

    def result_sentences(self) -> list[str]:
        if self.by_forfeit:
            return [*self._forfeit_sentences, self.by_forfeit.winners_in_words()]
        shares = self.game.shares(self.state)
        if self.game.players == 1 and shares is not None:
            return [self.presenter.solo_result(self.state)]
        outcome = RecordedOutcome(tuple(self.seats), None if shares is None else tuple(shares))
        return [outcome.winners_in_words()]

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

    def _explain_forfeits(self, record: records.Record, states: list[State]) -> list[str]:
        sentences = {}
        for forfeit in forfeits_in(record):
            if "reason" not in forfeit:  # another seat of the entrant at fault
                continue
            seat, reason = int(forfeit["seat"]), str(forfeit["reason"])
            # A record has an illegal action only in its reason.
            illegal = re.match(r"action (\d{1,9}) is illegal here", reason)
            if illegal and int(illegal[1]) < self.game.n_actions:
                state = states[self._stand_ins.get(seat, -1)]
                attempt = self.game.describe_attempt(state, int(illegal[1]))
                reason = f"it tried to {attempt}, which is illegal"
            reason = shortened(reason, _MAX_REASON_LENGTH).rstrip(".")
            sentences[seat] = f"{self.names[seat]} forfeits: {reason}."
        if self._stand_ins and self.turn_at(self.state) == "over":
            names = joined([self.names[seat] for seat in self._stand_ins])
            return [*sentences.values(), f"A random stand-in finished the game for {names}."]
        return list(sentences.values())
