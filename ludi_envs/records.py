"""Game records: one JSON object a line, from which a game replays exactly without any seed."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ludi_envs.constants import Position, State
from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.io.documents import user_path
from ludi_envs.jit import kernels
from ludi_envs.options import list_of, whole_number
from ludi_envs.race.tiles import names_a_file
from ludi_envs.registry import make_game

RECORD_FORMAT = 1
MAX_LINE_BYTES = 64_000_000

Record = dict[str, Any]


def make_record(
    game: Game,
    seed: int | None,
    seats: Sequence[str],
    position: Position,
    actions: Sequence[int],
    luck_used: Sequence[int],
    shares: Sequence[float] | None,
    returns: Sequence[float],
    forfeit: Mapping[str, Any] | None = None,
) -> Record:
    """A game as plain data. Unfinished, it has no `shares`. A `forfeit` has seat and reason."""
    return {
        "format": RECORD_FORMAT,
        "game": game.id,
        "rules": game.options,
        "seed": seed,
        "seats": list(seats),
        "position": position,
        "actions": list(actions),
        "throws": game.write_throws(luck_used),
        "result": {
            "shares": None if shares is None else list(shares),
            "returns": list(returns),
            "forfeit": forfeit,
        },
    }


def record_line(record: Record) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def parse_record(line: bytes) -> Record:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        raise LudiError("this line is not a whole game record") from None
    if not isinstance(record, dict) or "format" not in record:
        raise LudiError("this line is not a game record")
    if record["format"] != RECORD_FORMAT:
        raise LudiError(f"record format {shown(record['format'])} needs a newer release of Ludi")
    for key, kind in _FIELDS.items():
        if not isinstance(record.get(key), kind):
            raise LudiError(f"the record's {key!r} is missing or damaged")
    return record


def read_record(path: str | os.PathLike[str], number: int) -> Record:
    """Game `number` of a record file, counting from 0."""
    path, count = user_path(path), 0
    whole_number("the game's number", number, 0, 2**63 - 1)
    try:
        with path.open("rb") as file:
            for line in _lines(file):
                if count == number:
                    return parse_record(line)
                count += 1
    except OSError as error:
        raise LudiError(f"cannot read {path}: {error.strerror}") from None
    except LudiError as error:
        raise LudiError(f"{path}, game {count}: {error}") from None
    raise LudiError(f"{path} holds {count} games, numbered from 0, so there is no game {number}")


def replay(record: Record) -> tuple[Game, list[State]]:
    """A record's game, and its states from the start to the end. A record that lies is refused."""
    if names_a_file(record["rules"].get("tiles")):
        raise LudiError("the record's tiles must be listed in it, not named as a file")
    game = make_game(record["game"], **record["rules"])
    list_of("seats", record["seats"], game.players, "names")
    states, throws, thrown = [game.load(record["position"])], record["throws"], 0
    for ply, action in enumerate(record["actions"]):
        state, action = states[-1].copy(), game.check_action(action)
        luck = game.read_luck(action, throws[thrown : thrown + 2])
        luck_used = kernels.play_with_luck(game.rules, state, action, luck)
        if luck_used == kernels.ILLEGAL:
            raise LudiError(f"move {ply} of the record: {game.illegal_action_error(state, action)}")
        used = game.write_throws([luck_used])
        if used != throws[thrown : thrown + len(used)]:
            raise LudiError(f"move {ply} of the record does not fit its throws")
        thrown += len(used)
        states.append(state)
    shares = game.shares(states[-1])
    reached = None if shares is None else shares.tolist()
    stated = None if record["result"].get("forfeit") else record["result"].get("shares")
    if thrown != len(throws) or reached != stated:
        raise LudiError("the record's moves do not lead to its result")
    return game, states


_FIELDS = {
    "game": str,
    "rules": dict,
    "seats": list,
    "position": dict,
    "actions": list,
    "throws": list,
    "result": dict,
}


def _lines(file: Any) -> Iterator[bytes]:
    while line := file.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES:
            raise LudiError(f"a line is longer than the limit of {MAX_LINE_BYTES:,} bytes")
        if line.strip():
            yield line
