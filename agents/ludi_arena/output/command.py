"""The command that repeats a tournament."""

import json
import shlex
from pathlib import Path

from ludi_agents.specs import parse_spec
from ludi_arena.plan import Entrant, Plan


def command(plan: Plan) -> str:
    """The command that plays the same tournament again, from the folder where it was started."""
    from ludi_arena.config import TournamentConfig, split_name

    words = ["ludi", "tournament", plan.game]
    entries = [(e.name, _spec(e, Path(plan.folder))) for e in plan.entrants]
    typed = [spec if name == spec else f"{name}={spec}" for name, spec in entries]
    understood = [(name or spec, spec) for name, spec in map(split_name, typed)]
    if understood == entries and not any(word.startswith("-") for word in typed):
        words += typed
    else:
        words += ["--set", f"agents={json.dumps(dict(entries), ensure_ascii=False)}"]
    for name in plan.chosen_rules:
        value = plan.make_game().options.get(name)
        words += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    words += ["--games", str(plan.games), "--seed", str(plan.seed)]
    words += ["--gauntlet"] if plan.mode == "gauntlet" else []
    words += ["--sprt", *map(str, plan.sprt)] if plan.sprt else []
    for key in ("move_timeout", "load_timeout"):
        if getattr(plan, key) != TournamentConfig.model_fields[key].default:
            words += [f"--{key.replace('_', '-')}", str(getattr(plan, key))]
    return shlex.join([*words, "--out", "rerun"])


def _spec(entrant: Entrant, folder: Path) -> str:
    """As it was given, unless that held an absolute path or began at a config elsewhere."""
    given, resolved = parse_spec(entrant.agent), parse_spec(entrant.resolved)
    is_same = given.relative_to(folder) == resolved and given.seen_from(folder) == given
    return entrant.agent if is_same else str(resolved.seen_from(folder))
