"""Keeping entrants' own modules apart in one worker, even those they import in mid-game."""

import sys
from pathlib import Path
from types import ModuleType


class Neighbours:
    """Only the folder of the entrant that is about to run can be imported from.

    Twenty entrants may each have a `helpers.py`, and Python knows a module by its name alone.
    """

    def __init__(self, imports: list[Path]) -> None:
        """An entrant's folder comes after Python's own path, and before the shared `imports`."""
        self._place = len(sys.path)
        sys.path.extend(map(str, imports))
        self._folder: Path | None = None
        self._modules: dict[Path, dict[str, ModuleType]] = {}
        self._shared_path = set(sys.path)
        self._known = set(sys.modules)
        self._count = len(sys.modules)

    def enter(self, folder: Path) -> None:
        if folder == self._folder:
            return
        if self._folder is not None:
            self._leave(self._folder)
        self._folder = folder
        sys.modules.update(self._modules.setdefault(folder, {}))
        self._count = len(sys.modules)
        if str(folder) not in sys.path:
            sys.path.insert(self._place, str(folder))

    def _leave(self, folder: Path) -> None:
        own = self._modules[folder]
        if len(sys.modules) != self._count:
            for name in sys.modules.keys() - self._known:
                if _comes_from(name, folder):
                    own[name] = sys.modules[name]
                else:
                    self._known.add(name)
        for name in own:
            sys.modules.pop(name, None)
        if str(folder) in sys.path and str(folder) not in self._shared_path:
            sys.path.remove(str(folder))


def _comes_from(name: str, folder: Path) -> bool:
    top = name.partition(".")[0]
    spec = getattr(sys.modules.get(top), "__spec__", None)
    places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
    return not top.startswith("ludi_") and any(Path(p).parent == folder for p in places if p)
