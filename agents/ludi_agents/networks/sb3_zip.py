"""Reading the `.zip` that sb3-contrib's `MaskablePPO.save` writes, without unpickling it.

Beside each pickled field, the archive holds a plain-text copy meant for people. The
architecture is taken from those, and the weights through torch's weights-only loader.
"""

import io
import json
import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch

from ludi_agents.networks.architectures import policy_name
from ludi_agents.networks.model import MAX_WEIGHT_BYTES, Model, Weights, checked_options
from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.io.documents import Document

MAX_DATA_BYTES = 2**28

# Settings that change how a policy learns, but not how it plays.
_IGNORED = (":type:", ":serialized:", "optimizer_class", "optimizer_kwargs", "rules")
_DEFAULTS: dict[str, Any] = {
    "normalize_images": (True, False),
    "share_features_extractor": (True, False),
    "features_extractor_class": (
        "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>",
    ),
    "features_extractor_kwargs": (None, {}),
}


def read_zip(path: Path, game: Game) -> Model:
    """The model in `path`. The archive names no rules, so it is taken to be for `game`."""
    try:
        with zipfile.ZipFile(path) as archive:
            data = json.loads(_member(archive, "data", MAX_DATA_BYTES))
            weights = _weights(_member(archive, "policy.pth", MAX_WEIGHT_BYTES))
        _check_spaces(data, game)
        policy = policy_name(_policy(data["policy_class"]), game)
        options = checked_options(
            Document({"policy_kwargs": _options(data["policy_kwargs"])}), policy
        )
    except LudiError as error:
        raise LudiError(f"cannot use {path}: {error}") from None
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise LudiError(f"cannot read {path} as a saved MaskablePPO: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError):
        raise LudiError(f"cannot use {path}: its plain fields describe no MaskablePPO") from None
    return Model(game, policy, options, weights)


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if archive.getinfo(name).file_size > limit:
        raise LudiError(f"its {name} is larger than the limit of {limit:,} bytes")
    return archive.read(name)


def _weights(content: bytes) -> Weights:
    with zipfile.ZipFile(io.BytesIO(content)) as inner:
        if sum(member.file_size for member in inner.infolist()) > MAX_WEIGHT_BYTES:
            raise LudiError(f"its weights are larger than the limit of {MAX_WEIGHT_BYTES:,} bytes")
    try:
        weights = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, EOFError):
        weights = None
    if not isinstance(weights, dict) or not all(map(torch.is_tensor, weights.values())):
        raise LudiError("its policy.pth holds more than weights, and loading that could run code")
    return dict(weights)


def _check_spaces(data: dict[str, Any], game: Game) -> None:
    shape, actions = data["observation_space"]["_shape"], int(data["action_space"]["n"])
    if (shape, actions) != ([game.layout.size], game.n_actions):
        raise LudiError(
            f"it was trained on observations of shape {shown(shape)} and {actions} actions, "
            f"but {game!r} has [{game.layout.size}] and {game.n_actions}"
        )


def _policy(written: dict[str, Any]) -> str:
    module = written["__module__"]
    if module == "sb3_contrib.common.maskable.policies":
        return "MlpPolicy"
    if not module.startswith("ludi_agents."):
        raise LudiError(
            f"its policy comes from {shown(module)}; only MaskablePPO's MlpPolicy and Ludi's "
            "policies can be read without running code, so wrap it in a class of your own"
        )
    return written["assess"].removeprefix("<function ").partition(".")[0]


def _options(written: dict[str, Any]) -> dict[str, Any]:
    options = {}
    for name, value in written.items():
        if name == "activation_fn":
            match = re.fullmatch(r"<class 'torch\.nn\.modules\.activation\.(\w+)'>", str(value))
            if not match:
                raise LudiError(f"its activation {shown(value)} is not one of torch's own")
            options[name] = match[1]
        elif (
            name == "net_arch" and value and isinstance(value, list) and isinstance(value[0], dict)
        ):
            options[name] = value[0]
        elif name in _DEFAULTS:
            if value not in _DEFAULTS[name]:
                raise LudiError(f"its {name} {shown(value)} cannot be rebuilt without running code")
        elif name not in _IGNORED and value is not None:
            options[name] = value
    return options
