"""Importing a user's own code, as it is on disk now, from a file or a module."""

import contextlib
import functools
import hashlib
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from ludi_agents.specs import Spec, module_file
from ludi_agents.user_code.file_log import (
    WRITTEN,
    FileLog,
    digest,
    is_settled,
    logging_files,
    open_logs,
)
from ludi_agents.user_code.sources import Sources, code_folders, is_library
from ludi_envs.errors import LudiError, printable, unknown_name

_LOGS = (".log", ".txt", ".csv", ".jsonl")  # these count only if the import itself reads them


class _Import(NamedTuple):
    module: ModuleType
    files: FileLog


_imports: dict[object, _Import] = {}
_brought: set[str] = set()  # the modules that those imports brought in
_added: set[str] = set()  # the folders that they have put on Python's path


def load_class(spec: Spec, afresh: bool = False) -> Any:
    """The class or function that a spec names."""
    module = _load_module(spec, afresh)
    try:
        return functools.reduce(getattr, str(spec.attribute).split("."), module)
    except AttributeError:
        own = (
            k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        )
        cause = unknown_name("class or function", spec.attribute, [*own] or ["(it defines none)"])
        raise LudiError(f"cannot load {spec}: {cause}") from None


def _load_module(spec: Spec, afresh: bool = False) -> ModuleType:
    """The spec's code. It is run again if any file that it read has changed, or if `afresh`."""
    spec.check_exists()
    if spec.source == "__main__":
        return sys.modules["__main__"]
    key = spec.path.resolve() if spec.path else (*code_folders(spec), Path(spec.source).name)
    known = _imports.get(key)
    files = known.files if known else {}
    edited = any(noted not in (WRITTEN, digest(path)) for path, noted in files.items())
    if not known or afresh or edited or sys.modules.get(known.module.__name__) is not known.module:
        try:
            known = _imports[key] = _import(spec, list(files) if edited else [])
        except (Exception, SystemExit) as error:
            raise failure(spec, error) from error
    return known.module


def module_name(spec: Spec) -> str:
    """What `sys.modules` calls a spec's code. Files of one name get different ones."""
    if spec.path is None:
        return Path(spec.source).name
    return f"ludi_user_{hashlib.sha256(bytes(spec.path.resolve())).hexdigest()[:16]}"


def module_origin(spec: Spec) -> Path | None:
    """The file of the module that a spec names, an installed one too."""
    folders = [*code_folders(spec), *map(Path, own_path()), Path.cwd()]
    return next(filter(None, (module_file(f, Path(spec.source).name) for f in folders)), None)


def failure(spec: Spec, error: BaseException) -> LudiError:
    """The error to raise for a fault in a user's code. It names their file and line."""
    words = printable(" ".join(str(error).split()))
    where = "" if isinstance(error, SyntaxError) else place(error)
    return LudiError(f"cannot load {spec}: {type(error).__name__}: {words}{where}")


def place(error: BaseException) -> str:
    """The last line of a user's own that led to an error, as ` (agent.py, line 7)`."""
    steps = [step for step in traceback.walk_tb(error.__traceback__) if is_users(step[0])]
    return "".join(f" ({Path(f.f_code.co_filename).name}, line {line})" for f, line in steps[-1:])


def is_users(frame: FrameType) -> bool:
    name = frame.f_code.co_filename
    return not (name.startswith("<frozen") or is_library(Path(name)))


def users_modules() -> list[ModuleType]:
    """The imported modules that belong to no library."""
    return [module for module in list(sys.modules.values()) if _origin(module)]


def own_path() -> list[str]:
    """Python's path as it would be if no agent had been loaded."""
    return [entry for entry in sys.path if entry not in _added]


class _Main(ModuleType):
    """A pickle written by `python agent.py` seeks the classes of that file in `__main__`."""

    def __init__(self, module: str) -> None:
        super().__init__("__main__")
        self._module, self._real = module, sys.modules["__main__"]

    def __getattr__(self, name: str) -> Any:
        own = [] if name.startswith("__") else [self._module, *sorted(_brought), *sys.modules]
        for module in map(sys.modules.get, own):
            if module is not self and name in getattr(module, "__dict__", ()) and _origin(module):
                return getattr(module, name)
        return getattr(self._real, name)


@contextlib.contextmanager
def as_main(module: str) -> Iterator[None]:
    """Let unpickling find the classes of `module`, and of its neighbours, in `__main__`."""
    real = sys.modules["__main__"]
    sys.modules["__main__"] = real if module == "__main__" else _Main(module)
    try:
        yield
    finally:
        sys.modules["__main__"] = real


def _import(spec: Spec, outdated: list[Path]) -> _Import:
    folders = code_folders(spec)
    named = [path.resolve() for path in Sources(replace(spec, options={})).files]
    files = {path: noted for path in named if path.suffix not in _LOGS and (noted := digest(path))}
    code = [path for path in files if path.suffix == ".py"]
    if outdated or any(map(_was_edited_since_import, code)):
        _forget({*outdated, *files})
    fresh = [path for path in code if not is_settled(path.stat())]
    _remove_byte_code(fresh)  # Python tells by the second whether it is stale
    try:
        with _importing_from(spec, folders or [Path.cwd()]), logging_files(files, *open_logs()):
            name, path = module_name(spec), spec.path
            with as_main(name):
                module = _run_file(path.resolve(), name) if path else importlib.import_module(name)
            return _Import(module, files)
    finally:
        _remove_byte_code(fresh)


def _run_file(path: Path, name: str) -> ModuleType:
    """As a package, so that its relative imports work."""
    for stale in [other for other in sys.modules if other.startswith(f"{name}.")]:
        del sys.modules[stale]
    described = ModuleSpec(name, SourceFileLoader(name, str(path)), origin=str(path))
    described.has_location, described.submodule_search_locations = True, [str(path.parent)]
    module = sys.modules[name] = importlib.util.module_from_spec(described)
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module


@contextlib.contextmanager
def _importing_from(spec: Spec, folders: list[Path]) -> Iterator[None]:
    """Python knows a module by its name alone, and many agents may each have a `helpers.py`."""
    names = {path.stem for folder in folders for path in folder.iterdir()} - {"__main__"}
    if not code_folders(spec):  # a module may come from anywhere on Python's own path
        names = {n for n in names if not PathFinder.find_spec(n, own_path())}
    aside = {}
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        if origin := _origin(sys.modules[name]):
            root = origin.parents[name.count(".") + (origin.stem == "__init__")]
            if name in _brought or str(root) in _added:
                del sys.modules[name]
            elif root not in folders:  # the caller's own
                aside[name] = sys.modules.pop(name)
    for folder in reversed(folders):  # for imports made later, inside `act`
        _search_last(folder)
    first = list(map(str, folders)) if imports_first(spec) else []
    before = set(sys.modules)
    sys.path[:0] = first
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for entry in filter(sys.path.__contains__, first):
            sys.path.remove(entry)
        new = sys.modules.keys() - before - aside.keys()
        _brought.update(name for name in new if name.partition(".")[0] in names)
        sys.modules.update(aside)


def imports_first(spec: Spec) -> bool:
    """Whether its own folder comes before the libraries. A lone file may lie beside `random.py`."""
    return bool(code_folders(spec)) and not (spec.entry and spec.entry.is_file())


def _search_last(folder: Path) -> None:
    """Search `folder` after Python's own path, and before the folders of earlier agents."""
    if str(folder) not in (own := own_path()):
        _added.add(str(folder))
        earlier = [entry for entry in sys.path if entry in _added and entry != str(folder)]
        sys.path[:] = [*own, str(folder), *earlier]


def _origin(module: ModuleType | None) -> Path | None:
    """The file or folder of a user's module. A library's has none."""
    described = getattr(module, "__dict__", {})
    origin = described.get("__file__") or next(iter(described.get("__path__") or ()), None)
    return Path(origin) if isinstance(origin, str) and not is_library(Path(origin)) else None


def _forget(files: set[Path]) -> None:
    """Have the modules of these files, and the packages that hold them, imported anew."""
    stems = {path.parent.name if path.stem == "__init__" else path.stem for path in files}
    names = [name for name in sys.modules if name.rpartition(".")[2] in stems - {"__main__"}]
    tops = {
        name.partition(".")[0]
        for name in names
        if (origin := _origin(sys.modules[name])) and origin.resolve() in files
    }
    for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
        del sys.modules[name]


def _remove_byte_code(files: list[Path]) -> None:
    for path in files:
        with contextlib.suppress(OSError):
            Path(importlib.util.cache_from_source(str(path))).unlink()


def _was_edited_since_import(path: Path) -> bool:
    """For a module that the caller imported. Its byte code keeps the source's time and size."""
    try:
        with logging_files():
            stamp = Path(importlib.util.cache_from_source(str(path))).read_bytes()[4:16]
    except OSError:
        return False
    now = 0, int(path.stat().st_mtime) % 2**32, path.stat().st_size
    return stamp[0] == 0 and stamp != b"".join(part.to_bytes(4, "little") for part in now)
