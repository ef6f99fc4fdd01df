"""The decorators that all of Ludi's compiled functions use."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

from ludi_envs.jit.machine_code import MachineCode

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
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = MachineCode(function)
    return dispatcher
