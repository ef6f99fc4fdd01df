"""What a user asks of a tournament, checked."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ludi_agents.factory import game_of
from ludi_agents.specs import parse_spec
from ludi_arena.plan import Entrant, Plan
from ludi_arena.schedule import Schedule
from ludi_envs import configs
from ludi_envs.configs import AnyCase, Real, Section, Whole
from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.io.documents import Document, user_path
from ludi_envs.options import is_whole
from ludi_envs.registry import game_id, make_game

MAX_ENTRANTS = 200
MAX_NAME_LENGTH = 1000
DEFAULT_GAMES = 1000
DEFAULT_SPRT_GAMES = 100_000

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

Seconds = Annotated[Real, Field(gt=0, le=1_000_000)]
Elo = Annotated[Real, Field(ge=-2000, le=2000)]


def split_name(text: str) -> tuple[str | None, str]:
    """The parts of `NAME=SPEC`. An equals sign in a spec's options or in its path names nothing."""
    name, equals, spec = text.partition("=")
    in_a_folder = Path(name).parent != Path() and os.path.lexists(user_path(name).parent)
    paths = (text, text.partition("(")[0], text.partition("(")[0].rpartition(":")[0])
    is_path = in_a_folder or any("=" in p and os.path.lexists(user_path(p)) for p in paths)
    return (name, spec) if equals and name and "(" not in name and not is_path else (None, text)


def _text(value: Any) -> Any:
    return str(value) if is_whole(value) or isinstance(value, os.PathLike) else value


def _entry(value: Any) -> Any:
    if isinstance(value, str):
        return dict(zip(("name", "agent"), split_name(value), strict=True))
    if not isinstance(value, Mapping | os.PathLike):
        raise ValueError(
            'an entrant is a spec such as "heuristic" or "agent.py:Agent", from which other '
            f"processes can build it, not {shown(value)}"
        )
    return value if isinstance(value, Mapping) else {"agent": value}


def _entries(value: Any) -> Any:
    named = isinstance(value, Mapping)
    return [{"name": name, "agent": agent} for name, agent in value.items()] if named else value


class Entry(Section):
    agent: Annotated[str, BeforeValidator(_text)]
    """The agent's spec."""
    name: Annotated[str | None, BeforeValidator(_text)] = None
    """What the standings call it; by default, its spec."""


class TournamentConfig(Section):
    env: str
    """The game."""
    env_kwargs: Annotated[dict[str, Any], BeforeValidator(lambda v: v or {})] = Field({})
    """Its rule options."""
    agents: Annotated[list[Annotated[Entry, BeforeValidator(_entry)]], BeforeValidator(_entries)]
    """The entrants: a list of specs or of `{name, agent}`, or a mapping from names to specs."""
    mode: Annotated[Literal["round_robin", "gauntlet"], AnyCase] = "round_robin"
    """`round_robin`, or `gauntlet`: the first entrant against the rest."""
    games: Annotated[Whole, Field(ge=1)] | None = None
    """Games at each table, rounded up to whole deals: 1,000, or at most 100,000 with `sprt`."""
    seed: Annotated[Whole, Field(ge=0, le=2**128)] = 0
    """Fixes the deals and the agents' own randomness."""
    move_timeout: Seconds = 60.0
    """Seconds for one move."""
    load_timeout: Seconds = 30.0
    """Seconds for a user's class to be imported, built or seeded."""
    sprt: tuple[Elo, Elo] | None = None
    """`[elo0, elo1]`: stop a match as soon as it is decided which is the first entrant's lead."""


def read_plan(source: Any, agents: Any, settings: Mapping[str, Any]) -> Plan:
    """The plan of a config, or of a game and its `agents`. `settings` are keys or rule options."""
    keys = TournamentConfig.model_fields
    overrides = {
        key if key.partition(".")[0] in keys else f"env_kwargs.{key}": value
        for key, value in settings.items()
    }
    document = configs.read_config(_config(source, agents), "tournament", overrides)
    if document.path is None:
        document.places.clear()
    configs.inline_files(document)
    config = configs.validate(document, TournamentConfig)
    game = _game(document, config)
    if config.sprt and (len(config.agents), game.players) != (2, 2):
        raise document.error(["sprt"], "sprt needs a match of two agents, at a table of two")
    if config.sprt and config.sprt[0] >= config.sprt[1]:
        raise document.error(["sprt"], "sprt takes ELO0 and then a higher ELO1, as in 0 10")
    folder = configs.folder_of(document, "agents").resolve()
    plan = Plan(
        game=game.id,
        rules=game.stored_options,
        chosen_rules=list(config.env_kwargs),
        entrants=_entrants(document, config.agents, folder),
        mode=config.mode,
        games=config.games or (DEFAULT_SPRT_GAMES if config.sprt else DEFAULT_GAMES),
        seed=config.seed,
        move_timeout=config.move_timeout,
        load_timeout=config.load_timeout,
        sprt=config.sprt,
        folder=str(folder),
    )
    try:
        Schedule(plan)
    except LudiError as error:
        raise document.locate(error) from None
    return plan


def _config(source: Any, agents: Any) -> configs.ConfigSource:
    if not isinstance(source, str | os.PathLike | Mapping):
        game = game_of(source)
        return {"env": game.id, "env_kwargs": game.given, "agents": agents or []}
    if agents is not None:
        return {"env": source, "agents": agents}
    if isinstance(source, str) and source.lower() not in configs.shipped_configs("tournament"):
        try:
            return source if user_path(source).is_file() else {"env": game_id(source), "agents": []}
        except LudiError:
            pass
    return source


def _game(document: Document, config: TournamentConfig) -> Game:
    try:
        env = game_id(config.env)
    except LudiError as error:
        raise document.error(["env"], str(error)) from None
    try:
        game = make_game(env, **config.env_kwargs)
        if game.players == 1:
            raise LudiError("a tournament needs players of 2 or more: use ludi evaluate for one")
    except LudiError as error:
        raise document.locate(error, "env_kwargs") from None
    return game


def _entrants(document: Document, entries: list[Entry], folder: Path) -> list[Entrant]:
    if not 2 <= len(entries) <= MAX_ENTRANTS:
        raise document.error(
            ["agents"],
            f"a tournament takes 2 to {MAX_ENTRANTS} agents, not {len(entries)}; "
            "to let one meet itself, list it twice",
        )
    entrants: dict[str, Entrant] = {}
    for index, entry in enumerate(entries):
        name = entry.name
        if name is None:
            name = "".join(c if c.isprintable() else " " for c in entry.agent).strip()
        elif not (name.strip() and len(name) <= MAX_NAME_LENGTH) or _CONTROL.search(name):
            raise document.error(
                ["agents", index],
                f"a name is one line of 1 to {MAX_NAME_LENGTH} characters, not {shown(name)}",
            )
        choices = (name if copy == 1 else f"{name}#{copy}" for copy in range(1, len(entries) + 1))
        name = next(choice for choice in choices if choice not in entrants)
        place = "" if document.path is None else str(document.error(["agents", index], ""))
        entrants[name] = Entrant(name, entry.agent, _resolved(entry.agent, folder), place=place)
    return list(entrants.values())


def _resolved(text: str, folder: Path) -> str:
    """A spec that means the same from any working folder."""
    try:
        spec = parse_spec(text).relative_to(folder)
    except LudiError:
        return text  # it is reported when it is loaded, together with the others' faults
    if folder == Path.cwd().resolve() or not spec.attribute:
        return str(spec)
    files = {
        name: str(user_path(value, folder))
        for name, value in spec.options.items()
        if isinstance(value, str) and re.search(r"[./\\]", value) and value.strip("./\\")
        if os.path.lexists(user_path(value, folder))
    }
    return str(replace(spec, options=spec.options | files))
