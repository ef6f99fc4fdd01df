"""A policy that needs a user's own classes: loading them, and copying them and their files.

A model's folder keeps the copy under `code/`, and runs it only with `trust_code=true`.
"""

import contextlib
import inspect
import json
import os
import pkgutil
import warnings
import zlib
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from ludi_agents.networks import architectures
from ludi_agents.networks.architectures import is_class_spec
from ludi_agents.networks.policy_options import BASES, IN_TORCH, named
from ludi_agents.specs import change_texts, parse_spec, texts_in
from ludi_agents.user_code import blame, importing
from ludi_agents.user_code.file_log import digest
from ludi_agents.user_code.module_names import module_origin
from ludi_agents.user_code.paths import files_in
from ludi_agents.user_code.sources import Sources
from ludi_envs.errors import LudiError, LudiWarning, printable
from ludi_envs.game import Game
from ludi_envs.io.storage import atomic_write

CODE_FOLDER = "code"


class UserCode:
    """A policy with its options. Its classes and their source are read once, and kept."""

    def __init__(self, policy: str, options: dict[str, Any], untrusted: Path | None = None) -> None:
        """Find the user's classes. None is loaded if the model's folder is given as `untrusted`."""
        self._policy, self._options, self._untrusted = policy, options, untrusted
        given = {**options, "policy": policy}
        self._specs = {
            str(keys[-1]): parse_spec(given[str(keys[-1])]) for keys in named(policy, options)
        }
        self._classes: dict[str, Any] = {}
        self._files: dict[Path, bytes] = {}
        self._given: dict[Path, bytes] = {}  # the files that its options name, by their copies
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
                kind = importing.load_class(spec)
                base = pkgutil.resolve_name(BASES[key])
                if not (isinstance(kind, type) and issubclass(kind, base)):
                    needed = "MaskableActorCriticPolicy" if key == "policy" else base.__name__
                    raise LudiError(
                        f"cannot use {spec}: {key} must be a class that extends {needed}"
                    )
                self._classes[key] = kind
                own_files = filter(Path.is_file, Sources(spec).files_and_data())
                self._files |= {path: path.read_bytes() for path in own_files}
                self._sources |= self._source_of(key)
                files = filter(os.path.isfile, texts_in(self._options))
                self._given = {_copy_of(text): Path(text).read_bytes() for text in files}
        return self._classes

    def policy_arguments(self, game: Game, observation: str) -> tuple[Any, dict[str, Any]]:
        """The class and the `policy_kwargs` that Stable-Baselines3 takes."""
        classes = dict(self.load())
        for key in self._options.keys() & IN_TORCH.keys() - classes.keys():
            module, _, _ = BASES[key].partition(":")
            classes[key] = pkgutil.resolve_name(f"{module}:{self._options[key]}")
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
        copies = dict(self._given)
        if self._files:
            root = os.path.commonpath([p.parent for p in (*self._files, *self._sources.values())])
            copies |= {CODE_FOLDER / p.relative_to(root): data for p, data in self._files.items()}
            for key, source in self._sources.items():
                place = Path(CODE_FOLDER, source.relative_to(root)).as_posix()
                described[key] = str(replace(self._specs[key], source=place))
        for name, content in copies.items():
            _keep_copy(folder, name, content)
        return described.pop("policy"), described

    def blamed(self) -> contextlib.AbstractContextManager[None]:
        """Give a fault its place in the user's file: its line, or else that of their class."""
        places = []
        for own in self._classes.values():
            methods = [each.__code__ for each in vars(own).values() if inspect.isfunction(each)]
            if methods:
                line = min(method.co_firstlineno for method in methods)
                places.append(f"{own.__name__}: {Path(methods[0].co_filename).name}, line {line}")
        return blame.blamed_if_users("; ".join(places or map(str, self._specs.values())))

    def _source_of(self, key: str) -> dict[str, Path]:
        """The spec's source as a path, by its key. An installed module has none."""
        spec = self._specs[key]
        if not spec.module:
            return {key: Path(spec.source).resolve()}
        origin, name = module_origin(spec), spec.module[1]
        if origin is None or origin.resolve() not in self._files:
            return {}
        stem = origin.resolve().parent if origin.stem == "__init__" else origin.resolve()
        return {key: stem.parents[name.count(".")] / name}


def in_folder(policy: str, options: dict[str, Any], folder: Path) -> tuple[str, dict[str, Any]]:
    """A model's policy and options, with the paths of the copies in its `folder`."""

    def own_class(text: Any) -> Any:
        return str(parse_spec(text).relative_to(folder)) if is_class_spec(text) else text

    def given_file(text: str) -> str:
        copy = folder / _copy_of(text)
        return str(copy.resolve()) if os.path.isfile(copy) else text  # noqa: PTH113 - never raises

    classes = {key: own_class(value) for key, value in options.items() if key in BASES}
    return own_class(policy), change_texts(options, given_file) | classes


def warn_of_other_data(folder: Path) -> None:
    """Warn if a path in a model's code may lead to another file than the model's own copy."""
    for copy in files_in(folder / CODE_FOLDER):
        here = copy.relative_to(folder / CODE_FOLDER)
        if copy.suffix != ".py" and digest(here) not in (None, digest(copy)):
            message = (
                f"{here} differs from the copy in {folder}. If the model's code opens it from the "
                "working folder, and not from __file__, it will not play as it was trained"
            )
            warnings.warn(printable(message), LudiWarning, stacklevel=2)


def _keep_copy(folder: Path, name: Path, content: bytes) -> None:
    """Write one of a model's files, and warn if that replaces other data."""
    copy = folder / name
    earlier = copy.read_bytes() if copy.is_file() else None
    if earlier == content:
        return
    # Changed code refuses to resume, and a callback's log only grows.
    if earlier and copy.suffix != ".py" and not content.startswith(earlier):
        message = f"{copy.name} has changed since {folder} was saved, and replaces its copy"
        warnings.warn(printable(message), LudiWarning, stacklevel=2)
    copy.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(copy) as file:
        file.write(content)


def _copy_of(text: str) -> Path:
    """Where a model's folder keeps the file that an option names."""
    label = f"{zlib.crc32(ascii(text).encode()):08x}"
    return Path(CODE_FOLDER, "given", label, PureWindowsPath(text).name)  # either kind of slash
