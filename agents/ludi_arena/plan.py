"""A tournament as it is stored in `tournament.json`, and what may change when it is resumed."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.io.formats import check_format
from ludi_envs.io.storage import write_text
from ludi_envs.registry import game_class

PLAN_FORMAT = 1
PLAN_FILE = "tournament.json"


@dataclass
class Entrant:
    name: str
    agent: str
    """The spec as it was given."""
    resolved: str
    """The spec with absolute paths."""
    digest: str = ""
    """Of its code or weights, once it has been loaded."""
    place: str = field(default="", compare=False)
    """Where a config lists it, as the start of a message."""


@dataclass
class Plan:
    game: str
    rules: dict[str, Any]
    chosen_rules: list[str]
    entrants: list[Entrant]
    mode: str
    games: int
    seed: int
    move_timeout: float
    load_timeout: float
    sprt: tuple[float, float] | None
    folder: str
    """Where the config lies: users' modules are sought there too."""

    @property
    def players(self) -> int:
        return self.rules["players"]

    @property
    def deals(self) -> int:
        return -(-self.games // self.players)

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

    def make_game(self) -> Game:
        return game_class(self.game).from_stored(self.rules)

    def save(self, folder: Path) -> None:
        write_text(
            folder / PLAN_FILE, json.dumps({"format": PLAN_FORMAT, **asdict(self)}, indent=2)
        )


def load_plan(folder: Path) -> Plan:
    from pydantic import TypeAdapter

    path = folder / PLAN_FILE
    if not path.is_file():
        raise LudiError(f"{folder} is not a tournament's folder: it has no {PLAN_FILE}")
    try:
        data = json.loads(path.read_bytes())
        if (version := data["format"]) == PLAN_FORMAT:
            plan = TypeAdapter(Plan).validate_python(data)
            plan.rules = plan.make_game().stored_options
            if plan.games > 0 and plan.players > 1 and len(set(plan.names)) == len(plan.names) > 1:
                return plan
    except (ValueError, TypeError, KeyError, RecursionError):
        version = PLAN_FORMAT
    check_format(path, version, PLAN_FORMAT)
    raise LudiError(f"{path} is damaged")


def differences(old: Plan, new: Plan) -> list[str]:
    """Each change that would make `old`'s games no part of `new`."""
    keys = ("game", "mode", "seed", "move_timeout", "sprt")
    values = [(key, getattr(old, key), getattr(new, key)) for key in keys]
    if old.game == new.game:
        values += [(key, *both) for key, both in new.make_game().differences(old.rules).items()]
    changes = [f"{key} was {shown(a)} and is now {shown(b)}" for key, a, b in values if a != b]
    if old.players == new.players and new.deals < old.deals:
        changes.append(f"games was {old.games} and is now {new.games}, but can only grow")
    by_name = {entrant.name: entrant for entrant in new.entrants}
    for before in old.entrants:
        after = by_name.get(before.name)
        if after is None:
            changes.append(f"the entrant {before.name!r} is missing")
        elif after.agent != before.agent and after.resolved != before.resolved:
            changes.append(
                f"the agent of {before.name!r} was {before.agent} and is now {after.agent}"
            )
        elif after.digest and after.digest != before.digest:
            changes.append(f"the code or weights of {before.name!r} have changed")
    kept = [name for name in new.names if name in old.names]
    if kept != [name for name in old.names if name in kept]:
        changes.append(f"the order of the agents was {', '.join(old.names)}")
    elif old.mode == new.mode == "gauntlet" and old.names[0] != new.names[0]:
        changes.append(f"the gauntlet's first agent was {old.names[0]!r}")
    if len(old.entrants) < min(old.players, len(new.entrants)):
        changes.append("a new entrant would change the tables, where some held several seats")
    return changes
