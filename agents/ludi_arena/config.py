"""What a user asks of a tournament, checked."""

import contextlib
import inspect
import os
import re
import unicodedata
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ludi_agents.factory import game_of
from ludi_agents.specs import Spec, parse_spec, relative_path
from ludi_agents.user_code.module_names import module_origin
from ludi_agents.user_code.paths import is_litter
from ludi_arena.plan import PLAN_FILE, Entrant, Plan
from ludi_arena.schedule import Schedule
from ludi_envs import configs
from ludi_envs.configs import AnyCase, Real, Section, Whole
from ludi_envs.errors import LudiError, LudiWarning, printable, shown
from ludi_envs.game import Game
from ludi_envs.io.documents import Document
from ludi_envs.io.user_files import user_path
from ludi_envs.options import is_whole
from ludi_envs.registry import game_id, make_game

MAX_ENTRANTS = 200
MAX_NAME_LENGTH = 1000
DEFAULT_GAMES = 1000
DEFAULT_SPRT_GAMES = 100_000
BARRED_AFTER = 5  # timeouts

_UNREAD_ENTRIES = (".ipynb", ".rar", ".7z", ".tar", ".gz", ".tgz")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

Seconds = Annotated[Real, Field(gt=0, le=1_000_000)]
Elo = Annotated[Real, Field(ge=-2000, le=2000)]


def split_name(text: str) -> tuple[str | None, str]:
    """The parts of `NAME=SPEC`. An equals sign in a spec's options or in its path names nothing."""
    name, equals, spec = text.partition("=")
    if not (equals and name) or "(" in name:
        return None, text
    if Path(name).parent != Path() and os.path.lexists(user_path(name).parent):
        return None, text  # the sign is in the name of something in a folder
    without_options = text.partition("(")[0]
    without_class = without_options.rpartition(":")[0]
    for path in (text, without_options, without_class):
        if "=" in path and os.path.lexists(user_path(path)):
            return None, text
    return name, spec


def _text(value: Any) -> Any:
    return str(value) if is_whole(value) or isinstance(value, os.PathLike) else value


def _spec(value: Any) -> Any:
    """An entrant as a spec. Other processes build it, so they must be able to import it."""
    is_code = inspect.isclass(value) or inspect.isfunction(value)
    text = f"{value.__module__}:{value.__qualname__}" if is_code else _text(value)
    if not isinstance(text, str):
        raise ValueError(
            f"an entrant is a spec from which other processes can build it, not {shown(value)}. "
            'For a class of your own, move it to a file, and enter it as "agent.py:Agent"'
        )
    module, _, name = text.partition(":")
    is_local = is_code and ("<" in name or not module_origin(Spec(module, name, {})))
    if module == "__main__" or is_local:
        name = re.sub(r".*\.|\(.*", "", name).replace("<lambda>", "act")
        raise ValueError(
            f"{name} is defined in a notebook, a script or a function, and a tournament's other "
            f'processes cannot import it: move it to a file, and enter it as "agent.py:{name}"'
        )
    return text


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return dict(zip(("name", "agent"), split_name(value), strict=True))
    return value if isinstance(value, Mapping) else {"agent": value}


def _list(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [{"name": name, "agent": agent} for name, agent in value.items()]
    return value


class Listed(Section):
    agent: Annotated[str, BeforeValidator(_spec)]
    """The agent's spec."""
    name: Annotated[str | None, BeforeValidator(_text)] = None
    """What the standings call it; by default, its spec."""


class TournamentConfig(Section):
    env: str
    """The game."""
    env_kwargs: Annotated[dict[str, Any], BeforeValidator(lambda v: v or {})] = Field({})
    """Its rule options."""
    agents: Annotated[
        list[Annotated[Listed, BeforeValidator(_listed)]], BeforeValidator(_list)
    ] = []
    """The entrants: a list of specs or of `{name, agent}`, or a mapping from names to specs."""
    entries: Annotated[str | None, BeforeValidator(_text)] = None
    """A folder in which each folder, `.py` file or zip is one more entrant."""
    skip_broken: bool = False
    """Play without the entrants that cannot be loaded, and list them."""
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
    config_source = _config(source, agents, "entries" in settings)
    document = configs.read_config(config_source, "tournament", overrides)
    if document.path is None:
        document.places.clear()
    configs.inline_files(document)
    config = configs.validate(document, TournamentConfig)
    game = _game(document, config)
    entries = None
    if config.entries:
        entries = user_path(config.entries, configs.folder_of(document, "entries")).resolve()
    entrants = _entrants(document, config.agents, entries)
    if config.sprt and (len(entrants), game.players) != (2, 2):
        raise document.error(["sprt"], "sprt needs a match of two agents, at a table of two")
    if config.sprt and config.sprt[0] >= config.sprt[1]:
        raise document.error(["sprt"], "sprt takes ELO0 and then a higher ELO1, as in 0 10")
    plan = Plan(
        game=game.id,
        rules=game.stored_options,
        chosen_rules=list(config.env_kwargs),
        entrants=entrants,
        mode=config.mode,
        games=config.games or (DEFAULT_SPRT_GAMES if config.sprt else DEFAULT_GAMES),
        seed=config.seed,
        move_timeout=config.move_timeout,
        load_timeout=config.load_timeout,
        sprt=config.sprt,
        folder=str(Path.cwd()),
        entries=str(entries) if entries else None,
        skip_broken=config.skip_broken,
        barred_after=BARRED_AFTER,
    )
    with document.placing():
        Schedule(plan)  # refuses too many tables or games
    return plan


def _config(source: Any, agents: Any, has_entries: bool) -> configs.ConfigSource:
    """The config that the arguments amount to.

    A game's name may be a shipped config's too. With entrants of any kind, it is the game.
    """
    if not isinstance(source, str | os.PathLike | Mapping):
        game = game_of(source)
        return {"env": game.id, "env_kwargs": game.given, "agents": agents or []}
    if agents is not None:
        return {"env": source, "agents": agents}
    is_shipped = str(source).lower() in configs.shipped_configs("tournament")
    if isinstance(source, str) and (has_entries or not is_shipped):
        with contextlib.suppress(LudiError):
            if not user_path(source).is_file():
                return {"env": game_id(source), "agents": []}
    return source


def _game(document: Document, config: TournamentConfig) -> Game:
    with document.placing("env"):
        env = game_id(config.env)
    with document.placing("env_kwargs"):
        game = make_game(env, **config.env_kwargs)
        if game.players == 1:
            cause = "a tournament needs players of 2 or more: use ludi evaluate for one"
            raise LudiError(cause, key="players")
    return game


def _entrants(document: Document, listed: list[Listed], entries: Path | None) -> list[Entrant]:
    entrants: dict[str, Entrant] = {}
    for index, item in enumerate(listed[: MAX_ENTRANTS + 1]):
        name = item.name
        if name is None:
            name = _plain_name(item.agent)
        elif not (name.strip() and len(name) <= MAX_NAME_LENGTH) or _CONTROL.search(name):
            raise document.error(
                ["agents", index],
                f"a name is one line of 1 to {MAX_NAME_LENGTH} characters, not {shown(name)}",
            )
        name = _unique_name(name, entrants)
        place = "" if document.path is None else str(document.error(["agents", index], ""))
        resolved = _resolved(item.agent, configs.folder_of(document, "agents"))
        entrants[name] = Entrant(name, item.agent, resolved, place=place)
    with document.placing("entries"):
        found = entries_in(entries, Path.cwd(), entrants.values()) if entries else []
    if not 2 <= (count := len(listed) + len(found)) <= MAX_ENTRANTS:
        raise document.error(
            ["agents"],
            f"a tournament takes 2 to {MAX_ENTRANTS} agents, not {count}; "
            "to let one meet itself, list it twice",
        )
    return [*entrants.values(), *found]


def _resolved(text: str, folder: Path) -> str:
    """A spec that means the same from any working folder."""
    try:
        return str(parse_spec(text).relative_to(folder))
    except LudiError:
        return text  # it is reported when it is loaded, together with the others' faults


def entries_in(folder: Path, start: Path, listed: Collection[Entrant]) -> list[Entrant]:
    """The entries of a folder, by name. A `listed` agent that was given one's name replaces it."""
    if not folder.is_dir():
        raise LudiError(f"there is no folder of entries {folder}")
    entrants: dict[str, Entrant] = {}
    taken = {entrant.name for entrant in listed}
    chosen = {_composed(entrant.name) for entrant in listed if entrant.name != entrant.agent}
    for path in sorted(folder.iterdir()):
        if is_litter(path.name) or os.path.lexists(path / PLAN_FILE):
            continue
        if path.is_dir() or path.suffix.lower() in (".py", ".zip"):
            name = _plain_name(path.name if path.is_dir() else path.stem) or "#"
            if _composed(name) in chosen:
                continue
            own = _unique_name(name, {*entrants, *taken})
            given = relative_path(path, start)
            if own != name:
                message = f"two entrants are called {name}, so {path.name} plays as {own}"
                warnings.warn(printable(message), LudiWarning, stacklevel=2)
            if "/" not in given:  # or it would be taken for a module or a built-in agent
                given = f"./{given}"
            entrants[own] = Entrant(own, given, str(path), is_entry=True)
        elif path.suffix.lower() in _UNREAD_ENTRIES:
            message = f"{path.name} is left out: an entry is a folder, a .py file or a .zip"
            warnings.warn(printable(message), LudiWarning, stacklevel=2)
    return [entrants[name] for name in sorted(entrants)]


def _plain_name(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text).strip()


def _unique_name(name: str, taken: Collection[str]) -> str:
    """`name`, or if that is taken the first free one of `name#2`, `name#3` and so on."""
    choice, copy = name, 1
    while choice in taken:
        copy += 1
        choice = f"{name}#{copy}"
    return choice


def spelt_as(known: Collection[str], names: Collection[str]) -> list[str]:
    """Names as they are spelt among the `known`. Systems differ in how they encode an accent."""
    spellings = {_composed(name): name for name in known if name not in names}
    return [name if name in known else spellings.get(_composed(name), name) for name in names]


def _composed(name: str) -> str:
    """A name with its accents encoded as they are typed, which a Mac's files need not be."""
    return unicodedata.normalize("NFC", name)
