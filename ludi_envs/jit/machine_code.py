"""Keeping a compiled function's machine code in the user's cache.

Numba's own cache misses edits to the functions that a function calls, lives beside the source,
and crashes on a damaged file.
"""

import contextlib
import gc
import hashlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numba

from ludi_envs.io.cache import CacheFile, cache_folder
from ludi_envs.io.sources import sources_of
from ludi_envs.io.waits import current_wait, report_wait, waiting

Signature = tuple[Any, ...]  # the Numba types of a call's arguments

# By the type of a game's rules, the modules that hold its versions of `per_game` functions.
PROVIDERS: dict[type, list[ModuleType]] = {}
DECLARATIONS: list[Callable[..., Any]] = []

_COMPILING = "compiling for first use"
_steps = itertools.count(1)


def cached(
    function: Callable[..., Any],
    signature: Signature,
    target: str,
    build: Callable[[Signature], bytes],
) -> bytes:
    """The function's machine code for `target`, which is built and stored if the cache lacks it."""
    variant = hashlib.sha256(f"{signature} {target}".encode()).hexdigest()[:16]
    chosen = numba.config.CACHE_DIR
    folder = Path(chosen, "ludi") if chosen else cache_folder() / "compiled"
    name = f"{function.__module__}.{function.__name__}-{variant}"
    file = CacheFile(folder, name, ".nbc", _modules_behind(function, signature))
    if (stored := file.read()) is not None:
        return stored
    with waiting(_COMPILING, _short_name(function)), _collector_paused():
        return file.make(lambda: build(signature))


def report_step(function: Callable[..., Any]) -> None:
    if current_wait().startswith(_COMPILING):
        report_wait(_COMPILING, f"function {next(_steps)}, {_short_name(function)}")


def version_of(declaration: Callable[..., Any], rules_type: type) -> Any:
    """A game's version of a `per_game` function, or `None` if it has none."""
    for module in PROVIDERS.get(rules_type, []):
        version = getattr(module, declaration.__name__, None)
        if version is not None and getattr(version, "py_func", None) is not declaration:
            return version
    return None


def _modules_behind(function: Callable[..., Any], signature: Signature) -> set[str]:
    """The function's module, and those of the game's `per_game` functions that it can reach."""
    imported = sources_of(function.__module__)
    reachable = [each for each in DECLARATIONS if each.__module__ in imported]
    classes = [each.instance_class for each in signature if hasattr(each, "instance_class")]
    versions = [version_of(each, rules_type) for each in reachable for rules_type in classes]
    return {each.__module__ for each in (function, *versions) if each is not None}


def _short_name(function: Callable[..., Any]) -> str:
    module = function.__module__.split(".", 1)[-1]
    return f"{module}.{function.__name__}"


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes millions of objects, which Python's collector would walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
