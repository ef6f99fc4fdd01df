"""The files of a run folder."""

import contextlib
import csv
import itertools
import json
import math
import platform
import re
import shutil
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ludi_agents.specs import parse_spec
from ludi_envs.configs import CONFIG_FORMAT, read_config
from ludi_envs.errors import LudiError
from ludi_envs.io.formats import check_format
from ludi_envs.io.storage import write_text
from ludi_envs.io.tensors import read_tensors, write_tensors
from ludi_envs.io.user_files import decode
from ludi_train.config import RunConfig, check_config

CONFIG_FILE = "config.yaml"
VERSIONS_FILE = "versions.json"
CHECKPOINT_FILE = "checkpoint.safetensors"
LOG_FILE = "progress.csv"
CURVE_FILE = "curve.png"
BEST_FOLDER = "best"
SNAPSHOTS_FOLDER = "snapshots"
TENSORBOARD_FOLDER = "tensorboard"

CHECKPOINT_FORMAT = 3

Row = dict[str, float]  # of the log
STEPS, SCORE = "time/total_timesteps", "eval/mean_reward"  # two of its columns
Groups = dict[str, dict[str, Any]]  # arrays, which a checkpoint names as `group/name`

_GROUPED_DIGITS = re.compile(r"\d{1,3}([.,'\s]\d{3})+")  # as a spreadsheet shows 1,000,000
_PACKAGES = (
    *("ludi-envs", "gymnasium", "numpy", "numba"),
    *("torch", "stable-baselines3", "sb3-contrib"),
)


@dataclass
class Checkpoint:
    """A run between two updates. In format version 1 it has no `rows`, `config` or `identities`."""

    updates: int = 0
    state: Groups = field(default_factory=dict)
    best: float = -math.inf
    seconds: float = 0.0
    rows: list[Row] | None = None
    """The log. `progress.csv` is a copy, which people open and save again."""
    config: dict[str, Any] | None = None
    identities: dict[str, Any] = field(default_factory=dict)
    first_format: int = CHECKPOINT_FORMAT
    """The format version in which the run began."""

    def write(self, path: Path) -> None:
        rows = self.rows or []
        columns = list(dict.fromkeys(name for row in rows for name in row))
        log = {
            "values": np.array([[row.get(name, 0) for name in columns] for row in rows], float),
            "filled": np.array([[name in row for name in columns] for row in rows], bool),
        }
        arrays = {
            f"{group}/{name}": array
            for group, members in (self.state | {"log": log}).items()
            for name, array in members.items()
            if array is not None
        }
        notes = {k: v for k, v in vars(self).items() if k not in ("updates", "state", "rows")}
        header = {"format": CHECKPOINT_FORMAT, "updates": self.updates, "columns": columns}
        write_tensors(path, arrays, {"ludi": json.dumps(header | {"notes": notes})})


def read_checkpoint(folder: Path) -> Checkpoint:
    """The run's checkpoint, or that of a run which has not begun if there is none."""
    if not (path := folder / CHECKPOINT_FILE).exists():
        return Checkpoint()
    arrays, notes = read_tensors(path)
    state: Groups = {}
    for key, array in arrays.items():
        group, _, name = key.partition("/")
        state.setdefault(group, {})[name] = array
    try:
        header = json.loads(notes["ludi"])
        if check_format(path, header["format"], CHECKPOINT_FORMAT) == 1:
            state["epochs"] = {"": header["epochs"]}
            return Checkpoint(header["updates"], state, **header["notes"], first_format=1)
        log = state.pop("log")
        rows = [
            {header["columns"][index]: values[index] for index in np.flatnonzero(filled)}
            for values, filled in zip(log["values"].tolist(), log["filled"], strict=True)
        ]
        return Checkpoint(header["updates"], state, rows=rows, **header["notes"])
    except LudiError:
        raise
    except (KeyError, ValueError, TypeError):
        raise LudiError(f"cannot read {path}: it is damaged, or is no checkpoint") from None


def write_settings(folder: Path, config: RunConfig) -> None:
    write_config(folder, config)
    if not (folder / VERSIONS_FILE).exists():
        versions = {name: version(name) for name in _PACKAGES}
        described = {"format": 1, "python": platform.python_version(), **versions}
        write_text(folder / VERSIONS_FILE, json.dumps(described, indent=1) + "\n")


def write_config(folder: Path, config: RunConfig) -> None:
    data = {"format": CONFIG_FORMAT, **seen_from(folder, config)}
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
    write_text(folder / CONFIG_FILE, text)


def seen_from(folder: Path, config: RunConfig) -> dict[str, Any]:
    """The config as a file in `folder` holds it: its paths still lead on after a project's move."""
    start = folder.resolve()
    return config.with_specs(lambda spec, _: str(parse_spec(spec).seen_from(start))).model_dump()


def stored_config(folder: Path) -> RunConfig:
    """A run's config, whether or not the files that it names are still there."""
    return check_config(read_config(folder / CONFIG_FILE, "train"), find_files=False)


def agent_spec(folder: Path, config: RunConfig) -> str:
    """The spec of a run that the user has just trained, and whose code is therefore their own."""
    has_code = any(keys[0] in ("policy", "policy_kwargs") for keys in config.spec_keys())
    return f"{folder}(trust_code=true)" if has_code else str(folder)


def keep_models(folder: Path) -> Path:
    """Copy the run's model, its `best/` and its snapshots to a new folder inside it."""
    choices = (folder / f"kept-{number}" for number in itertools.count(1))
    kept = next(choice for choice in choices if not choice.exists())
    kept.mkdir()
    for path in folder.glob("model.*"):
        shutil.copy(path, kept)
    for name in ("code", BEST_FOLDER, SNAPSHOTS_FOLDER):
        if (folder / name).is_dir():
            shutil.copytree(folder / name, kept / name)
    return kept


def read_log(folder: Path) -> list[Row]:
    """A run's log up to its checkpoint, if that holds it, or else as `progress.csv` has it."""
    return read_checkpoint(folder).rows or read_progress(folder)


def read_progress(folder: Path) -> list[Row]:
    """The whole rows of a run's `progress.csv`, even as a spreadsheet saved it."""
    path = folder / LOG_FILE
    lines = decode(path.read_bytes()).splitlines() if path.exists() else []
    lines = [line for line in lines if line.strip() and not line.lower().startswith("sep=")]
    if not lines:
        return []
    try:
        header, *table = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count))
    except csv.Error as error:
        raise LudiError(f"cannot read {path}: {error}") from None
    if STEPS not in header:
        raise LudiError(f"cannot read {path}: it has no column {STEPS}")
    if table and len(table[-1]) < len(header):  # torn by a kill
        table.pop()
    rows = [_numbers(dict(zip(header, cells, strict=False))) for cells in table]
    return sorted((row for row in rows if STEPS in row), key=lambda row: row[STEPS])


def _numbers(cells: dict[str, str]) -> Row:
    row: Row = {}
    for name, cell in cells.items():
        if name == STEPS and _GROUPED_DIGITS.fullmatch(cell):
            cell = re.sub(r"\D", "", cell)
        with contextlib.suppress(ValueError, OverflowError):  # an empty cell, or a reader's note
            number = float(cell.replace(",", "."))
            row[name] = round(number) if name == STEPS else number
    return row


class _Dumper(yaml.SafeDumper):
    """Quotes any text that Ludi's reader would take for something else."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        words = ("null", "true", "false", "yes", "no", "on", "off")
        is_word = data[:1].isalpha() and data.lower() not in words and "," not in data
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if is_word else "'")


_Dumper.add_representer(str, _Dumper.represent_str)
