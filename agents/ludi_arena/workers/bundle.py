"""The files that agent specs need, packed for a machine that shares no disk with this one.

Files keep their places relative to one another and to the working folder, so relative paths go
on working.
"""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ludi_agents.specs import Spec, change_texts, parse_spec, texts_in
from ludi_agents.user_code.entries import locate
from ludi_agents.user_code.paths import files_in, portable_name
from ludi_agents.user_code.sources import Sources
from ludi_agents.user_code.zips import MAX_BYTES, MAX_FILES
from ludi_envs.errors import LudiError


class Site(NamedTuple):
    """Where agents are loaded: the working folder, more folders to import from, and the specs."""

    folder: Path
    imports: list[Path]
    specs: list[str]


@dataclass
class Bundle:
    """Packed files and specs. Its paths are relative text, so that any system can unpack them."""

    folder: str
    imports: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    specs: list[Spec | str] = field(default_factory=list)
    moved: dict[str, str] = field(default_factory=dict)

    def unpack(self, root: Path) -> Site:
        """Write the files under `root`. The specs come back in order, to be used in `folder`."""
        (root / self.folder).mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        specs = [s if isinstance(s, str) else str(self._relocated(s, root)) for s in self.specs]
        return Site(root / self.folder, [root / name for name in self.imports], specs)

    def _relocated(self, spec: Spec, root: Path) -> Spec:
        def option(text: str) -> str:
            if text not in self.moved or self._is_here(text):
                return text
            return str(root / self.moved[text]) + (os.sep if text.endswith("/") else "")

        source = str(root / self.moved[spec.source]) if spec.source in self.moved else spec.source
        return Spec(source, spec.attribute, change_texts(spec.options, option))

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


def pack(specs: Iterable[str | os.PathLike[str]]) -> Bundle:
    """Pack what `specs` lead to, from the working folder."""
    bundle, paths = Bundle(portable_name(Path.cwd())), list[Path]()
    for given in specs:
        try:
            spec = parse_spec(given)
        except LudiError:  # loading reports it
            bundle.specs.append(str(given))
            continue
        if (spec.path and os.path.lexists(spec.path)) or (spec.module and spec.module[0]):
            spec = replace(spec, source=spec.relative_to(Path.cwd()).source)
            bundle.moved[spec.source] = portable_name(Path(spec.source))
        for text in texts_in(spec.options):
            if Path(text).is_absolute() and os.path.lexists(text):
                bundle.moved[text] = portable_name(Path(text))
        bundle.specs.append(spec)
        for sources in _sources(spec):
            paths += sources.all_files()
            packages = (path.parent for path in sources.files if path.name == "__init__.py")
            paths += [path for package in packages for path in files_in(package)]
            bundle.imports += [portable_name(folder) for folder in sources.import_folders]
    paths, bundle.imports = list(dict.fromkeys(paths)), list(dict.fromkeys(bundle.imports))
    if len(paths) > MAX_FILES or sum(path.stat().st_size for path in paths) > MAX_BYTES:
        raise LudiError(
            f"the agents' files pass the limit of {MAX_BYTES:,} bytes or {MAX_FILES:,} files for "
            f"a cluster; the largest is {max(paths, key=os.path.getsize)}"
        )
    bundle.files = {portable_name(path): path.read_bytes() for path in paths}
    return bundle


def _sources(spec: Spec) -> list[Sources]:
    """The files to pack: a zip as it is, or an entry with all that its agent needs from outside."""
    found = [Sources(spec)]
    with contextlib.suppress(LudiError):  # loading reports it
        agent = locate(spec)
        if spec.path and agent.entry and agent.entry.is_relative_to(spec.path):
            found.append(Sources(agent))
    return found
