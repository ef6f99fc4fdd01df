"""How Ludi's functions are compiled, and where the machine code is kept.

Numba's own cache looks only at a function's file, lives beside the source and takes no lock.
This one is keyed by all the compiled sources, lives in the user's cache folder, and can be
shared by processes that start together.
"""

import contextlib
import functools
import hashlib
import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

from ludi_envs.io.storage import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, which costs more than a move does.
INLINED_OPTIONS = {"_nrt": False, "forceinline": True, "error_model": "numpy"}


def inlined(function: Function) -> Function:
    """Compile a small function into its callers. It cannot allocate arrays."""
    return _compile(function, **INLINED_OPTIONS)


def compiled(function: Function) -> Function:
    """Compile a function that releases the GIL. It cannot allocate arrays."""
    return _compile(function, _nrt=False, nogil=True, error_model="numpy")


def compiled_allocating(function: Function) -> Function:
    """Compile a function that releases the GIL and may allocate arrays."""
    return _compile(function, _nrt=True, nogil=True, error_model="numpy")


def bound(function: Any, *arguments: Any) -> Callable[..., Any]:
    """A compiled function fixed to the types of `arguments`, which callers must then keep to.

    It skips Numba's look at the types on every call, which costs more than a move does.
    """
    if numba.config.DISABLE_JIT:
        return function
    return function.compile(tuple(map(numba.typeof, arguments)))


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(no_cfunc_wrapper=True, **options)(function)
    if numba.config.DISABLE_JIT:
        return dispatcher
    users_choice = numba.config.CACHE_DIR
    root = Path(users_choice) if users_choice else cache_folder() / "compiled"
    folder = root / _source_stamp(function.__module__.partition(".")[0])
    dispatcher._cache = _NoCache()  # where the folder is unwritable, each process compiles anew
    numba.config.CACHE_DIR = str(folder)
    try:
        with contextlib.suppress(RuntimeError):
            cache = _SharedCache(function)
            # Numba falls back on folders that are not keyed by the sources, and could go stale.
            if Path(cache.cache_path).is_relative_to(folder):
                dispatcher._cache = cache
    finally:
        numba.config.CACHE_DIR = users_choice
    return dispatcher


@functools.cache
def _source_stamp(package: str) -> str:
    """A digest of every file that the machine code of `package` is made from."""
    base = f"{numba.config.BOUNDSCHECK}" if package == "ludi_envs" else _source_stamp("ludi_envs")
    digest = hashlib.sha256(base.encode())
    origin = getattr(sys.modules[package], "__path__", [])
    for path in sorted(path for folder in origin for path in Path(folder).rglob("*.py")):
        source = path.read_bytes()
        if path.name == "constants.py" or b"numba" in source or b".compilation import" in source:
            digest.update(source)
    return digest.hexdigest()[:16]


@functools.cache
def _announce() -> None:
    if multiprocessing.parent_process() is None:
        print("ludi: compiling for first use; later runs start at once", file=sys.stderr)


class _SharedCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            code = super().load_overload(signature, context)
        except Exception:  # a damaged entry
            code = None
            with contextlib.suppress(OSError):
                self.flush()
        if code is None:
            _announce()
        return code

    def save_overload(self, signature: Any, code: Any) -> None:
        from filelock import FileLock

        # Unlocked, two processes can file different signatures under one name.
        with contextlib.suppress(OSError), FileLock(Path(self.cache_path) / "lock", timeout=30):
            super().save_overload(signature, code)


class _NoCache(numba.core.caching.NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce()
