"""Which source a cached result is made from: a module, and all of ours that it imports."""

import ast
import functools
import importlib.util
import sys
from pathlib import Path


@functools.cache
def sources_of(module: str) -> dict[str, bytes]:
    """The text of `module` and of all that it imports at its top, from Ludi or its own package."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name], imports = _read(name)
            waiting += imports
    return sources


@functools.cache  # so that an edit made after the import is not taken for the running code
def _read(module: str) -> tuple[bytes, list[str]]:
    path = _path(module)
    if path is None:
        raise TypeError(f"what {module} computes cannot be cached: it has no source file")
    source = path.read_bytes()
    package = module if path.stem == "__init__" else _parent(module)
    imports = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names if _is_ours(alias.name, module)]
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            if _is_ours(origin, module):
                names = (f"{origin}.{alias.name}" for alias in node.names)
                imports += [name if _path(name) else origin for name in names]
    return source, imports


def _is_ours(name: str, importer: str) -> bool:
    return name.startswith("ludi_") or name.split(".")[0] == importer.split(".")[0]


def _parent(module: str) -> str:
    return module.rpartition(".")[0]


def _path(module: str) -> Path | None:
    if module in sys.modules:
        origin = getattr(sys.modules[module], "__file__", None)
        return Path(origin) if origin and Path(origin).is_file() else None
    if not _parent(module):
        spec = importlib.util.find_spec(module)
        return Path(spec.origin) if spec and spec.origin else None
    parent, name = _path(_parent(module)), module.rpartition(".")[2]
    if parent is None or parent.stem != "__init__" or not name.islower():
        return None
    paths = parent.with_name(f"{name}.py"), parent.parent / name / "__init__.py"
    return next(filter(Path.is_file, paths), None)
