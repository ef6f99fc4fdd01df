"""Going on with a stored tournament: what may change, and replacing or dropping an entrant."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ludi_agents.specs import parse_spec
from ludi_agents.user_code.identity import changes, completed
from ludi_agents.user_code.module_names import module_origin
from ludi_arena import games_file
from ludi_arena.config import entries_in, read_plan, spelt_as
from ludi_arena.plan import SELF_PLAY, Entrant, Plan, load_plan
from ludi_arena.schedule import Schedule
from ludi_envs.errors import LudiError, printable, shown, unknown_name
from ludi_envs.io.work_folder import changed_settings, refuse_changes

_SETTINGS = ("mode", "games", "seed", "move_timeout", "load_timeout", "sprt", "skip_broken")
_ADVICE = (
    "More games or new entrants extend a tournament, --replace NAME plays an entrant's games "
    "again, and --drop NAME removes one"
)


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
        found = entries_in(Path(plan.entries), Path(plan.folder), listed)
        _spell_as_stored(old, found)
        for entry in found:
            if entry.name in spelt_as(old.known_names, replaced) or "entries" in settings:
                entries[entry.name] = entry
    plan.entrants = listed + [entries[name] for name in sorted(entries)]
    plan.skipped = [] if "entries" in settings else old.skipped
    return plan


def carry_over(folder: Path, old: Plan, new: Plan, replaced: list[str], dropped: list[str]) -> None:
    """Give `new` the rules and the entrants' pasts of `old`, before any entrant is loaded.

    Whatever can already be seen not to go on with `old` is refused.
    """
    _spell_as_stored(old, new.entrants)
    for name in (*replaced, *dropped):
        if name not in old.known_names:
            raise LudiError(printable(unknown_name("entrant", name, old.known_names)))
        if name in replaced and (name in dropped or name not in new.names):
            cause = "it is also to be dropped" if name in dropped else "give it as NAME=SPEC"
            raise LudiError(f"cannot replace {shown(name)}: {cause}")
    new.stand_ins, new.barred_after, new.replacing = old.stand_ins, old.barred_after, old.replacing
    new.dropped = [name for name in dict.fromkeys([*old.dropped, *dropped]) if name not in replaced]
    if old.mode == "gauntlet" and old.names[0] in dropped:
        raise LudiError(f"cannot drop {shown(old.names[0])}: it plays every game of the gauntlet")
    new.entrants = [entrant for entrant in new.entrants if entrant.name not in new.dropped]
    gone = {*new.names, *new.dropped}
    new.skipped = [row for row in new.skipped if row["name"] not in gone]
    if dropped and len(new.entrants) < 2:
        raise LudiError("a tournament needs two entrants: too few would be left")
    Schedule(new)  # refuses too many tables or games
    before = {entrant.name: entrant for entrant in old.entrants if entrant.name not in replaced}
    for entrant in new.entrants:
        if past := before.get(entrant.name):
            entrant.identity, entrant.digest = past.identity, past.digest
            if past.agent == entrant.agent and parse_spec(past.resolved).is_built_in:
                entrant.resolved = past.resolved  # it may be pinned to a version
    # Nobody knows yet which newcomers will be left out.
    staying = [e for e in new.entrants if e.name in old.names or not new.skip_broken]
    likely = replace(new, entrants=staying or new.entrants)
    refuse_changes(folder, differences(old, likely), _ADVICE)


def go_on_from(folder: Path, old: Plan, new: Plan, replaced: Collection[str]) -> None:
    """Refuse loaded entrants that have changed, and remove what `new` makes out of date.

    The records change before `new` is saved. An entrant without games may be any agent, so a kill
    between the two does no harm.
    """
    changed = changed_entrants(old, new)
    if suspects := changed.keys() - replaced:
        suspects &= games_file.entrants_with_games(folder)
    causes = differences(old, new) + [changed[name] for name in changed if name in suspects]
    advice = "Undo that, or start a new comparison" if new.mode == SELF_PLAY else _ADVICE
    refuse_changes(folder, causes, advice)
    for name in ("results.json", "standings.csv", "report.html"):
        (folder / name).unlink(missing_ok=True)  # after an interruption it would pass for final
    # A --replace that was cut short goes on where it stopped.
    replayed = {name for name in replaced if name in changed or name not in old.replacing}
    if leaving := (replayed | set(new.dropped)) & set(old.names):
        games_file.remove_games(folder, lambda game: any(name in game["seats"] for name in leaving))
    new.replacing = sorted({*old.replacing, *replayed})
    pasts = {e.name: e.identity for e in old.entrants if e.name not in {*changed, *replayed}}
    for entrant in new.entrants:
        if entrant.identity and (past := pasts.get(entrant.name)):
            entrant.identity = completed(entrant.identity, past)


def differences(old: Plan, new: Plan) -> list[str]:
    """Each change in the settings or in the list of entrants that `old`'s games do not survive."""
    keys = ("game", "mode", "seed", "move_timeout", "sprt")
    before, now = ({key: getattr(plan, key) for key in keys} for plan in (old, new))
    found = changed_settings(before, now)
    if old.game == new.game:
        for key, (stored, asked) in new.make_game().differences(old.rules).items():
            found += changed_settings(stored, asked, key)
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
        elif past.digest != _format_1_digest(now):
            causes = ["its file has changed"]
        else:
            causes = []
        if causes:
            listed = ", ".join(causes[:5])
            found[now.name] = f"the code or weights of {now.name!r} have changed ({listed})"
    return found


def _spell_as_stored(old: Plan, entrants: list[Entrant]) -> None:
    names = spelt_as(old.known_names, [entrant.name for entrant in entrants])
    for entrant, name in zip(entrants, names, strict=True):
        entrant.name = name


def _format_1_digest(entrant: Entrant) -> str:
    """The digest of the file that holds an agent's class, or of its weights."""
    spec = parse_spec(entrant.resolved)
    path = module_origin(spec) if spec.module else spec.path
    if path is None:
        return ""
    digest = hashlib.sha256()
    for part in sorted(path.glob("*.safetensors")) if path.is_dir() else [path]:
        with part.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
