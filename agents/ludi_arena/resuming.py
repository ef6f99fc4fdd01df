"""Going on with a stored tournament: what may change, and replacing or dropping an entrant."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ludi_agents.specs import parse_spec
from ludi_agents.user_code.identity import changes
from ludi_agents.user_code.importing import module_origin
from ludi_arena.config import entries_in, read_plan
from ludi_arena.plan import Entrant, Plan, load_plan
from ludi_arena.schedule import Schedule
from ludi_arena.stats.scoreboard import GAMES_FILE
from ludi_envs.errors import LudiError, printable, shown, unknown_name
from ludi_envs.io.storage import atomic_write
from ludi_envs.records import parse_record, record_lines

_SETTINGS = ("mode", "games", "seed", "move_timeout", "load_timeout", "sprt", "skip_broken")


def stored_plan(folder: Path, settings: Mapping[str, Any], replaced: Collection[str] = ()) -> Plan:
    """The plan of a folder's own tournament, with any changed `settings`.

    The folder of entries is read again for the `replaced`, which may have come back in another
    form, and for every entry if `settings` names it.
    """
    old = load_plan(folder)
    rules = old.make_game().options
    config = {"env": old.game, "env_kwargs": {key: rules[key] for key in old.chosen_rules}}
    config |= {key: getattr(old, key) for key in _SETTINGS}
    config["agents"] = {entrant.name: entrant.resolved for entrant in old.entrants}
    plan = read_plan(config, None, settings)
    if "agents" in settings:
        return plan
    listed = [entrant for entrant in old.entrants if not entrant.is_entry]
    entries = {entrant.name: entrant for entrant in old.entrants if entrant.is_entry}
    plan.entries, plan.folder = plan.entries or old.entries, old.folder
    if plan.entries and (replaced or "entries" in settings) and Path(plan.entries).is_dir():
        for entry in entries_in(Path(plan.entries), Path(plan.folder), listed):
            if entry.name in replaced or "entries" in settings:
                entries[entry.name] = entry
    plan.entrants = listed + [entries[name] for name in sorted(entries)]
    plan.skipped = [] if "entries" in settings else old.skipped
    return plan


def carry_over(old: Plan, new: Plan, replaced: Collection[str], dropped: Collection[str]) -> None:
    """Give `new` the rule and the entrants' pasts of the tournament that it goes on with."""
    known = [*dict.fromkeys([*old.names, *old.dropped, *(row["name"] for row in old.skipped)])]
    for name in (*replaced, *dropped):
        if name not in known:
            raise LudiError(printable(unknown_name("entrant", name, known)))
        if name in replaced and (name in dropped or name not in new.names):
            cause = "it is also to be dropped" if name in dropped else "give it as NAME=SPEC"
            raise LudiError(f"cannot replace {shown(name)}: {cause}")
    new.stand_ins, new.replacing = old.stand_ins, old.replacing
    new.dropped = [name for name in dict.fromkeys([*old.dropped, *dropped]) if name not in replaced]
    if old.mode == "gauntlet" and old.names[0] in dropped:
        raise LudiError(f"cannot drop {shown(old.names[0])}: it plays every game of the gauntlet")
    new.entrants = [entrant for entrant in new.entrants if entrant.name not in new.dropped]
    gone = {*new.names, *new.dropped}
    new.skipped = [row for row in new.skipped if row["name"] not in gone]
    if dropped and len(new.entrants) < 2:
        raise LudiError("a tournament needs two entrants: too few would be left")
    Schedule(new)
    before = {entrant.name: entrant for entrant in old.entrants if entrant.name not in replaced}
    for index, entrant in enumerate(new.entrants):
        if past := before.get(entrant.name):
            is_pinned = past.agent == entrant.agent and parse_spec(past.resolved).is_built_in
            resolved = past.resolved if is_pinned else entrant.resolved
            pasts = {"identity": past.identity, "digest": past.digest, "resolved": resolved}
            new.entrants[index] = replace(entrant, **pasts)  # type: ignore[arg-type]


def differences(old: Plan, new: Plan) -> list[str]:
    """Each change in the settings or in the list of entrants that `old`'s games do not survive."""
    keys = ("game", "mode", "seed", "move_timeout", "sprt")
    values = [(key, getattr(old, key), getattr(new, key)) for key in keys]
    if old.game == new.game:
        values += [(key, *both) for key, both in new.make_game().differences(old.rules).items()]
    found = [f"{key} was {shown(a)} and is now {shown(b)}" for key, a, b in values if a != b]
    if old.players == new.players and new.deals < old.deals:
        found.append(f"games was {old.games} and is now {new.games}, but can only grow")
    staying = [name for name in old.names if name not in new.dropped]
    found += [f"the entrant {name!r} is missing" for name in staying if name not in new.names]
    kept = [name for name in new.names if name in staying]
    if kept != [name for name in staying if name in kept]:
        found.append(f"the order of the agents was {', '.join(old.names)}")
    elif old.mode == new.mode == "gauntlet" and old.names[0] != new.names[0]:
        found.append(f"the gauntlet's first agent was {old.names[0]!r}")
    if len(old.entrants) < min(old.players, len(new.entrants)) and staying == old.names:
        found.append("a new entrant would change the tables, where some held several seats")
    return found


def changed_entrants(old: Plan, new: Plan) -> dict[str, str]:
    """How each loaded entrant of `new` is no longer the agent that it was in `old`."""
    before, found = {entrant.name: entrant for entrant in old.entrants}, {}
    for now in new.entrants:
        if (past := before.get(now.name)) is None:
            continue
        if past.identity and now.identity:
            causes = changes(past.identity, now.identity)
        elif now.agent != past.agent and now.resolved != past.resolved:
            causes = [f"it was {past.agent}"]
        else:
            causes = ["its file has changed"] * (past.digest != _format_1_digest(now))
        if causes:
            listed = ", ".join(causes[:5])
            found[now.name] = f"the code or weights of {now.name!r} have changed ({listed})"
    return found


def refusal(folder: Path, causes: Collection[str]) -> LudiError:
    return LudiError(
        f"cannot resume {folder}: {printable('; '.join(causes))}. More games or new entrants "
        "extend a tournament, --replace NAME plays an entrant's games again, and --drop NAME "
        "removes one"
    )


def entrants_with_games(folder: Path) -> set[str]:
    return {name for _, seats in _games(folder) for name in seats}


def remove_games(folder: Path, names: set[str]) -> None:
    """Take these entrants' games out of the records, all at once or not at all."""
    if (folder / GAMES_FILE).exists():
        with atomic_write(folder / GAMES_FILE) as file:
            file.writelines(line for line, seats in _games(folder) if names.isdisjoint(seats))


def _games(folder: Path) -> Iterator[tuple[bytes, list[str]]]:
    """A torn or damaged line has no seats. The scoreboard deals with it."""
    path = folder / GAMES_FILE
    for line in record_lines(path) if path.exists() else ():
        try:
            yield line, [str(name) for name in parse_record(line)["seats"]]
        except LudiError:
            yield line, []


def _format_1_digest(entrant: Entrant) -> str:
    """Of the file that holds an agent's class, or of its weights."""
    spec = parse_spec(entrant.resolved)
    path = module_origin(spec) if spec.module else spec.path
    if path is None:
        return ""
    digest = hashlib.sha256()
    for part in sorted(path.glob("*.safetensors")) if path.is_dir() else [path]:
        with part.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
