"""Loading a user's own agent class from a module or a file."""

import functools
import hashlib
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ludi_agents.specs import Spec
from ludi_envs.errors import LudiError, unknown_name

# Modules that agent files imported from beside themselves, with the folder that each came from.
_neighbours: dict[str, Path] = {}
# The folders that loading agents has put on Python's path.
_added: set[str] = set()


def load_class(spec: Spec) -> Any:
    spec.check_exists()
    path = spec.path
    try:
        module = _import_file(path.resolve()) if path else _import_module(spec.source)
    except (Exception, SystemExit) as error:
        raise failure(spec, error) from error
    try:
        return functools.reduce(getattr, str(spec.attribute).split("."), module)
    except AttributeError:
        classes = [name for name, value in vars(module).items() if hasattr(value, "act")]
        cause = unknown_name("class", spec.attribute, classes or ["(it has no class with act)"])
        raise LudiError(f"cannot load {spec}: {cause}") from None


def failure(spec: Spec, error: BaseException) -> LudiError:
    return LudiError(f"cannot load {spec}: {type(error).__name__}: {' '.join(str(error).split())}")


def own_path() -> list[str]:
    """Python's path as it would be if no agent had been loaded."""
    return [entry for entry in sys.path if entry not in _added]


def _import_module(name: str) -> ModuleType:
    _search_last(Path.cwd())  # the `ludi` command, unlike `python`, does not look here
    return importlib.import_module(name)


@functools.cache
def _import_file(path: Path) -> ModuleType:
    """Import a file under a name of its own, so that files of one name do not collide."""
    name = f"ludi_user_{hashlib.sha256(bytes(path)).hexdigest()[:16]}"
    module_spec = importlib.util.spec_from_file_location(name, path)
    assert module_spec is not None
    module = importlib.util.module_from_spec(module_spec)
    folder = path.parent
    for neighbour in [other for other, origin in _neighbours.items() if origin != folder]:
        sys.modules.pop(neighbour, None)  # another entrant's helpers may have the same names
        del _neighbours[neighbour]
    loaded_before = set(sys.modules)
    sys.modules[name] = module
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        # Not through the loader, whose byte code can be stale after an edit within the second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    finally:
        sys.path.remove(str(folder))
        for new in set(sys.modules) - loaded_before - {name}:
            top = new.partition(".")[0]
            if top not in loaded_before and _lies_in(sys.modules[new], folder / top):
                _neighbours[new] = folder
    _search_last(folder)  # for imports made later, inside `act`
    return module


def _lies_in(module: ModuleType, stem: Path) -> bool:
    spec = getattr(module, "__spec__", None)
    places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
    return any(Path(place).with_suffix("").is_relative_to(stem) for place in places if place)


def _search_last(folder: Path) -> None:
    """Search `folder` after Python's own path, and before the folders of earlier agents."""
    if str(folder) not in (own := own_path()):
        _added.add(str(folder))
        earlier = [entry for entry in sys.path if entry in _added and entry != str(folder)]
        sys.path[:] = [*own, str(folder), *earlier]
    importlib.invalidate_caches()
