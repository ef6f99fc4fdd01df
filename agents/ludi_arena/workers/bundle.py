"""The files that agent specs need, packed for a machine that shares no disk with this one.

A file is packed only if a spec leads to it: it is named by the spec or one of its options,
imported by packed code, or named by a string in that code. Files keep their places relative
to one another and to the working folder, so relative paths go on working.
"""

import ast
import contextlib
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ludi_agents.specs import Spec, parse_spec
from ludi_envs.errors import LudiError

MAX_BYTES = 1_000_000_000
MAX_FILES = 20_000


class Workspace(NamedTuple):
    """Where agents are loaded: the working folder, more folders to import from, and the specs."""

    folder: Path
    imports: list[Path]
    specs: list[str]


@dataclass
class Bundle:
    """Paths are text, relative to the root of the packed tree, so any system can unpack them."""

    folder: str
    imports: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    specs: list[Spec] = field(default_factory=list)
    moved: dict[str, str] = field(default_factory=dict)

    def unpack(self, root: Path) -> Workspace:
        """Write the files under `root`. The specs come back in order, to be used in `folder`."""
        (root / self.folder).mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)

        specs = [str(self._relocated(spec, root)) for spec in self.specs]
        return Workspace(root / self.folder, [root / name for name in self.imports], specs)

    def _relocated(self, spec: Spec, root: Path) -> Spec:
        source = str(root / self.moved[spec.source]) if spec.source in self.moved else spec.source
        options = {
            name: str(root / self.moved[value])
            for name, value in spec.options.items()
            if isinstance(value, str) and value in self.moved and not self._is_here(value)
        }
        return Spec(source, spec.attribute, spec.options | options)

    def _is_here(self, original: str) -> bool:
        """Whether this machine has the same files at that path, as it has on a shared disk."""
        top = PurePosixPath(self.moved[original])
        try:
            return Path(original).exists() and all(
                Path(original, PurePosixPath(name).relative_to(top)).read_bytes() == content
                for name, content in self.files.items()
                if PurePosixPath(name).is_relative_to(top)
            )
        except OSError:
            return False


def pack(specs: Iterable[str | os.PathLike[str]], imports: Iterable[Path] = ()) -> Bundle:
    """Pack what `specs` need. Modules are sought in `imports`, here, and on Python's path."""
    packer = _Packer([*imports, Path.cwd(), *map(Path, sys.path)])
    for spec in specs:
        packer.add_spec(parse_spec(spec))
    return packer.bundle


class _Packer:
    def __init__(self, search: list[Path]) -> None:
        installed = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
        self._search = [
            folder.resolve()
            for folder in search
            if "site-packages" not in folder.parts
            and not any(map(folder.is_relative_to, installed))
        ]
        self._bytes = 0
        self._seen: set[Path] = set()
        self.bundle = Bundle(_packed_name(Path.cwd()))

    def add_spec(self, spec: Spec) -> None:
        if spec.path and os.path.exists(spec.path):  # noqa: PTH110 - never raises
            path = spec.path.resolve()
            spec = replace(spec, source=str(path))
            self.bundle.moved[spec.source] = _packed_name(path)
            self._add(path, path.parent if spec.attribute else None)
        elif spec.attribute and not spec.path:
            self._add_module(spec.source, None)
        for value in spec.options.values():
            if isinstance(value, str):
                for path in self._named(value, spec.path.parent if spec.path else Path.cwd()):
                    self._add(path, None)
                    if Path(value).is_absolute():
                        self.bundle.moved[value] = _packed_name(path)
        self.bundle.specs.append(spec)

    def _add_module(self, name: str, beside: Path | None) -> None:
        top = name.partition(".")[0]
        if not top.isidentifier() or top.startswith("ludi_") or top in sys.stdlib_module_names:
            return
        for folder in filter(None, [beside, *self._search]):
            for path in (folder / f"{top}.py", folder / top):
                if path.is_file() or (path.is_dir() and any(path.rglob("*.py"))):
                    if folder != beside and _packed_name(folder) not in self.bundle.imports:
                        self.bundle.imports.append(_packed_name(folder))
                    self._add(path, folder)
                    return

    def _add(self, path: Path, code_root: Path | None) -> None:
        """Pack a file or a folder. Python files are followed if they come with a `code_root`."""
        if path.is_dir():
            if path.resolve() not in self._seen:  # a link may lead in a circle
                self._seen.add(path.resolve())
                for child in sorted(path.iterdir()):
                    if not child.name.startswith((".", "__pycache__", "events.out.tfevents")):
                        self._add(child, code_root)
        elif path.is_file() and _packed_name(path) not in self.bundle.files:
            self._bytes += path.stat().st_size
            if self._bytes > MAX_BYTES or len(self.bundle.files) >= MAX_FILES:
                raise LudiError(
                    f"the agents' files pass the limit of {MAX_BYTES:,} bytes or {MAX_FILES:,} "
                    f"files for a cluster, at {path}"
                )
            content = self.bundle.files[_packed_name(path)] = path.read_bytes()
            if code_root and path.suffix == ".py":
                self._follow(content, path.parent, code_root)

    def _follow(self, source: bytes, folder: Path, code_root: Path) -> None:
        nodes: list[ast.AST] = []
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):  # loading reports it
            nodes = list(ast.walk(ast.parse(source)))
        for node in nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self._add_module(alias.name, code_root)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                self._add_module(node.module or "", code_root)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                self._add_named(node.value, folder, code_root)

    def _add_named(self, text: str, folder: Path, code_root: Path) -> None:
        if not Path(text).is_absolute():  # code would not look for that anywhere else
            for path in (*self._named(text, folder), *self._named(f"{text}.py", folder)):
                self._add(path, code_root)

    def _named(self, text: str, beside: Path) -> Iterator[Path]:
        """What `text` names from the working folder or from `beside`, unless it holds either."""
        for folder in (Path.cwd(), beside):
            if os.path.exists(folder / text):  # noqa: PTH110 - never raises
                path = Path(os.path.normpath(folder / text))
                if not folder.is_relative_to(path):
                    yield path


def _packed_name(path: Path) -> str:
    return "/".join([path.drive.strip(":\\/").replace("\\", "/") or "root", *path.parts[1:]])


Parcel, Site = Bundle, Workspace
