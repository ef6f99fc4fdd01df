"""Old module paths that users' files still name: saved specs, pickled environments and zips."""

import importlib
import importlib.machinery
import sys
from types import ModuleType
from typing import Any

MOVED = {
    "ludi_envs.aec_env": "ludi_envs.envs.aec",
    "ludi_envs.batch": "ludi_envs.envs.batch",
    "ludi_envs.episode": "ludi_envs.envs.episode",
    "ludi_envs.fields": "ludi_envs.observation",
    "ludi_envs.opponents": "ludi_envs.envs.opponents",
    "ludi_envs.recycling": "ludi_envs.envs.buffers",
    "ludi_envs.rendering": "ludi_envs.drawing.rendering",
    "ludi_envs.single_env": "ludi_envs.envs.single",
    "ludi_envs.vector_env": "ludi_envs.envs.vector",
    "ludi_agents.bistrio.boards": "ludi_agents.bistrio.exact.scoreboards",
    "ludi_agents.bistrio.keeps": "ludi_agents.bistrio.exact.lattice",
    "ludi_agents.bistrio.optimal": "ludi_agents.bistrio.exact.agent",
    "ludi_agents.bistrio.solution": "ludi_agents.bistrio.exact.solution",
    "ludi_agents.bistrio.turn": "ludi_agents.bistrio.exact.turn",
    "ludi_agents.networks.dice_features": "ludi_agents.bistrio.features",
    "ludi_agents.networks.route_features": "ludi_agents.race.features",
}


class _OldPaths:
    """An import hook that answers for the modules of `MOVED`."""

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: Any) -> ModuleType:
        return _OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(importlib.import_module(MOVED[self.__name__]), name)


sys.meta_path.append(_OldPaths())
