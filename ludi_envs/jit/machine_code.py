"""Keeping a compiled function's machine code in the user's cache.

Numba's own cache misses edits to the functions that a function calls, lives beside the source,
and crashes on a damaged file.
"""

import functools
import hashlib
import multiprocessing
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from ludi_envs.io.cache import Entry, cache_folder
from ludi_envs.io.sources import sources_of

# By the type of a game's rules, the modules that hold its versions of `per_game` functions.
PROVIDERS: dict[type, list[ModuleType]] = {}


class MachineCode(NullCache):
    """What a Numba dispatcher takes as its cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if function.__closure__:
            raise TypeError(f"{function.__qualname__} is a closure, which cannot be cached")
        self._function = function
        self._packages = {name.split(".")[0] for name in sources_of(function.__module__)}

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        stored = self._entry(signature, context.codegen()).read()
        if stored is None:
            announce_compiling()
            return None
        return CompileResult._rebuild(context, *pickle.loads(stored))  # as Numba's own does

    def save_overload(self, signature: Any, code: Any) -> None:
        if code.library.has_dynamic_globals:
            raise TypeError(f"{self._function.__qualname__} must take large arrays as arguments")
        self._entry(signature, code.codegen).write(dumps(code._reduce()))

    def _entry(self, signature: Any, codegen: Any) -> Entry:
        function, config = self._function, numba.config
        modules = [function.__module__]
        for argument in signature:
            providers = PROVIDERS.get(getattr(argument, "instance_class", object), [])
            modules += filter(self._may_call, (provider.__name__ for provider in providers))
        target = f"{signature} {codegen.magic_tuple()} {config.BOUNDSCHECK} {config.OPT}"
        variant = hashlib.sha256(target.encode()).hexdigest()[:16]
        folder = Path(config.CACHE_DIR, "ludi") if config.CACHE_DIR else cache_folder() / "compiled"
        return Entry(
            folder, f"{function.__module__}.{function.__name__}-{variant}", ".nbc", modules
        )

    def _may_call(self, module: str) -> bool:
        """Code never calls into one of Ludi's packages that it does not import."""
        return not module.startswith("ludi_") or module.split(".")[0] in self._packages


@functools.cache
def announce_compiling() -> None:
    if multiprocessing.parent_process() is None:
        print("ludi: compiling for first use; later runs start at once", file=sys.stderr)
