"""Reading the zip that a Stable-Baselines3 or sb3-contrib model saves, with no unpickling.

Beside each pickled field, the archive holds a plain-text copy meant for people. The
architecture is taken from those, and the weights through torch's weights-only loader.
"""

import ast
import base64
import io
import json
import pickle
import pickletools
import re
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ludi_agents.networks.agent import NO_CRITIC
from ludi_agents.networks.architectures import all_policies, observation_form, policy_name
from ludi_agents.networks.model import Model, Weights
from ludi_agents.networks.policy_options import checked_options
from ludi_agents.networks.spaces import (
    OWN_CLASS,
    Setting,
    Shapes,
    are_within,
    check_unchanged,
    find_setting,
)
from ludi_envs.errors import LudiError, LudiWarning, shown
from ludi_envs.game import Game
from ludi_envs.io.documents import Document
from ludi_envs.io.tensors import MAX_BYTES

MAX_DATA_BYTES = 2**28

_MASKABLE = "sb3_contrib.common.maskable.policies"
_ACTOR_CRITICS = (_MASKABLE, "stable_baselines3.common.policies")
# Policies that play by one MLP, and the name of its layers.
_SINGLE_NETWORKS = {
    "stable_baselines3.dqn.policies": "q_net.q_net.",
    "sb3_contrib.qrdqn.policies": "quantile_net.quantile_net.",
    "sb3_contrib.ars.policies": "action_net.",
}
_FLATTENERS = r"<class 'stable_baselines3\.common\.torch_layers\.(Flatten|Combined)Extractor'>"
# Settings that change how a policy learns, but not how it plays these games.
_IGNORED = (
    *(":type:", ":serialized:", "rules", "optimizer_class", "optimizer_kwargs", "ortho_init"),
    *("normalize_images", "share_features_extractor", "features_extractor_kwargs"),
    *("use_sde", "log_std_init", "full_std", "use_expln", "squash_output"),
    *("n_quantiles", "with_bias"),  # these show in the weights
)


def read_zip(path: Path, game: Game) -> Model:
    """The model in `path`. Unless its policy names rules, it is taken to be for `game`."""
    try:
        with zipfile.ZipFile(path) as archive:
            data = json.loads(_member(archive, "data", MAX_DATA_BYTES))
            weights = _weights(_member(archive, "policy.pth", MAX_BYTES))
        model = _model(data, weights, game)
        if doubt := _check_observations(data, model.setting(model.game)):
            message = f"{path} {doubt}, and may play badly on the plain ones that it gets here"
            warnings.warn(message, LudiWarning, stacklevel=2)
    except LudiError as error:
        raise LudiError(f"cannot use {path}: {error}") from None
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise LudiError(f"cannot read {path} as a saved Stable-Baselines3 model: {cause}") from None
    except KeyError as error:
        raise LudiError(f"cannot use {path}: its data lacks the field {error}") from None
    except (TypeError, ValueError, IndexError, AttributeError, SyntaxError) as error:
        raise LudiError(f"cannot use {path}: its data is damaged ({shown(error)})") from None
    return model


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if name not in archive.namelist():
        raise LudiError(f"it has no {name} at its top, so no Stable-Baselines3 model saved it")
    if archive.getinfo(name).file_size > limit:
        raise LudiError(f"its {name} is larger than the limit of {limit:,} bytes")
    return archive.read(name)


def _weights(content: bytes) -> Weights:
    with zipfile.ZipFile(io.BytesIO(content)) as inner:
        if sum(member.file_size for member in inner.infolist()) > MAX_BYTES:
            raise LudiError(f"its weights are larger than the limit of {MAX_BYTES:,} bytes")
    try:
        weights = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, EOFError):
        weights = None
    if not isinstance(weights, dict) or not all(map(torch.is_tensor, weights.values())):
        raise LudiError("its policy.pth holds more than weights, and loading that could run code")
    return dict(weights)


def _model(data: dict[str, Any], weights: Weights, game: Game) -> Model:
    written = data.get("policy_kwargs") or {}
    module = data["policy_class"]["__module__"]
    policy = policy_name(_policy(data["policy_class"]), game)
    options = _options(written)
    if isinstance(written.get("rules"), dict):
        game = type(game).from_stored(written["rules"])
    elif policy != "MlpPolicy":  # its critic was built for the default table
        game = game.with_options(players=game.option("players").default)
    shapes = _shapes(data["observation_space"])
    n_actions = int(data["action_space"].get("n", 0))
    game, form, slots = find_setting(shapes, n_actions, module == _MASKABLE, game)
    if slots and policy != "MlpPolicy":
        raise LudiError(f"its {policy} cannot read a shortlist")
    why_no_values = ""
    if module in _SINGLE_NETWORKS:
        widths, weights = _as_actor(weights, _SINGLE_NETWORKS[module], n_actions)
        options = {"activation_fn": "ReLU", **options, "net_arch": {"pi": widths, "vf": []}}
        why_no_values = NO_CRITIC
    elif _had_vec_normalize(data):
        why_no_values = "it was trained under VecNormalize, and a zip lacks the rewards' scale"
    options = checked_options(Document({"policy_kwargs": options}), policy, game)
    form = observation_form(policy, form, game)
    return Model(game, policy, options, weights, form, slots=slots, why_no_values=why_no_values)


def _policy(written: dict[str, Any]) -> str:
    module = written["__module__"]
    is_stock = module in (*_ACTOR_CRITICS, *_SINGLE_NETWORKS)
    if is_stock and "CnnPolicy" not in written.get("__init__", ""):
        return "MlpPolicy"
    name = written.get("assess", "").removeprefix("<function ").partition(".")[0]
    if not module.startswith("ludi_agents.") or name not in all_policies():
        raise LudiError(
            f"its policy, from {shown(module)}, cannot be rebuilt without running code: only "
            f"Ludi's policies and the stock MLPs can, so {OWN_CLASS}"
        )
    return name


def _options(written: dict[str, Any]) -> dict[str, Any]:
    options = {k: v for k, v in written.items() if k not in _IGNORED and v is not None}
    extractor = options.pop("features_extractor_class", None)
    if extractor and not re.fullmatch(_FLATTENERS, extractor):
        raise LudiError(
            f"its features_extractor_class {shown(extractor)} cannot be rebuilt without running "
            f"code, so {OWN_CLASS}"
        )
    if activation := options.get("activation_fn"):
        match = re.fullmatch(r"<class 'torch\.nn\.modules\.\w+\.(\w+)'>", str(activation))
        if not match:
            raise LudiError(f"its activation {shown(activation)} is not a class of torch's own")
        options["activation_fn"] = match[1]
    for name in options.keys() - {"activation_fn"}:
        if isinstance(text := options[name], str):  # NumPy's numbers are written as their repr
            plain = re.sub(r"(?:np\.u?int\d+|array)\((.*?)\)", r"\1", text[:10_000])
            options[name] = json.loads(json.dumps(ast.literal_eval(plain)))
    layers = options.get("net_arch")
    if isinstance(layers, list) and layers and isinstance(layers[0], dict):  # an old spelling
        options["net_arch"] = layers[0]
    return options


def _as_actor(weights: Weights, prefix: str, n_actions: int) -> tuple[list[int], Weights]:
    """One MLP's hidden widths, and its weights as an actor's whose logits are its outputs."""
    own = {name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)}
    layers = [name.removesuffix("weight") for name, tensor in own.items() if tensor.ndim == 2]
    shapes = [own[f"{layer}weight"].shape for layer in layers]
    for layer, (width, _) in zip(layers, shapes, strict=True):
        own.setdefault(f"{layer}bias", torch.zeros(width))
    actor = {"value_net.weight": torch.zeros(1, shapes[0][1]), "value_net.bias": torch.zeros(1)}
    for part in ("weight", "bias"):  # QR-DQN gives each action several quantiles, to be averaged
        by_quantile = own.pop(layers[-1] + part).unflatten(0, (-1, n_actions))
        actor[f"action_net.{part}"] = by_quantile.mean(0)
    actor |= {f"mlp_extractor.policy_net.{name}": tensor for name, tensor in own.items()}
    return [width for width, _ in shapes[:-1]], actor


def _shapes(space: dict[str, Any]) -> Shapes:
    if "spaces" not in space:
        return {"": tuple(space["_shape"] or ())}
    parts = re.findall(r"'(\w+)'[:,] Box\(.*?, (\([\d, ]+\)), \w+\)", space["spaces"], re.DOTALL)
    return {key: ast.literal_eval(shape) for key, shape in parts}


def _had_vec_normalize(data: dict[str, Any]) -> bool:
    is_off_policy = "replay_buffer_class" in data  # these always keep the original observations
    return bool(data.get("_last_original_obs")) and not is_off_policy


def _check_observations(data: dict[str, Any], setting: Setting) -> str:
    """Refuse a model whose observations a wrapper changed, and say if one may have."""
    written = data["observation_space"]
    plain = setting.space()
    values = _last_observations(data)
    if values is None:
        if _had_vec_normalize(data):
            return "was trained under VecNormalize, perhaps on normalised observations"
        ends = [end for end in ("low", "high") if end in written]
        fits = all(written[end].split() == str(getattr(plain, end)).split() for end in ends)
    else:
        check_unchanged(values, setting)
        fits = setting.form != "flat" or _fit_flat_bounds(values, written, plain)
    if not fits:
        return "was trained on observations with other bounds, such as normalised or clipped ones"
    return ""


def _fit_flat_bounds(values: np.ndarray, written: dict[str, Any], plain: Any) -> bool:
    """Whether the values lie in the plain space, and were not clipped to one lower limit."""
    highs = set(written.get("high", "").strip("[]").split()) - {"..."}
    was_clipped = len(highs) == 1 and float(highs.pop()) < plain.high.max()
    return are_within(values, plain) and not was_clipped


def _last_observations(data: dict[str, Any]) -> np.ndarray | None:
    """The largest array in the pickle of the last observations, which is parsed and never run."""
    pickled = base64.b64decode((data.get("_last_obs") or {}).get(":serialized:", ""))
    found = [value for _, value, _ in pickletools.genops(pickled)] if pickled else []
    arrays = [value for value in found if isinstance(value, bytes | bytearray) and len(value) > 1]
    dtype = data["observation_space"].get("dtype") or np.float32
    return np.frombuffer(max(arrays, key=len), dtype) if arrays else None
