"""Whether stored work is that of a config: the same settings, against the same agents."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from ludi_agents.specs import change_texts, parse_spec
from ludi_agents.user_code.identity import changes, identify
from ludi_envs.errors import LudiError, shown
from ludi_envs.io.documents import Document, KeyPath
from ludi_train.checkpoint import Checkpoint
from ludi_train.config import RunConfig, check_config, warn
from ludi_train.run_folder import CHECKPOINT_FILE, CONFIG_FILE, stored_config

Config = TypeVar("Config", bound=RunConfig)
Identities = dict[str, Any]

MAY_CHANGE = ("checkpoint_every", "device")

_AGENT_KEYS = ("env_kwargs", "opponents", "evaluation")


def check_run(folder: Path, config: RunConfig, saved: Checkpoint) -> Identities:
    """Refuse a folder that holds a run of another config. Returns this config's identities."""
    advice = "Undo that, or start a new run from this one with init_from"
    if (folder / CONFIG_FILE).exists():
        # The checkpoint's own copy counts, for config.yaml may be the very file that was edited.
        own = saved.config and stored_settings(folder / CHECKPOINT_FILE, saved.config)
        stored = own or stored_config(folder)
        stored = as_first_released(stored) if saved.first_format == 1 else stored
        refuse_changes(
            folder, changed_settings(stored, config, ["n_timesteps", *MAY_CHANGE]), advice
        )
    earlier = saved.identities if saved.updates else {}  # until then, a fault may be mended
    now = identities(config, earlier, skip=["init_from"])
    refuse_changes(folder, changed_identities(config, earlier, now), advice)
    return now


def stored_settings(path: Path, data: Any) -> RunConfig:
    """The config that the file `path` holds as `data`."""
    return check_config(Document(data, path), find_files=False)


def changed_settings(stored: RunConfig, given: RunConfig, may_change: Collection[str]) -> list[str]:
    """Paths count by their last part, as a project may move. What they lead to has an identity."""
    if stored.algo != given.algo:
        return [*differences(stored.algo, given.algo, "algo")]
    before, now = (
        config.with_specs(lambda spec, _: without_folders(spec)).model_dump(exclude={*may_change})
        for config in (stored, given)
    )
    return [*differences(before, now)]


def differences(stored: Any, given: Any, name: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(given, dict):
        for key in {**stored, **given}:
            yield from differences(stored.get(key), given.get(key), f"{name}.{key}".lstrip("."))
    elif stored != given:
        yield f"{name} was {shown(stored)}, and is now {shown(given)}"


def without_folders(spec: str) -> str:
    def bare(text: str) -> str:
        return PureWindowsPath(text).name or text  # it knows both kinds of slash

    parsed = parse_spec(spec)
    return str(
        replace(parsed, source=bare(parsed.source), options=change_texts(parsed.options, bare))
    )


def identities(config: RunConfig, earlier: Identities, skip: Collection[str] = ()) -> Identities:
    """The identity of all that the config names, by dotted key, but for the keys to `skip`."""
    game, found = config.make_game(), {}
    for keys, spec in config.specs().items():
        if keys[0] not in skip:
            name, plays = _dotted(keys), keys[0] in _AGENT_KEYS
            found[name] = own = identify(spec, game if plays else None, earlier.get(name))
            if not plays:  # a callback, even one beside a policy, may write the files that it names
                own["named"] = {k: v for k, v in own["named"].items() if k.endswith(".py")}
    return found


def changed_identities(config: RunConfig, stored: Identities, now: Identities) -> list[str]:
    """What is no longer the same. A callback may be mended, so it gets only a warning."""
    found = []
    for keys, spec in config.specs().items():
        name = _dotted(keys)
        if name in stored and name in now and (how := changes(stored[name], now[name])):
            change = f"{without_folders(spec)} ({name}) is not as it was: {', '.join(how)}"
            if keys[0] == "callback":
                warn(change)
            else:
                found.append(change)
    return found


def as_first_released(config: Config) -> Config:
    """Work that the first release began goes on against that release's `pretrained`."""

    def pinned(spec: str, keys: KeyPath) -> str:
        parsed = parse_spec(spec)
        if not parsed.is_built_in or parsed.source.lower() != "pretrained":
            return spec
        return str(replace(parsed, options={"version": 1} | parsed.options))

    return config.with_specs(pinned)


def refuse_changes(folder: Path, found: list[str], advice: str) -> None:
    if found:
        raise LudiError(f"cannot resume {folder}: {'; '.join(found)}. {advice}")


def _dotted(keys: KeyPath) -> str:
    return ".".join(map(str, keys))
