"""Agent specs: `name`, `folder`, `module:Class` or `file.py:Class`, then `(option=value, …)`."""

import ast
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ludi_agents.builtin import BUILT_IN
from ludi_envs.errors import LudiError, shown, unknown_name
from ludi_envs.io.documents import plain_value, user_path

MAX_SPEC_LENGTH = 10_000

_WITH_OPTIONS = re.compile(r"(.+?)\s*\((\s*|\s*\w+\s*=.*)\)", re.DOTALL)


@dataclass(frozen=True)
class Spec:
    """A parsed spec. `source` is a name, a path or a module; `attribute` is a user's class."""

    source: str
    attribute: str | None
    options: dict[str, Any]

    @property
    def is_built_in(self) -> bool:
        return self.attribute is None and self.source.lower() in BUILT_IN

    @property
    def path(self) -> Path | None:
        """The Python file, run folder or saved model that the spec names, if it names one."""
        is_path = self.source.endswith(".py") if self.attribute else not self.is_built_in
        return user_path(self.source) if is_path else None

    def relative_to(self, folder: Path) -> "Spec":
        """The spec with an absolute path, a relative one being taken from `folder`."""
        if self.path is None:
            return self
        path = user_path(self.source, folder).resolve()
        is_misspelt_name = re.fullmatch(r"\w+", self.source) and not path.exists()
        return self if is_misspelt_name else replace(self, source=str(path))

    def check_exists(self) -> None:
        """Refuse a spec that names neither a built-in agent nor anything on disk."""
        path = self.path
        if path is None:
            return
        if self.attribute and not path.is_file():
            raise LudiError(f"cannot load {self}: there is no file {path}")
        if not os.path.lexists(path):
            others = "a run folder, a saved .zip, module:Class or file.py:Class"
            if re.fullmatch(r"[\w-]+", self.source):
                raise LudiError(f"{unknown_name('agent', self.source, BUILT_IN)}, {others}")
            raise LudiError(f"there is no {path}; an agent is {', '.join(BUILT_IN)}, {others}")
        if path.suffix == ".py" and not self.attribute:
            raise LudiError(f"name the agent's class after the file, as in {self.source}:Agent")

    def __str__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        name = f"{self.source}:{self.attribute}" if self.attribute else self.source
        return f"{name}({options})" if options else name


def parse_spec(spec: str | os.PathLike[str]) -> Spec:
    """Split a spec into its parts. Options are read as data, and never evaluated."""
    if isinstance(spec, os.PathLike):
        return Spec(str(Path(spec).expanduser().absolute()), None, {})
    if not isinstance(spec, str) or not spec.strip():
        raise LudiError(f'an agent spec is text such as "heuristic", not {shown(spec)}')
    if len(spec) > MAX_SPEC_LENGTH:
        raise LudiError(f"an agent spec has at most {MAX_SPEC_LENGTH:,} characters")
    name, options = spec.strip(), {}
    if not os.path.lexists(user_path(name)):
        if match := _WITH_OPTIONS.fullmatch(name):
            name, options = match[1], _read_options(match[2], spec)
        elif re.search(r"(^|:)\w+\([^/\\]*$", name):
            raise _bad_options(spec)
    source, _, attribute = name.rpartition(":")
    if source and re.fullmatch(r"[^\W\d][\w.]*", attribute) and not os.path.lexists(name):
        return Spec(source, attribute, options)
    return Spec(name, None, options)


def _read_options(text: str, spec: str) -> dict[str, Any]:
    try:
        call = ast.parse(f"agent({text})", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
            raise ValueError
        options = {item.arg: _literal(item.value) for item in call.keywords if item.arg}
        if len(options) < len(call.keywords):
            raise ValueError
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise _bad_options(spec) from None
    return options


def _literal(node: ast.expr) -> Any:
    return plain_value(node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)


def _bad_options(spec: str) -> LudiError:
    return LudiError(
        f"cannot read the options of {shown(spec)}: write each once as name=value, with a number, "
        "a word, a quoted text or a list, as in mcts(simulations=400)"
    )
