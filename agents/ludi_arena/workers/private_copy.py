"""The private copy in which an entry's own process works.

Each file has the same path under the copy's root as its original has under the machine's. So a
relative path that leaves the entry still leads to a place in the copy, and the file that it means
is copied there when it is needed.
"""

import contextlib
import math
import os
import shutil
import stat
import sys
import threading
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ludi_agents.specs import Spec, change_texts, texts_in
from ludi_agents.user_code.file_log import WRITES, Use
from ludi_agents.user_code.identity import own_files, own_folder
from ludi_agents.user_code.paths import files_in, is_litter, may_be_path, portable_name
from ludi_agents.user_code.sources import Sources, code_folders, named_paths

LARGE_BYTES = 100_000_000
"""A larger file is linked, if the system allows it, until Python opens it for writing."""
NAMED_FOLDER_BYTES = 200_000_000
"""Of a folder that the code names, so much is copied beforehand, the smallest files first."""

_IMPORTED_FOLDER_BYTES = 20_000_000
_LEAST_BYTES = 50_000  # what copying even an empty file costs
_MAX_PIECES = 4  # of a path that the code puts together
_LEVELS_UP = 2  # from which such a path may start


class PrivateCopy:
    def __init__(self, root: Path, starts: list[Path], paused: Callable[[], Any]) -> None:
        """Begin a copy for paths from any of `starts`. Files are copied within `paused()`."""
        self._root, self._starts, self._paused = root, starts, paused
        self._anchors = {self._place_of(Path(start.anchor)): Path(start.anchor) for start in starts}
        self._originals: dict[Path, Path] = {}
        self._linked: set[Path] = set()  # originals
        self._listed: set[tuple[Path, float]] = set()
        self._lock = threading.Lock()
        self.working_folder = self._place_of(starts[0])
        self.working_folder.mkdir(parents=True)

    def _place_of(self, original: Path) -> Path:
        return self._root / portable_name(original)

    def bring_agent(self, spec: Spec) -> Spec:
        """Copy an agent's files and what they name, and give the spec of the copy."""
        folder = own_folder(spec)
        sources = Sources(replace(spec, options={}))
        beside = [self._place_of(original) for original in code_folders(spec)]
        if spec.path or beside:  # a module on Python's path stays where it is
            for file in files_in(folder) if folder else [*own_files(spec), *sources.files]:
                self._bring(self._place_of(file))
        named = {*sources.texts, *texts_in(spec.options)}
        patterns = [text for text in named if not any(named_paths(text, self._starts))]
        named.update(text.rpartition("/")[0] for text in patterns)  # as in "data/*.txt"
        texts = sorted(filter(may_be_path, named))
        for start in [self.working_folder, *beside]:
            for level in [start, *start.parents[:_LEVELS_UP]]:
                self._bring_named(texts, level, _MAX_PIECES)

        def option(text: str) -> str:
            if folder and Path(text).is_relative_to(folder):
                return f"{self._place_of(folder)}{text[len(str(folder)) :]}"
            return text

        source = spec.source
        if spec.path:
            source = str(self._place_of(spec.path.resolve()))
        elif beside:
            source = str(beside[0] / Path(source).name)
        entry = spec.entry and self._place_of(spec.entry)
        return Spec(source, spec.attribute, change_texts(spec.options, option), entry)

    def _bring_named(self, texts: Collection[str], folder: Path, pieces: int) -> None:
        """Copy what `texts` name from a folder of the copy, alone or joined to one another.

        No hook hears compiled code open a file, or Python ask whether one exists.
        """
        for text in texts:
            path = Path(os.path.normpath(folder / text))
            if not path.is_relative_to(self._root) or self.working_folder.is_relative_to(path):
                continue
            with contextlib.suppress(PermissionError, FileExistsError, NotADirectoryError):
                if self._bring_contents(path, NAMED_FOLDER_BYTES) and pieces:
                    self._bring_named(texts, path, pieces - 1)

    def prepare(self, name: str, use: Use) -> Path | None:
        """Make a path ready for its use, and give its original. One outside the copy has none."""
        path = Path(os.path.abspath(name))  # noqa: PTH100 - it must not follow links
        if not any(anchor in path.parents for anchor in self._anchors):
            if path in self._linked and use in (*WRITES, Use.REMOVE):  # `resolve` follows a link
                raise PermissionError(
                    f"{path.name} is too large to copy beforehand, and this path leads to its "
                    "original: change it by a path that is not resolved"
                )
            return None
        with self._lock:
            self._bring(path.parent)
            if use is Use.CREATE:
                self._originals.setdefault(path, self._candidates(path)[0])
            original = self._bring(path)
            if use is Use.LIST:  # Python lists each folder on its path, to look for modules
                self._bring_contents(path, _IMPORTED_FOLDER_BYTES if name in sys.path else math.inf)
            elif use in WRITES and path.is_symlink():
                linked = path.resolve()
                path.unlink()
                self._copy(linked, path)
        return original

    def _candidates(self, path: Path) -> list[Path]:
        """The originals that a path may mean: its own, then those from the other starts."""
        own = [root / path.relative_to(a) for a, root in self._anchors.items() if a in path.parents]
        relative = os.path.relpath(path, self.working_folder)
        return own + [Path(os.path.normpath(start / relative)) for start in self._starts[1:]]

    def _bring(self, path: Path) -> Path:
        """Copy a file, or make a folder, and give its original. What the entry removes is gone."""
        if path in self._originals:
            return self._originals[path]
        candidates = self._candidates(path) or [path]
        original = next(filter(os.path.exists, candidates), None)
        if original is None:
            return candidates[0]
        if not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if original.is_dir():
                path.mkdir()
            elif original.stat().st_size > LARGE_BYTES:
                with contextlib.suppress(OSError):  # Windows lets only some users make links
                    path.symlink_to(original)
                    self._linked.add(original.resolve())
            if original.is_file() and not path.exists():
                self._copy(original, path)
        self._originals[path] = original
        return original

    def _bring_contents(self, folder: Path, room: float) -> bool:
        """Bring a path, and `room` bytes of what lies directly in it.

        Returns whether it is a folder that had not been filled before.
        """
        original = self._bring(folder)
        if (folder, room) in self._listed or not os.path.isdir(original):  # noqa: PTH112
            return False
        self._listed.add((folder, room))
        inside = (path for path in original.iterdir() if path.exists() and not is_litter(path.name))
        for size, name in sorted((path.stat().st_size, path.name) for path in inside):
            room -= max(size, _LEAST_BYTES)
            with contextlib.suppress(PermissionError):
                if room >= 0 and self._bring(folder / name).is_dir():
                    self._bring(folder / name / "__init__.py")  # or it would be no package
        return True

    def _copy(self, original: Path, path: Path) -> None:
        with self._paused():
            shutil.copy2(original, path)
        path.chmod(path.stat().st_mode | stat.S_IWUSR)  # Windows cannot delete a read-only file
