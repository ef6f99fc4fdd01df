"""The plan of a tournament: all that was asked of it, as `tournament.json` stores it."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ludi_agents.specs import parse_spec, relative_path
from ludi_agents.user_code.identity import Identity
from ludi_agents.versions import with_first_expert, with_first_pretrained
from ludi_envs.game import Game
from ludi_envs.io.formats import stored_json
from ludi_envs.io.storage import write_text
from ludi_envs.registry import game_class

PLAN_FORMAT = 3
PLAN_FILE = "tournament.json"
SELF_PLAY = "self_play"
"""The mode in which one entrant holds every seat, and each deal is played once."""


@dataclass
class Entrant:
    name: str
    agent: str
    """The spec as it was given."""
    resolved: str
    """The spec with absolute paths. Stored, they start at the tournament's folder."""
    identity: Identity | None = None
    """Known once it has been loaded."""
    digest: str = ""
    """All that format 1 kept of its identity."""
    is_entry: bool = False
    """Whether it came from the folder of entries."""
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
    """The working folder in which it was started."""
    entries: str | None = None
    """The folder of entries."""
    skip_broken: bool = False
    skipped: list[dict[str, str]] = field(default_factory=list)
    """The name of each entrant that was left out, and the reason."""
    dropped: list[str] = field(default_factory=list)
    replacing: list[str] = field(default_factory=list)
    """The entrants whose games are being played again."""
    stand_ins: bool = True
    """Whether a stand-in finishes the game after a forfeit. In format 1, none did."""
    barred_after: int = 0
    """An entrant that times out in each of this many first games plays no more. 0 bars nobody,
    as before format 3."""

    @property
    def players(self) -> int:
        return self.rules["players"]

    @property
    def has_stand_ins(self) -> bool:
        return self.stand_ins and self.players > 2

    @property
    def deals(self) -> int:
        if self.mode == SELF_PLAY:
            return self.games
        return (self.games + self.players - 1) // self.players

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

    @property
    def known_names(self) -> list[str]:
        """Its entrants' names, and those of all who were dropped or skipped."""
        return [*dict.fromkeys([*self.names, *self.dropped, *(s["name"] for s in self.skipped)])]

    def make_game(self) -> Game:
        return game_class(self.game).from_stored(self.rules)

    def save(self, folder: Path) -> None:
        data = {"format": PLAN_FORMAT, **asdict(self)}
        for entrant in data["entrants"]:
            entrant["resolved"] = str(parse_spec(entrant["resolved"]).seen_from(folder))
            del entrant["place"]
        for key in filter(data.get, ("folder", "entries")):
            data[key] = relative_path(Path(data[key]), folder)
        write_text(folder / PLAN_FILE, json.dumps(data, indent=2))


def load_plan(folder: Path) -> Plan:
    from pydantic import TypeAdapter

    with stored_json(folder / PLAN_FILE, "tournament", PLAN_FORMAT) as data:
        plan = TypeAdapter(Plan).validate_python(data)
        plan.rules = plan.make_game().stored_options
        if not _is_sound(plan):
            raise ValueError("the plan cannot be played")
        _anchor(plan, folder, data["format"])
    return plan


def _is_sound(plan: Plan) -> bool:
    identities = (entrant.identity for entrant in plan.entrants if entrant.identity)
    fewest_entrants = 1 if plan.mode == SELF_PLAY else 2
    return (
        plan.games > 0
        and plan.barred_after >= 0
        and plan.players > 1
        and len(set(plan.names)) == len(plan.names) >= fewest_entrants
        and all(skipped.keys() == {"name", "reason"} for skipped in plan.skipped)
        and all(i["agent"] and isinstance(i["named"] | i["opened"], dict) for i in identities)
    )


def _anchor(plan: Plan, folder: Path, version: int) -> None:
    """Make a stored plan's paths absolute. Its folder may have been moved without the project."""
    start = Path(plan.folder) if version == 1 else folder  # that held the config's folder
    for entrant in plan.entrants:
        spec = parse_spec(entrant.resolved).relative_to(start)
        if version == 1:
            spec = with_first_pretrained(spec)
        elif version == 2 and (pinned := with_first_expert(spec, plan.make_game())) != spec:
            spec, entrant.identity = pinned, None  # the stored identity names no version
        if spec.path and not os.path.lexists(spec.path):
            as_given = parse_spec(entrant.agent).relative_to(Path.cwd())
            if as_given.path and os.path.lexists(as_given.path):
                spec = as_given
        entrant.resolved = str(spec)
    started_in = (folder / plan.folder).resolve()
    plan.folder = str(started_in if started_in.is_dir() else Path.cwd())
    plan.entries = plan.entries and str((folder / plan.entries).resolve())
    if version == 1:
        plan.stand_ins = False
