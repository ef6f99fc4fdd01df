"""A policy that needs a user's own classes: naming them, loading them, and copying their source.

A model's folder keeps the copy under `code/`, and runs it only with `trust_code=true`.
"""

import contextlib
import inspect
import json
import os
import pkgutil
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ludi_agents.networks import architectures
from ludi_agents.networks.architectures import is_class_spec
from ludi_agents.specs import parse_spec
from ludi_agents.user_code import importing
from ludi_agents.user_code.sources import Sources
from ludi_envs.configs import validate
from ludi_envs.errors import LudiError, printable, shown
from ludi_envs.game import Game
from ludi_envs.io.documents import Document, KeyPath
from ludi_envs.io.storage import atomic_write
from ludi_envs.options import one_of

CODE_FOLDER = "code"
_MAX_ERROR_LENGTH = 400  # torch may print a whole tensor

# The keys that take a class, and what it must extend. Some also take the name of one of torch's.
_BASES = {
    "policy": "stable_baselines3.common.policies:BasePolicy",
    "features_extractor_class": "stable_baselines3.common.torch_layers:BaseFeaturesExtractor",
    "activation_fn": "torch.nn:Module",
    "optimizer_class": "torch.optim:Optimizer",
}
_IN_TORCH = {
    "activation_fn": architectures.ACTIVATIONS,
    "optimizer_class": ("Adam", "AdamW", "Adamax", "Adagrad", "NAdam", "RAdam", "RMSprop", "SGD"),
}
_EXTRACTOR_KEYS = (
    *("features_extractor_class", "features_extractor_kwargs"),
    *("share_features_extractor", "normalize_images"),
)
_OPTIMIZER_KEYS = ("optimizer_class", "optimizer_kwargs")


class _SharedOptions(BaseModel, extra="allow"):
    """The arguments that Stable-Baselines3's policies have in common."""

    features_extractor_class: str | None = None
    features_extractor_kwargs: dict[str, Any] | None = None
    share_features_extractor: bool = True
    normalize_images: bool = True
    activation_fn: str | None = None
    optimizer_class: str | None = None
    optimizer_kwargs: dict[str, Any] | None = None


def named(policy: str, options: dict[str, Any]) -> list[KeyPath]:
    """Where a config or a model's description names a user's class."""
    keys: list[KeyPath] = [("policy_kwargs", k) for k in _BASES if is_class_spec(options.get(k))]
    return [("policy",), *keys] if is_class_spec(policy) else keys


def checked_options(document: Document, policy: str, game: Game) -> dict[str, Any]:
    """The document's `policy_kwargs`. A user's class takes any plain values."""
    validate(document, _SharedOptions, "policy_kwargs")
    given = dict(document.data.get("policy_kwargs") or {})
    if "policy" in given:
        raise document.error(
            ["policy_kwargs", "policy"], "policy goes beside policy_kwargs, not in it"
        )
    own: dict[str, Any] = {}
    if not is_class_spec(policy):
        if policy != "MlpPolicy" and (keys := [key for key in _EXTRACTOR_KEYS if key in given]):
            cause = f"{policy} makes its own features: {keys[0]} needs MlpPolicy or your own policy"
            raise document.error(["policy_kwargs", keys[0]], cause)
        shared = _OPTIMIZER_KEYS + _EXTRACTOR_KEYS
        rest = {key: given.pop(key) for key in list(given) if key not in shared}
        options = architectures.architecture(policy, game).options
        own = validate(
            replace(document, data={"policy_kwargs": rest}), options, "policy_kwargs"
        ).model_dump()
    for key, value in {"policy": policy, **given}.items():
        with document.placing(*["policy_kwargs"] * (key in given), key):
            if value is None and key in _SharedOptions.model_fields:
                del given[key]
            elif key in _IN_TORCH and not is_class_spec(value):
                given[key] = one_of(key, value.rpartition(".")[2], _IN_TORCH[key])
            elif key == "features_extractor_class" or (key in _BASES and is_class_spec(value)):
                _check_spec(key, value)
            else:
                _check_plain(key, value)
    return own | given


class UserCode:
    """A policy with its options. Its classes and their source are read once, and kept."""

    def __init__(self, policy: str, options: dict[str, Any], untrusted: Path | None = None) -> None:
        """`untrusted` is the model's folder, if the user has not allowed its code to run."""
        self._policy, self._options, self._untrusted = policy, options, untrusted
        given = {**options, "policy": policy}
        self._specs = {
            str(keys[-1]): parse_spec(given[str(keys[-1])]) for keys in named(policy, options)
        }
        self._classes: dict[str, Any] = {}
        self._files: dict[Path, bytes] = {}
        self._sources: dict[str, Path] = {}

    def __bool__(self) -> bool:
        return bool(self._specs)

    def check_trusted(self) -> None:
        if self._specs and self._untrusted:
            names = " and ".join(printable(str(spec.attribute)) for spec in self._specs.values())
            raise LudiError(
                f"this model needs the user's class {names}, and loading it runs that code. "
                f"If you trust it, name it as {self._untrusted}(trust_code=true)"
            )

    def load(self) -> dict[str, Any]:
        """The user's classes, by the key that names each."""
        self.check_trusted()
        for key, spec in self._specs.items():
            if key not in self._classes:
                kind, base = importing.load_class(spec), pkgutil.resolve_name(_BASES[key])
                if not (isinstance(kind, type) and issubclass(kind, base)):
                    needed = "MaskableActorCriticPolicy" if key == "policy" else base.__name__
                    raise LudiError(
                        f"cannot use {spec}: {key} must be a class that extends {needed}"
                    )
                self._classes[key] = kind
                self._files |= {path: path.read_bytes() for path in Sources(spec).files}
                self._sources |= self._source_of(key)
        return self._classes

    def policy_arguments(self, game: Game, observation: str) -> tuple[Any, dict[str, Any]]:
        """The class and the `policy_kwargs` that Stable-Baselines3 takes."""
        classes = dict(self.load())
        for key in self._options.keys() & _IN_TORCH.keys() - classes.keys():
            classes[key] = pkgutil.resolve_name(
                f"{_BASES[key].partition(':')[0]}:{self._options[key]}"
            )
        options = json.loads(json.dumps(self._options))  # a class may change what it is given
        if kind := classes.pop("policy", None):
            rules = {"rules": game.stored_options} if hasattr(kind, "game_id") else {}
            return kind, rules | options | classes
        kind, arguments = architectures.policy_arguments(self._policy, options, game, observation)
        return kind, arguments | classes

    def save(self, folder: Path) -> tuple[str, dict[str, Any]]:
        """Copy the source into `folder`. Returns the policy and options that name the copy."""
        self.load()
        described = {**self._options, "policy": self._policy}
        if self._files:
            root = Path(
                os.path.commonpath([p.parent for p in (*self._files, *self._sources.values())])
            )
            for path, content in self._files.items():
                copy = folder / CODE_FOLDER / path.relative_to(root)
                if not copy.is_file() or copy.read_bytes() != content:
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    with atomic_write(copy) as file:
                        file.write(content)
            for key, source in self._sources.items():
                place = Path(CODE_FOLDER, source.relative_to(root)).as_posix()
                described[key] = str(replace(self._specs[key], source=place))
        return described.pop("policy"), described

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Give a fault its place in the user's file: its line, or else that of their class."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, LudiError | OSError) and not importing.place(error):
                raise
            if not (place := importing.place(error) or self._place()):
                raise
            words = printable(textwrap.shorten(str(error), _MAX_ERROR_LENGTH, placeholder=" …"))
            raise LudiError(f"{type(error).__name__}: {words}{place}") from error

    def _place(self) -> str:
        places = []
        for kind in self._classes.values():
            methods = [each.__code__ for each in vars(kind).values() if inspect.isfunction(each)]
            if methods:
                line = min(method.co_firstlineno for method in methods)
                places.append(f"{kind.__name__}: {Path(methods[0].co_filename).name}, line {line}")
        return f" (while using {'; '.join(places or map(str, self._specs.values()))})" * bool(self)

    def _source_of(self, key: str) -> dict[str, Path]:
        """The spec's source as a path. An installed module has none, and is not copied."""
        spec = self._specs[key]
        if not spec.module:
            return {key: Path(spec.source).resolve()}
        origin, name = importing.module_origin(spec), spec.module[1]
        if origin is None or origin.resolve() not in self._files:
            return {}
        return {key: origin.resolve().parents[name.count(".") + (origin.stem == "__init__")] / name}


def with_classes(
    policy: str, options: dict[str, Any], change: Callable[[str], str]
) -> tuple[str, dict[str, Any]]:
    """The policy and its options, with `change(spec)` in place of each user's class."""
    changed = {k: change(v) for k, v in options.items() if k in _BASES and is_class_spec(v)}
    return change(policy) if is_class_spec(policy) else policy, options | changed


def _check_spec(key: str, text: str) -> None:
    spec = parse_spec(text)
    if not spec.attribute:
        raise LudiError(f"{key} names a class as file.py:Class or module:Class, not {shown(text)}")
    if spec.options:
        place = "policy_kwargs" if key == "policy" else key.replace("_class", "_kwargs")
        raise LudiError(f"the options of {spec.attribute} go under {place}")


def _check_plain(key: str, value: Any) -> None:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        raise LudiError(
            f"{key} must be made of numbers, text, lists and mappings, not {shown(value)}"
        ) from None
