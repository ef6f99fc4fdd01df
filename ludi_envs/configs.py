"""What training, sweep and tournament configs share: finding, overriding and checking one."""

import copy
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from ludi_envs.errors import LudiError, shown, unknown_name
from ludi_envs.io.documents import Document, read_file, read_value
from ludi_envs.io.formats import check_format
from ludi_envs.io.plain_values import plain_value
from ludi_envs.io.user_files import user_path
from ludi_envs.registry import game_class

CONFIG_FORMAT = 1

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """The base of a config and of its parts. A field's docstring is its line in the docs."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


def _number(value: Any) -> Any:
    value = plain_value(value.strip()) if isinstance(value, str) else value
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {shown(value)}")
    return value


Whole = Annotated[int, BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def shipped_configs(kind: str) -> dict[str, Path]:
    """The configs of one kind (`train` or `tournament`) that come with Ludi, by name."""
    package = Path(__file__).parent
    # An editable install reads the checkout's own folder: the wheel's copy would go stale.
    folder = package / "shipped_configs"
    if not folder.is_dir():
        folder = package.parent / "configs"
    return dict(sorted((path.stem, path) for path in (folder / kind).glob("*.yaml")))


def read_config(source: ConfigSource, kind: str, overrides: Mapping[str, Any] = {}) -> Document:
    """A config from a path, a shipped name or a mapping, with `overrides` under dotted keys."""
    if isinstance(source, Mapping):
        document = Document(_copied(source))
    else:
        document = read_file(_find(source, kind))
    if not isinstance(document.data, dict):
        raise document.error([], f"a config is lines of `key: value`, not {shown(document.data)}")
    with document.placing("format"):
        check_format("the config", document.data.pop("format", CONFIG_FORMAT), CONFIG_FORMAT)
    for dotted, value in overrides.items():
        override(document, dotted, value)
    return document


def read_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Texts such as `"env_kwargs.players=3"`, as the `overrides` that `train` and `sweep` take."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise LudiError(f"--set takes key=value, not {shown(assignment)}")
        values[key.strip()] = read_value(text, f"--set {key.strip()}")
    return values


def set_flags(options: Mapping[str, Any]) -> list[str]:
    """The words of a command that sets these options."""
    return [word for key in options for word in ("--set", f"{key}={as_typed(options[key])}")]


def as_typed(value: Any) -> str:
    """An option's value as a command takes it."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def folder_of(document: Document, *keys: str | int) -> Path:
    """Where a relative path under `keys` starts: at the config, or here if it came from `--set`."""
    return Path() if is_overridden(document, *keys) else document.folder


def is_overridden(document: Document, *keys: str | int) -> bool:
    """Whether the value under `keys`, or one that holds it, came from `--set`."""
    places = (document.places.get(keys[:length], "") for length in range(1, len(keys) + 1))
    return any(place.startswith("--set") for place in places)


def inline_files(document: Document) -> None:
    """Replace each rule option that names a file with what the file holds."""
    given = document.data.get("env_kwargs")
    if isinstance(given, dict) and "env" in document.data:
        with document.placing("env"):
            declared = game_class(document.data["env"]).declared_options
        for option in declared:
            if option.names_a_file(given.get(option.name)):
                path = user_path(given[option.name], folder_of(document, "env_kwargs", option.name))
                with document.placing("env_kwargs", option.name):
                    given[option.name] = option.check(path)


def validate(document: Document, model: type[Model], *under: str) -> Model:
    """The document, or its part `under` some keys, as a model. An error gives its place."""
    data = document.data
    for key in under:
        data = data.get(key) or {}
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    keys = [*under, *fault["loc"]]
    name = ".".join(map(str, keys))
    if fault["type"] == "extra_forbidden":
        message = unknown_name("key", keys[-1], _section(model, fault["loc"][:-1]).model_fields)
    elif fault["type"] == "missing":
        message = f"the key {name!r} is missing"
    elif fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
        message = f"{name}: {cause}" if name else cause
    else:
        expected = fault["msg"].partition(", unable")[0].partition(", got")[0]
        message = f"{name} {expected.removeprefix('Input ')}, not {shown(fault['input'])}"
    raise document.error(keys, message)


def _find(source: str | os.PathLike[str], kind: str) -> Path:
    path, shipped = user_path(source), shipped_configs(kind)
    if path.exists() and not path.is_dir():
        return path
    name = str(source).lower().removesuffix(".yaml")
    if name in shipped:
        return shipped[name]
    raise LudiError(
        f"there is no file {path}, and it is an {unknown_name('config', name, shipped)}"
    )


def _copied(data: Any) -> Any:
    """A copy that may be edited, made of plain dicts and lists."""
    if isinstance(data, Mapping):
        return {key: _copied(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_copied(item) for item in data]
    return copy.copy(data)


def override(document: Document, dotted: str, value: Any) -> None:
    """Set a value. A number among the keys picks an item of a list, as in opponents.0.weight."""
    section, keys = document.data, tuple[str | int, ...]()
    for name in (names := dotted.split(".")):
        key: str | int = name
        if isinstance(section, list) and name.isdecimal() and int(name) < len(section):
            key = int(name)
        elif not isinstance(section, dict):
            holds = f"a list of {len(section)}" if isinstance(section, list) else "a value"
            raise LudiError(f"--set {dotted}: {keys[-1]} holds {holds}, and no {name}")
        keys += (key,)
        if len(keys) == len(names):
            section[key] = _copied(value)
        elif isinstance(section, dict) and section.get(key) is None:
            section[key] = {}
        section = section[key]
    document.places = {k: place for k, place in document.places.items() if k[: len(keys)] != keys}
    document.places[keys] = f"--set {dotted}"


def _section(model: type[BaseModel], keys: Iterable[str | int]) -> type[BaseModel]:
    """The model of the section that `keys` lead to, also through lists and optional fields."""
    for key in keys:
        pending = [model.model_fields[str(key)].annotation] if key in model.model_fields else []
        while pending:
            annotation = pending.pop()
            if isinstance(annotation, type) and issubclass(annotation, BaseModel):
                model = annotation
            pending += get_args(annotation)
    return model
