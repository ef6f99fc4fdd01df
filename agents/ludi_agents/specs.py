"""Agent specs: a name, a path, `module:Class` or `file.py:Class`, then `(option=value, …)`."""

import ast
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from ludi_agents.builtin import BUILT_IN
from ludi_envs.errors import LudiError, shown, unknown_name
from ludi_envs.io.documents import plain_value, user_path

MAX_SPEC_LENGTH = 10_000

_WITH_OPTIONS = re.compile(r"(.+?)\s*\((\s*|\s*\w+\s*=.*)\)", re.DOTALL)
# A quoted text is `escaped` if each backslash in it stands before another, or before a quote.
_QUOTED = re.compile(
    r"""(?P<e>["'])(?P<escaped>(?:(?!(?P=e))[^\\]|\\[\\"'])*)(?P=e)(?=\s*(?:[,:)\]}]|$))"""
    r"""|[rR]?(?P<v>["'])(?P<verbatim>.*?)(?P=v)""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Spec:
    """A parsed spec. `source` is a name, a path or a module; `attribute` is a class or function."""

    source: str
    attribute: str | None
    options: dict[str, Any]
    entry: Path | None = field(default=None, compare=False)
    """The file or folder in which the agent had to be sought."""

    @property
    def is_built_in(self) -> bool:
        return self.attribute is None and self.source.lower() in BUILT_IN

    @property
    def module(self) -> tuple[Path | None, str] | None:
        """The module that the spec names, if it names one, after the folder that it gives."""
        if not self.attribute or self.source.lower().endswith((".py", ".zip")):
            return None
        if not re.search(r"[/\\]", self.source):
            return None, self.source
        path = _on_disk(self.source)
        is_entry = path.is_dir() and not module_file(path.parent, path.name)
        return None if is_entry else (path.parent, path.name)

    @property
    def path(self) -> Path | None:
        """The file or folder that the spec names, if it names one."""
        return None if self.is_built_in or self.module else _on_disk(self.source, ending=".zip")

    def relative_to(self, folder: Path) -> "Spec":
        """The spec with absolute paths, relative ones being taken from `folder`.

        An option is a path if it holds a dot or a slash and names something that exists, or if
        it begins with `../`, as a stored one does whose file may be gone.
        """
        folder, source = folder.resolve(), self.source
        if self.module == (None, source):
            source = str(folder / source) if _provides(folder, source) else source
        elif not self.is_built_in:
            path = _on_disk(source, folder, ending="" if self.attribute else ".zip")
            is_misspelt_name = re.fullmatch(r"\w+", source) and not path.exists()
            source = source if is_misspelt_name else str(path.resolve())

        def absolute(text: str) -> str:
            path = _on_disk(text, folder)
            is_meant = os.path.lexists(path) or text.startswith("../")
            is_path = is_meant and re.search(r"[./\\]", text) and text.strip("./\\")
            return os.path.normpath(path) + os.sep * text.endswith(("/", "\\")) if is_path else text

        return replace(self, source=source, options=change_texts(self.options, absolute))

    def seen_from(self, folder: Path) -> "Spec":
        """The inverse of `relative_to`: the spec as a file in `folder` would hold it."""

        def relative(text: str) -> str:
            name = relative_path(Path(text), folder) + "/" * text.endswith(os.sep)
            return name if re.search(r"[./]", name) else f"./{name}"

        def option(text: str) -> str:
            return relative(text) if Path(text).is_absolute() and os.path.lexists(text) else text

        source = relative(self.source) if Path(self.source).is_absolute() else self.source
        return replace(self, source=source, options=change_texts(self.options, option))

    def option_texts(self) -> Iterator[tuple[str, str]]:
        """Each text among the options, those in lists too, after its option's name."""
        for name, value in self.options.items():
            texts: list[str] = []
            change_texts(value, texts.append)
            yield from ((name, text) for text in texts)

    def check_exists(self) -> None:
        """Refuse a spec whose path names nothing on disk."""
        path = self.path
        if path is None or path.exists():
            return
        if self.attribute:
            raise LudiError(f"cannot load {self}: there is no file {path}")
        others = "a run folder, a .zip, a Python file or its folder, file.py:Name or module:Name"
        if re.fullmatch(r"[\w-]+", self.source):
            raise LudiError(f"{unknown_name('agent', self.source, BUILT_IN)}, {others}")
        raise LudiError(f"there is no {path}; an agent is {', '.join(BUILT_IN)}, {others}")

    def __str__(self) -> str:
        options = ", ".join(f"{name}={_written(value)}" for name, value in self.options.items())
        name = f"{self.source}:{self.attribute}" if self.attribute else self.source
        return f"{name}({options})" if options else name


def parse_spec(spec: "str | os.PathLike[str] | Spec") -> Spec:
    """Split a spec into its parts. Options are read as data, and never evaluated."""
    if isinstance(spec, Spec):
        return spec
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


def module_file(folder: Path, name: str) -> Path | None:
    """The source that `import name` would run, if `folder` were on Python's path."""
    stem = folder / name.replace(".", "/")
    files = stem / "__init__.py", Path(f"{stem}.py")
    return next(filter(os.path.isfile, files), None)


def relative_path(path: Path, folder: Path) -> str:
    """`path` from `folder`, with forward slashes. It stays whole if they share only the root."""
    folder = folder.resolve()
    if path.parts[:2] != folder.parts[:2]:
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def change_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """Plain data with each text in it changed, a mapping's keys aside."""
    if isinstance(value, dict):
        return {key: change_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(change_texts(item, change) for item in value)
    return change(value) if isinstance(value, str) else value


def _on_disk(text: str, folder: Path = Path(), ending: str = "") -> Path:
    """The path that `text` means, though it was written on Windows or lacks its `ending`."""
    paths = [user_path(spelling, folder) for spelling in (text, text.replace("\\", "/"))]
    path = next(filter(os.path.lexists, paths), paths[0])
    saved = next(filter(os.path.isfile, (Path(f"{path}{ending}") for path in paths)), None)
    if not (ending and saved) or path.is_file():
        return path
    holds_agent = any(any(path.rglob(name)) for name in ("model.json", "*.py", "*.zip"))
    return path if holds_agent else saved  # a folder of that name may hold only the model's logs


def _provides(folder: Path, module: str) -> bool:
    """Whether `module` is to come from `folder`: Python's own path is searched first."""
    from ludi_agents.user_code.importing import own_path

    elsewhere = [entry for entry in own_path() if Path(entry).resolve() not in (folder, Path.cwd())]
    found = PathFinder.find_spec(module.partition(".")[0], elsewhere)
    return bool(module_file(folder, module)) and not (found and found.origin)


def _read_options(text: str, spec: str) -> dict[str, Any]:
    try:
        call = ast.parse(f"agent({_QUOTED.sub(_as_python, text)})", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
            raise ValueError
        options = {item.arg: _literal(item.value) for item in call.keywords if item.arg}
        if len(options) < len(call.keywords):
            raise ValueError
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise _bad_options(spec) from None
    return options


def _as_python(quoted: re.Match[str]) -> str:
    escaped = quoted["escaped"]
    return repr(quoted["verbatim"] if escaped is None else re.sub(r"\\(.)", r"\1", escaped))


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_written(k)}: {_written(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = "".join(f"{_written(item)}, " for item in value)
        return f"[{items[:-2]}]" if isinstance(value, list) else f"({items[:-1]})"
    return (
        "'" + re.sub(r"[\\']", r"\\\g<0>", value) + "'" if isinstance(value, str) else repr(value)
    )


def _literal(node: ast.expr) -> Any:
    return plain_value(node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)


def _bad_options(spec: str) -> LudiError:
    return LudiError(
        f"cannot read the options of {shown(spec)}: write each once as name=value, with a number, "
        "a word, a quoted text or a list, as in mcts(simulations=400)"
    )
