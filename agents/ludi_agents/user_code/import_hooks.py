"""Acting on a library as soon as it is imported, without being the one to import it."""

import contextlib
import importlib.util
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_waiting: dict[str, tuple[Callable[[Any], object], Callable[[], AbstractContextManager]]] = {}


def when_imported(
    name: str,
    action: Callable[[Any], object],
    meanwhile: Callable[[], AbstractContextManager] = contextlib.nullcontext,
) -> None:
    """Call `action` with a module, now or once it is there. It replaces any that still waits.

    The import, if it is still to come, runs in the context that `meanwhile` gives.
    """
    if sys.modules.get(name):
        action(sys.modules[name])
        return
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    _waiting[name] = action, meanwhile


class _Finder:
    @staticmethod
    def find_spec(name: str, *_: Any) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        action, meanwhile = _waiting.pop(name)  # so that the search below passes this finder by
        spec: Any = importlib.util.find_spec(name)
        _waiting[name] = action, meanwhile
        if spec and hasattr(spec.loader, "exec_module"):
            run = spec.loader.exec_module

            def run_and_act(module: ModuleType) -> None:
                with meanwhile():
                    run(module)
                if module.__name__ in _waiting:
                    _waiting.pop(module.__name__)[0](module)

            spec.loader.exec_module = run_and_act
        return spec
