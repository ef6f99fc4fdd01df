"""Importing a user's code as it is on disk now, apart from the caller's modules and other users'.

Python knows a module by its name alone, and many agents may each have an `agent.py` and a
`helpers.py`. So the modules are in `sys.modules`, and their folders on the path, during a call.
"""

import contextlib
import functools
import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ludi_agents.specs import CannotLoadError, Spec
from ludi_agents.user_code import file_log, generators, module_names, paths
from ludi_agents.user_code.blame import loading
from ludi_agents.user_code.file_log import WRITES, Use, digest
from ludi_agents.user_code.module_names import top_name
from ludi_agents.user_code.paths import callers_path, origin_of, users_modules
from ludi_agents.user_code.sources import Sources, code_folders
from ludi_envs.errors import unknown_name

IMPORTS: dict[tuple, "Import"] = {}
"""The latest import of each file or module, by `key_of` its spec."""

_LOCK = threading.RLock()  # what is swapped belongs to the whole process


class Import:
    """One run of a spec's code: its modules, and the files that it has read and written.

    During a call it is also the finder that imports the code's modules.
    """

    def __init__(self, spec: Spec, earlier: "Import | None", start: Path | None) -> None:
        """Run the code, in the folder `start` if one is given."""
        here = Path.cwd()
        self._spec, self.start = spec.relative_to(here), start

        files = Sources(replace(spec, options={})).files
        self._read = {path: digest(path) for path in map(Path.resolve, files)}
        self.written: set[Path] = earlier.written if earlier else set()
        self._was_edited: bool = bool(earlier and (earlier._was_edited or earlier.is_outdated()))

        # All that `take_over` swaps in.
        name = module_names.module_name(spec)
        self._names = module_names.own_names(spec, self._read, self._was_edited)
        if spec.path:
            self._names.add(name)
        self._modules: dict[str, ModuleType] = {}
        self._module_count = 0
        self._main = _main_for(name)
        self._path = module_names.search_path(spec)
        self.working_folder: Path | None = None

        self._folders = code_folders(spec) or [here]
        self._callers_folders = set(map(Path, callers_path())) - set(self._folders)
        self._seed_module: Callable[[ModuleType], None] = lambda module: None
        file = spec.path and spec.path.resolve()
        importlib.invalidate_caches()
        with loading(spec), contextlib.chdir(start or here), file_log.watching(self._note_input):
            self.module: ModuleType = self.call(self._run, name, file)
        self.working_folder = self.working_folder or start

    def call(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Call a function as this script would, and then put the process back as it was."""
        with _LOCK:
            if self in sys.meta_path:  # the call comes from its own code
                return function(*arguments, **options)
            folder = os.getcwd()  # noqa: PTH109 - quicker
            path = sys.path
            displaced = self.take_over()
            try:
                return function(*arguments, **options)
            finally:
                file_log.listeners.remove(self._note_output)
                sys.meta_path.remove(self)
                self._path, sys.path = sys.path, path
                self._modules |= self._take_modules()
                sys.modules.update(displaced)
                if (last := os.getcwd()) != folder:  # noqa: PTH109
                    # Code that has no folder of its own keeps the first that it enters.
                    self.working_folder = self.working_folder or Path(last)
                    os.chdir(folder)

    def take_over(self) -> dict[str, ModuleType]:
        """Make the process look as it would to this script. Returns the displaced modules."""
        if self.working_folder:
            os.chdir(self.working_folder)
        if len(sys.modules) != self._module_count:  # submodules go with their packages
            self._module_count = len(sys.modules)
            self._names |= {name for name in list(sys.modules) if top_name(name) in self._names}
        displaced = self._take_modules() | {"__main__": sys.modules["__main__"]}
        sys.modules.update(self._modules, __main__=self._main)
        sys.path = self._path
        sys.meta_path.insert(0, self)
        file_log.listen(self._note_output)
        return displaced

    def can_be_published(self) -> bool:
        """Whether its module's name is free, or is only that of an earlier import of its file."""
        name = self.module.__name__
        other = sys.modules.get(name, self.module)
        is_ours = other is self.module or other is module_names.published.get(name)
        return is_ours and origin_of(other) == origin_of(self.module)

    def publish(self) -> None:
        """Leave the modules imported, for objects that the caller uses with no `call` around them.

        A name that means something else to the caller is left alone.
        """
        for name, module in self._modules.items():
            if module_names.is_free(top_name(name), self._modules.get(top_name(name))):
                sys.modules[name] = module_names.published[name] = module
        last = [folder for folder in map(str, self._folders) if folder not in callers_path()]
        paths.added_to_path.update(last)
        kept = [entry for entry in sys.path if entry not in paths.added_to_path]
        sys.path[:] = dict.fromkeys([*kept, *last, *sys.path])  # before the folders of earlier code

    def seed(self, seed: int | None) -> None:
        """Seed the modules' own generators, and those of any module that is imported later."""
        if seed is not None:
            self._seed_module = functools.partial(generators.seed_module, seed=seed, done=set())
            for module in list(self._modules.values()):
                self._seed_module(module)

    def is_outdated(self) -> bool:
        """Whether a file that the import read has changed, other than by the code itself."""
        inputs = self._read.keys() - self.written
        return any(self._read[path] and self._read[path] != digest(path) for path in inputs)

    def find_spec(self, name: str, path: Any, _: Any = None) -> ModuleSpec | None:
        """Take charge of an import, unless it is a library's."""
        top = top_name(name)
        is_foreign = top in paths.LUDI_PACKAGES or top in sys.builtin_module_names
        if is_foreign or (name != top and top not in self._names):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or not (top in self._names or self._is_own(spec)):
            return None
        self._names.add(name)
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceLoader(name, spec.loader.path, self._add)
        return spec

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self._spec,)

    def _run(self, name: str, file: Path | None) -> ModuleType:
        """Import a module, or a file as a package of its neighbours, for its relative imports."""
        if file is None:
            return importlib.import_module(name)
        loader = _SourceLoader(name, str(file), self._add)
        spec = ModuleSpec(name, loader, origin=str(file))
        spec.has_location, spec.submodule_search_locations = True, [str(file.parent)]
        # It comes before its helpers, whose order gives their generators' seeds.
        module = sys.modules[name] = self._modules[name] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        return module

    def _add(self, module: ModuleType) -> None:
        self._modules[module.__name__] = module
        self._seed_module(module)

    def _note_output(self, name: str, use: Use) -> None:
        if use in WRITES:
            self.written.add(Path(name).resolve())

    def _note_input(self, name: str, use: Use) -> None:
        """Keep the digest of a file that the import reads, in whichever thread."""
        if use is Use.READ:
            path = Path(name).resolve()
            self._read[path] = digest(path) if paths.is_users_file(path) else None

    def _is_own(self, spec: ModuleSpec) -> bool:
        """Whether a module is the user's. A package elsewhere on the caller's path is shared."""
        if spec.submodule_search_locations is None:
            return not paths.is_library(Path(str(spec.origin)))
        folder = Path(next(iter(spec.submodule_search_locations)))
        return not paths.is_library(folder) and folder.parent not in self._callers_folders

    def _take_modules(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in self._names if name in sys.modules}


class _SourceLoader(SourceFileLoader):
    """Runs the source. Byte code misses an edit within the second, and would be left behind."""

    def __init__(self, name: str, path: str, after_run: Callable[[ModuleType], None]) -> None:
        super().__init__(name, path)
        self._after_run = after_run

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._after_run(module)


def load(spec: Spec, afresh: bool = False, may_move: bool = True) -> Import:
    """Import a spec's code, again if its files have changed. An entry `may_move` to its folder."""
    spec.check_exists()
    start = Sources(spec).likeliest_start() if spec.entry and may_move else None
    key = key_of(spec)
    earlier = IMPORTS.get(key)
    if afresh or earlier is None or earlier.is_outdated() or earlier.start != start:
        IMPORTS[key] = Import(spec, earlier, start)
    return IMPORTS[key]


def load_class(spec: Spec) -> Any:
    """The class that a spec names, as an ordinary class of an ordinary module."""
    if module := module_names.callers_twin(spec):
        return attribute_of(module, spec)
    code = load(spec)
    code.publish()
    return attribute_of(code.module, spec)


def attribute_of(module: ModuleType, spec: Spec) -> Any:
    """The class or function that a spec names in its module."""
    try:
        return functools.reduce(getattr, str(spec.attribute).split("."), module)
    except AttributeError:
        defined = vars(module).items()
        own = [name for name, v in defined if getattr(v, "__module__", "") == module.__name__]
        cause = unknown_name("class or function", spec.attribute, own or ["(it defines none)"])
        raise CannotLoadError(spec, cause) from None


def key_of(spec: Spec) -> tuple:
    file = spec.path.resolve() if spec.path else module_names.module_origin(spec)
    return file, Path(spec.source).name, spec.entry


@contextlib.contextmanager
def as_main(script: str) -> Iterator[None]:
    """Let unpickling find the classes of the module `script` in `__main__`, during the block."""
    with _LOCK:
        real = sys.modules["__main__"]
        sys.modules["__main__"] = _main_for(script)
        try:
            yield
        finally:
            sys.modules["__main__"] = real


def _main_for(script: str) -> ModuleType:
    """A `__main__` that has the script's classes, where a pickle that it wrote seeks them."""
    real, stand_in = sys.modules["__main__"], ModuleType("__main__")

    def find(name: str) -> Any:
        modules = {} if name.startswith("__") else users_modules()
        for module in [modules.get(script), *reversed(modules.values())]:
            if name in getattr(module, "__dict__", ()):
                return getattr(module, name)
        return getattr(real, name)

    vars(stand_in)["__getattr__"] = find
    return real if script == "__main__" else stand_in
