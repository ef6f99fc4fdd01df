"""Files of game records: finding a game, and adding one without touching the others."""

import contextlib
import functools
import itertools
import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ludi_arena.config import spelt_as
from ludi_arena.games_file import GAMES_FILE, game_id
from ludi_arena.plan import PLAN_FILE
from ludi_cli.play.history import History, RecordedOutcome, Result
from ludi_cli.play.names import shortened
from ludi_envs import records
from ludi_envs.errors import LudiError, printable, unknown_name
from ludi_envs.io.user_files import user_path
from ludi_envs.options import one_of

RESULTS = get_args(Result)


class Listing(NamedTuple):
    """Who played each game of a file, and how it ended."""

    outcomes: dict[int, RecordedOutcome]
    """By the game's number."""
    entrants: list[str]
    warning: str
    """About the lines that are left out."""

    def find(self, entrant: str | None, result: str | None) -> list[int]:
        """The numbers of the games that an entrant played, or that had this result for it."""
        if entrant is not None:
            (entrant,) = spelt_as(self.entrants, [entrant])
            if entrant not in self.entrants:
                raise LudiError(printable(unknown_name("entrant", entrant, self.entrants)))
        result = result and one_of("result", result, RESULTS)
        if entrant is None and result in ("won", "lost"):
            raise LudiError(f"{result} by whom? Name an entrant too")
        wanted = {
            outcome
            for outcome in set(self.outcomes.values())
            if entrant in (None, *outcome.seats)
            and (result is None or result in outcome.results(entrant))
        }
        return [number for number, outcome in self.outcomes.items() if outcome in wanted]

    def item(self, number: int) -> dict[str, Any]:
        outcome = self.outcomes[number]
        return {"game": number, **outcome._asdict(), "result": outcome.in_words()}

    def lines(self, numbers: list[int]) -> Iterator[str]:
        tables = {self.outcomes[number].seats for number in numbers}
        seats = {table: ", ".join(map(shortened, table)) for table in tables}
        width = max(map(len, ["seats", *seats.values()]))
        yield f"{'game':>7}  {'seats':{width}}  result"
        for number in numbers:
            outcome = self.outcomes[number]
            yield f"{number:7}  {seats[outcome.seats]:{width}}  {outcome.in_words()}"

    def as_json(self, numbers: list[int]) -> str:
        """One JSON list, a game to a line."""
        items = ",".join(f"\n  {json.dumps(self.item(number))}" for number in numbers)
        return f"[{items}\n]"


class RecordFile:
    """A file of records, or a tournament's folder. What was read is kept until the file changes."""

    def __init__(self, path: Path) -> None:
        self._given = path = user_path(path)
        self.path = path / GAMES_FILE if path.is_dir() else path
        if path.is_dir() and not self.path.exists():
            _point_to_inner_games(path)

    def find(self, number: int, wanted_id: str | None = None) -> tuple[int, str, History]:
        """A game's number, id and history. One with `wanted_id` is found wherever it has moved."""
        return _find(self.path, self._stamp(), number, wanted_id)

    def history(self, number: int, wanted_id: str | None = None) -> History:
        _, _, history = self.find(number, wanted_id)
        return history

    def listing(self) -> Listing:
        return _read_listing(self.path, self._stamp())

    def table(self, numbers: list[int]) -> str:
        """What `--list` prints of some games."""
        listing, advice = self.listing(), ""
        if numbers:
            its_id = game_id(records.read_record(self.path, numbers[0]))
            command = replay_command(self._given, "--game", numbers[0], "--id", its_id)
            advice = f" To watch one: {command}"
        total = f"{len(numbers):,} of {len(listing.outcomes):,} games.{advice}"
        return "\n".join([*listing.lines(numbers), total])

    def _stamp(self) -> tuple[int, ...]:
        try:
            status = self.path.stat()
        except OSError as error:
            raise LudiError(f"cannot read {self.path}: {error.strerror}") from None
        return status.st_ino, status.st_size, status.st_mtime_ns


@functools.lru_cache(maxsize=4)
def _find(
    path: Path, stamp: object, number: int, wanted_id: str | None
) -> tuple[int, str, History]:
    if wanted_id is None:
        record = records.read_record(path, number)
    else:
        number, record = _record_with_id(path, number, wanted_id)
    try:
        return number, game_id(record), History.of_record(record)
    except LudiError as error:
        raise LudiError(f"{path}, game {number}: {error}") from None


def _record_with_id(path: Path, likely: int, wanted_id: str) -> tuple[int, records.Record]:
    in_place = ((n, line) for n, line in enumerate(records.record_lines(path)) if n == likely)
    for number, line in itertools.chain(in_place, enumerate(records.record_lines(path))):
        with contextlib.suppress(LudiError):  # a damaged line is not that game
            record = records.parse_record(line)
            if game_id(record) == wanted_id:
                return number, record
    raise LudiError(f"that game is gone from {path}, as when an entrant is replaced or dropped")


@functools.lru_cache(maxsize=1)
def _read_listing(path: Path, stamp: object) -> Listing:
    outcomes, left_out, first_fault, warning = {}, 0, "", ""
    distinct: dict[RecordedOutcome, RecordedOutcome] = {}  # a million games share a few
    for number, line in enumerate(records.record_lines(path)):
        try:
            outcome = RecordedOutcome.of_record(records.parse_record(line))
            outcomes[number] = distinct.setdefault(outcome, outcome)
        except LudiError as error:
            left_out += 1
            first_fault = first_fault or f"{path}, game {number}: {error}"
    if left_out and not outcomes:
        raise LudiError(first_fault)
    if left_out:
        others = f", as are {left_out - 1:,} more" if left_out > 1 else ""
        warning = printable(f"{first_fault}. It is left out{others}.")
    entrants = sorted({name for outcome in distinct for name in outcome.seats})
    return Listing(outcomes, entrants, warning)


def check_appendable(path: Path) -> None:
    """Refuse a file that a game cannot be added to, or that it would spoil."""
    if path.is_dir():
        raise LudiError(f"cannot save to {path}: it is a folder; name a file, such as games.jsonl")
    if path.name == GAMES_FILE and path.with_name(PLAN_FILE).exists():
        raise LudiError(f"cannot save to {path}: it belongs to a tournament; choose another file")
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise LudiError(f"cannot save to {path}: {nearest} cannot be written to")
    if path.exists() and path.stat().st_size:
        try:
            records.read_record(path, 0)
        except LudiError:
            raise LudiError(f"cannot save to {path}: it holds something other than games") from None


def append(path: Path, record: records.Record) -> int:
    """Add a game to the file, and return its number. Other processes may be doing the same."""
    check_appendable(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            line = records.record_line(record)
            if file.read(1) not in (b"", b"\n"):  # a crash tore the last line
                line = b"\n" + line
            # One write in append mode cannot be interleaved with another process's.
            if file.write(line) < len(line):
                raise LudiError(f"cannot save to {path}: the disk is full")
            os.fsync(file.fileno())
            earlier_lines = path.read_bytes()[: file.tell()].split(b"\n")[:-2]
            return sum(1 for earlier in earlier_lines if earlier.strip())
    except OSError as error:
        raise LudiError(f"cannot save to {path}: {error.strerror}") from None


def replay_command(path: Path, *flags: object) -> str:
    quoted = f'"{path}"' if os.name == "nt" else shlex.quote(str(path))
    return printable(" ".join(["ludi replay", quoted, *map(str, flags)]))


def _point_to_inner_games(folder: Path) -> None:
    """Refuse a folder, such as a comparison's, whose games lie in folders inside it."""
    if files := sorted([*folder.glob(f"*/{GAMES_FILE}"), *folder.glob(f"*/*/{GAMES_FILE}")]):
        commands = "\n  ".join(replay_command(file.parent) for file in files)
        raise LudiError(f"{folder} keeps its games in folders. Choose one:\n  {commands}")
