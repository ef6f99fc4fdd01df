"""Training from a config. Needs the `train` extra, which is imported on use."""

import importlib
from typing import TYPE_CHECKING, Any

from ludi_envs.errors import require_extra

if TYPE_CHECKING:
    from ludi_train.ppo.loading import load_ppo
    from ludi_train.sweeps.report import report
    from ludi_train.sweeps.sweep import sweep
    from ludi_train.training import train
    from ludi_train.vec_env import make_vec_env

__all__ = ["load_ppo", "make_vec_env", "report", "sweep", "train"]

_MODULES = {
    "load_ppo": "ppo.loading",
    "report": "sweeps.report",
    "make_vec_env": "vec_env",
    "sweep": "sweeps.sweep",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("train", "training")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
