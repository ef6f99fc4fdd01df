"""The model format: `model.safetensors` beside its description, `model.json`.

Nothing in either can run code: the description only names one of Ludi's own architectures.
"""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from gymnasium.spaces import Discrete
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from ludi_agents.networks.architectures import all_policies, policy_arguments, policy_name
from ludi_envs.configs import validate
from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.io.documents import Document, read_file
from ludi_envs.io.formats import check_format
from ludi_envs.io.storage import atomic_write, write_text
from ludi_envs.registry import game_class

MODEL_FORMAT = 1
MAX_WEIGHT_BYTES = 2**31
DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "model.safetensors"

Weights = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Model:
    """A policy's architecture and weights, and the game that it was trained on."""

    game: Game
    policy: str
    policy_kwargs: dict[str, Any]
    weights: Weights

    def build(self, game: Game) -> MaskableActorCriticPolicy:
        """The policy, ready to play `game`. The global generators are left as they were."""
        if (game.id, _fields(game)) != (self.game.id, _fields(self.game)):
            raise LudiError(
                f"this model was trained on {self.game!r} and cannot play {game!r}: "
                "the game and the grid's size must be the same"
            )
        widths = self.policy_kwargs["net_arch"]
        towers = widths.values() if isinstance(widths, dict) else [widths]
        described = sum(a * b for tower in towers for a, b in itertools.pairwise(tower))
        # Checked before building, which would take minutes for the largest description.
        if described > sum(tensor.numel() for tensor in self.weights.values()):
            raise LudiError(f"the weights do not fit the {self.policy} described: they are too few")
        policy_class, arguments = policy_arguments(self.policy, self.policy_kwargs, game)
        if self.policy == "MlpPolicy":
            arguments["ortho_init"] = False  # slow, and the weights are about to be replaced
        with torch.random.fork_rng(devices=[]):
            policy = policy_class(
                game.layout.space(), Discrete(game.n_actions), _no_rate, **arguments
            )
        needed = policy.state_dict()
        for name in sorted(needed.keys() | self.weights.keys()):
            if (
                name not in needed
                or name not in self.weights
                or needed[name].shape != self.weights[name].shape
            ):
                raise LudiError(
                    f"the weights do not fit the {self.policy} described, at {shown(name)}"
                )
            if not self.weights[name].isfinite().all():
                raise LudiError(f"the weights {shown(name)} are not all finite numbers")
        policy.load_state_dict(self.weights)
        policy.set_training_mode(False)
        return policy

    def save(self, folder: Path) -> None:
        description = {
            "format": MODEL_FORMAT,
            "game": self.game.id,
            "rules": self.game.options,
            "policy": self.policy,
            "policy_kwargs": self.policy_kwargs,
            "observation": _fields(self.game),
        }
        folder.mkdir(exist_ok=True)
        with atomic_write(folder / WEIGHTS_FILE) as file:
            file.write(safetensors.torch.save(self.weights))
        write_text(folder / DESCRIPTION_FILE, json.dumps(description, indent=1) + "\n")


def copy_weights(policy: torch.nn.Module) -> Weights:
    return {name: tensor.clone().contiguous() for name, tensor in policy.state_dict().items()}


def read_model(folder: Path) -> Model:
    if not (folder / DESCRIPTION_FILE).is_file():
        raise LudiError(
            f"{folder} is neither a run folder nor a model: it has no {DESCRIPTION_FILE}"
        )
    document = read_file(folder / DESCRIPTION_FILE)
    described = document.data
    if not isinstance(described, dict) or "format" not in described:
        raise document.error([], "this is not the description of a model")
    check_format(folder / DESCRIPTION_FILE, described["format"], MODEL_FORMAT)
    try:
        game = game_class(described.get("game")).from_stored(described.get("rules"))
        policy = policy_name(described.get("policy"), game)
        if described.get("observation") != _fields(game):
            raise LudiError(f"the observation described is not that of {game!r}")
    except LudiError as error:
        raise document.locate(error) from None
    return Model(
        game, policy, checked_options(document, policy), read_tensors(folder / WEIGHTS_FILE)[0]
    )


def checked_options(document: Document, policy: str) -> dict[str, Any]:
    return validate(document, all_policies()[policy].options, "policy_kwargs").model_dump()


def read_tensors(path: Path) -> tuple[Weights, dict[str, str]]:
    """The tensors and the notes of a safetensors file, copied out so that it can be replaced."""
    try:
        if path.stat().st_size > MAX_WEIGHT_BYTES:
            raise LudiError(f"{path} is larger than the limit of {MAX_WEIGHT_BYTES:,} bytes")
        with safetensors.safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name).clone() for name in names}, file.metadata() or {}
    except (OSError, safetensors.SafetensorError) as error:
        raise LudiError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None


def _fields(game: Game) -> list[dict[str, Any]]:
    return [{"name": f.name, "shape": list(f.shape), "unit": f.unit} for f in game.layout]


def _no_rate(progress_remaining: float) -> float:
    return 0.0
