"""Which modules a user's code imports for itself, and which it shares with the caller."""

import sys
from collections.abc import Collection
from dataclasses import replace
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from ludi_agents.specs import Spec
from ludi_agents.user_code import paths
from ludi_agents.user_code.file_log import digest
from ludi_agents.user_code.paths import callers_path, module_file, origin_of, users_modules
from ludi_agents.user_code.sources import Sources, code_folders

published: dict[str, ModuleType] = {}
"""The modules that Ludi has left in `sys.modules`. They are not the caller's."""


def search_path(spec: Spec) -> list[str]:
    """Python's path for a spec's code."""
    folders = [str(folder) for folder in code_folders(spec)]
    if not folders:
        return [*callers_path(), str(Path.cwd())]
    if spec.entry and spec.entry.is_file():  # it may lie beside another entry called `random.py`
        return list(dict.fromkeys([*paths.libraries_path(), *folders, *callers_path()]))
    return [*folders, *callers_path()]


def module_name(spec: Spec) -> str:
    """What a spec's module is called. A file keeps its name, unless a library or package has it."""
    if spec.path is None:
        return Path(spec.source).name
    file = spec.path.resolve()
    name = file.parent.name if file.stem in ("__init__", "__main__") else file.stem
    name = name.replace(".", "_")
    package = PathFinder.find_spec(name, search_path(spec))
    is_package = package and package.origin and package.submodule_search_locations
    if paths.is_library_name(name) or (is_package and name == file.stem):
        return f"{name}_"
    return name


def module_origin(spec: Spec) -> Path | None:
    """The file of the module that a spec names, an installed one too."""
    for folder in [*code_folders(spec), *map(Path, callers_path()), Path.cwd()]:
        if file := module_file(folder, Path(spec.source).name):
            return file
    return None


def own_names(spec: Spec, files: Collection[Path], was_edited: bool) -> set[str]:
    """The top-level modules that a spec's code must import itself, whatever the caller has.

    The caller's own import of one of its `files` is shared, until anything is edited.
    """
    imported = users_modules()
    candidates = {*map(top_name, imported), *(path.stem for path in files)}
    own = {name for name in candidates if _provides_another(code_folders(spec), name)}
    shared = {name: module for name, module in imported.items() if origin_of(module) in files}
    if was_edited or any(map(_is_edited_since_import, shared.values())):
        own.update(map(top_name, shared))
    else:
        own.difference_update(shared)
    own.update(top_name(name) for name in imported if imported[name] is published.get(name))
    return own - {"__main__", "__mp_main__"}


def is_free(name: str, module: ModuleType | None) -> bool:
    """Whether `module` can be left under `name` without hiding another from the caller."""
    if name in sys.modules:
        return sys.modules[name] is published.get(name)
    other = PathFinder.find_spec(name, callers_path())
    if other is None or other.origin is None:
        return True
    own = origin_of(module)
    return own is not None and digest(own) == digest(Path(other.origin))


def callers_twin(spec: Spec) -> ModuleType | None:
    """The caller's own module, if it has the name of the spec's and the very same files."""
    module = sys.modules.get(spec.path.stem) if spec.path else None
    if not origin_of(module) or module in published.values():
        return None
    theirs = Sources(replace(spec, source=str(origin_of(module)))).files
    imported = [each for each in users_modules().values() if origin_of(each) in theirs]
    if any(_is_edited_since_import(each, if_unknown=True) for each in imported):
        return None
    return module if [*map(digest, theirs)] == [*map(digest, Sources(spec).files)] else None


def top_name(name: str) -> str:
    """A module's name up to its first dot."""
    return name.partition(".")[0]


def _provides_another(folders: list[Path], name: str) -> bool:
    """Whether `folders` hold a module of this name, other than a package that the caller has."""
    places = [f / name for f in folders if module_file(f, name) or (f / name).is_dir()]
    callers = origin_of(sys.modules.get(name))
    is_callers = callers and any(map(callers.is_relative_to, places))
    return bool(places) and not is_callers and not paths.is_library_name(name)


def _is_edited_since_import(module: ModuleType, if_unknown: bool = False) -> bool:
    """Whether the source of one of the caller's modules is newer than its byte code."""
    byte_code = Path(getattr(module, "__cached__", None) or "")
    if not byte_code.is_file():
        return if_unknown
    return Path(str(module.__file__)).stat().st_mtime_ns > byte_code.stat().st_mtime_ns
