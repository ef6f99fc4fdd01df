"""The files that a spec leads to, found by reading its code and running none of it.

A file belongs if the spec or one of its options names it, if code that belongs imports it, or if
a string in that code names it. These are the files that go with a lone file: into a private copy,
to a cluster, and into a run folder.
"""

import ast
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from ludi_agents.specs import Spec, texts_in
from ludi_agents.user_code import paths
from ludi_agents.user_code.file_log import unwatched
from ludi_agents.user_code.paths import callers_path, files_in, is_library, module_file


class Sources:
    """A spec's `files`, its own first, and the `folders` of which it may use any part."""

    def __init__(self, spec: Spec) -> None:
        self.files: dict[Path, None] = {}
        self.folders: dict[Path, None] = {}
        self.import_folders: dict[Path, None] = {}
        """Where on Python's path modules were found."""
        self.texts: set[str] = set()
        """The strings in the code."""
        self._own = code_folders(spec)
        on_path = (Path(entry).resolve() for entry in ["", *callers_path()])
        self._search = [*self._own, *(folder for folder in on_path if not is_library(folder))]
        if spec.module:
            self._add_module(spec.module[1], self._search)
        elif spec.path:
            self._add(spec.path.resolve(), follow=bool(spec.attribute))
        for text in texts_in(spec.options):
            for path in named_paths(text, self._own):
                self._add(path, follow=False)

    def all_files(self) -> list[Path]:
        inside = (path for folder in self.folders for path in files_in(folder))
        return list(dict.fromkeys([*self.files, *inside]))

    def files_and_data(self) -> list[Path]:
        """`files`, and those whose paths the code may put together from a folder and a name."""
        joined = (path for text in self.texts for path in named_paths(text, list(self.folders)))
        return [*self.files, *filter(paths.is_users_file, joined)]

    def likeliest_start(self) -> Path:
        """The folder at which most of the code's relative paths start: by default, its own."""
        texts = (text.replace("\\", "/").removeprefix("./") for text in self.texts)
        tops = [top for text in texts if (top := text.partition("/")[0]) not in ("", ".", "..")]
        folders = [*self._own, Path.cwd()]
        return max(folders, key=lambda folder: sum(os.path.lexists(folder / top) for top in tops))

    def _add(self, path: Path, follow: bool) -> None:
        if path.is_dir():
            self.folders[path] = None
        elif path.is_file() and path not in self.files:
            self.files[path] = None
            if follow and path.suffix.lower() == ".py":
                self._follow(path)

    def _add_module(self, name: str, search: list[Path]) -> None:
        parts = name.split(".")
        if parts[0] in paths.LUDI_PACKAGES or parts[0] in sys.stdlib_module_names:
            return
        for folder in search:
            names = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
            if files := list(filter(None, (module_file(folder, part) for part in names))):
                if search is self._search and folder not in self._own:
                    self.import_folders[folder] = None
                for path in files:
                    self._add(path, follow=True)
                return

    def _follow(self, path: Path) -> None:
        try:
            tree = read_code(path)
        except SyntaxError:  # loading reports it
            return
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self._add_module(alias.name, self._search)
            elif isinstance(node, ast.ImportFrom):
                search = self._search
                if node.level:  # a relative import looks in one folder above the file
                    search = list(path.parents[node.level - 1 : node.level])
                for alias in node.names:
                    name = f"{node.module}.{alias.name}" if node.module else alias.name
                    self._add_module(name, search)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                self.texts.add(text := node.value)
                if not Path(text).is_absolute():  # that is sought in one place, wherever we run
                    for name in (text, f"{text}.py"):
                        for named in named_paths(name, [path.parent, *self._own]):
                            self._add(named, follow=True)


def code_folders(spec: Spec) -> list[Path]:
    """The folders from which the code of a spec imports its neighbours."""
    if spec.module:
        return [spec.module[0].resolve()] if spec.module[0] else []
    if not (spec.attribute and spec.path):
        return []
    beside = spec.path.resolve().parent
    is_nested = spec.entry and spec.entry.is_dir() and spec.entry != beside
    return [beside, spec.entry] if spec.entry and is_nested else [beside]


def named_paths(text: str, folders: list[Path]) -> Iterator[Path]:
    """What `text` names from the working folder or from `folders`, unless it holds that folder."""
    if not paths.may_be_path(text):
        return
    for folder in dict.fromkeys([Path.cwd(), *folders]):
        if os.path.exists(folder / text):  # noqa: PTH110 - never raises
            path = Path(os.path.normpath(folder / text))
            if not folder.is_relative_to(path):
                yield path


def read_code(path: Path) -> ast.Module:
    """A file's statements, without those under `if __name__ == "__main__"`: they never run."""
    try:
        with warnings.catch_warnings(action="ignore"), unwatched():
            tree = ast.parse(path.read_bytes(), path.name)
    except (ValueError, RecursionError, MemoryError, OSError) as error:
        raise SyntaxError(f"{path.name} cannot be read: {error}") from None
    for node in tree.body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            node.body = []
    return tree
