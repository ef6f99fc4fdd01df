"""The files of a run folder, and the rules for starting or resuming in one."""

import csv
import io
import json
import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from ludi_envs.configs import CONFIG_FORMAT
from ludi_envs.errors import LudiError, shown
from ludi_envs.io.storage import must_resume, write_text
from ludi_train.config import TrainConfig, load_config

CONFIG_FILE = "config.yaml"
VERSIONS_FILE = "versions.json"
CHECKPOINT_FILE = "checkpoint.safetensors"
LOG_FILE = "progress.csv"
CURVE_FILE = "curve.png"
BEST_FOLDER = "best"
TENSORBOARD_FOLDER = "tensorboard"

# Two columns of the log, and one of its rows.
STEPS, SCORE = "time/total_timesteps", "eval/mean_reward"
Row = dict[str, float]

_PACKAGES = (
    "ludi-envs",
    "gymnasium",
    "numpy",
    "numba",
    "torch",
    "stable-baselines3",
    "sb3-contrib",
)
_MAY_CHANGE = ("n_timesteps", "checkpoint_every")


def check_folder(folder: Path, config: TrainConfig, resume: bool) -> None:
    """Refuse a folder that holds anything but, when resuming, a run of this config."""
    if not must_resume(folder, CONFIG_FILE, "run", resume):
        return
    stored = load_config(folder / CONFIG_FILE).model_dump(exclude=set(_MAY_CHANGE))
    if changes := "; ".join(differences(stored, config.model_dump(exclude=set(_MAY_CHANGE)))):
        raise LudiError(
            f"cannot resume {folder} with another config: {changes}. "
            f"The run's own is {folder / CONFIG_FILE}"
        )


def differences(stored: Any, given: Any, name: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(given, dict):
        for key in {**stored, **given}:
            yield from differences(stored.get(key), given.get(key), f"{name}.{key}".lstrip("."))
    elif stored != given:
        yield f"{name} was {shown(stored)}, and is now {shown(given)}"


def write_settings(folder: Path, config: TrainConfig) -> None:
    write_yaml(folder / CONFIG_FILE, config.model_dump())
    if not (folder / VERSIONS_FILE).exists():
        versions = {name: version(name) for name in _PACKAGES}
        described = {"format": 1, "python": platform.python_version(), **versions}
        write_text(folder / VERSIONS_FILE, json.dumps(described, indent=1) + "\n")


def read_progress(folder: Path) -> list[Row]:
    """The whole rows of a run's `progress.csv`."""
    path = folder / LOG_FILE
    text = path.read_text("utf-8") if path.exists() else ""
    rows = csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1]))
    return [
        {name: int(cell) if name == STEPS else float(cell) for name, cell in row.items() if cell}
        for row in rows
    ]


def write_yaml(path: Path, data: dict[str, Any]) -> None:
    write_text(
        path,
        yaml.dump(
            {"format": CONFIG_FORMAT, **data}, Dumper=_Dumper, sort_keys=False, allow_unicode=True
        ),
    )


class _Dumper(yaml.SafeDumper):
    """Quotes any text that Ludi's reader would take for something else."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        is_word = data[:1].isalpha() and data.lower() not in (
            "null",
            "true",
            "false",
            "yes",
            "no",
            "on",
            "off",
        )
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if is_word else "'")


_Dumper.add_representer(str, _Dumper.represent_str)
