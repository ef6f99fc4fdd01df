"""A learner between two updates, as one safetensors file."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from ludi_agents.networks.model import Weights, copy_weights, read_tensors
from ludi_envs.errors import LudiError
from ludi_envs.io.formats import check_format
from ludi_envs.io.storage import atomic_write
from ludi_train import sb3_adapter
from ludi_train.learner import Learner

CHECKPOINT_FORMAT = 1


def save_checkpoint(path: Path, learner: Learner, notes: dict[str, Any]) -> None:
    """`notes` is plain data, which `load_checkpoint` gives back."""
    ppo, monitor = learner.ppo, learner.monitor
    episodes = {"returns": monitor.episode_returns, "lengths": monitor.episode_lengths}
    groups: dict[str, Any] = {
        "policy": copy_weights(ppo.policy),
        "games": learner.games.save(),
        "episodes": episodes,
        **{
            f"optimiser{n}": state
            for n, state in ppo.policy.optimizer.state_dict()["state"].items()
        },
        **{
            f"pool{n}": weights
            for n, weights in enumerate(learner.league.frozen if learner.league else [])
        },
    }
    tensors = {
        f"{group}/{name}": torch.as_tensor(value).clone()
        for group, values in groups.items()
        for name, value in values.items()
    }
    header = {
        "format": CHECKPOINT_FORMAT,
        "updates": learner.updates,
        "epochs": sb3_adapter.epochs_done(ppo),
        "notes": notes,
    }
    with atomic_write(path) as file:
        file.write(safetensors.torch.save(tensors, {"ludi": json.dumps(header)}))


def load_checkpoint(path: Path, learner: Learner) -> dict[str, Any]:
    tensors, metadata = read_tensors(path)
    groups: dict[str, Weights] = {}
    for key, tensor in tensors.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = tensor
    try:
        header = json.loads(metadata["ludi"])
        check_format("it", header["format"], CHECKPOINT_FORMAT)
        _restore(learner, groups, header)
        return header["notes"]
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        cause = error if isinstance(error, LudiError) else "it is damaged, or not of this run"
        raise LudiError(f"cannot resume from {path}: {cause}") from None


def _restore(learner: Learner, groups: dict[str, Weights], header: dict[str, Any]) -> None:
    def numbered(prefix: str) -> dict[int, Weights]:
        named = (name for name in groups if name.startswith(prefix))
        return dict(sorted((int(name.removeprefix(prefix)), groups[name]) for name in named))

    ppo, optimiser = learner.ppo, learner.ppo.policy.optimizer
    learner.updates = header["updates"]
    ppo.policy.load_state_dict(groups["policy"])
    optimiser.load_state_dict({**optimiser.state_dict(), "state": numbered("optimiser")})
    if learner.league:
        for place, weights in numbered("pool").items():
            learner.league.freeze(weights, place)
    observations = learner.games.restore({k: v.numpy() for k, v in groups["games"].items()})
    sb3_adapter.go_on_from(ppo, observations, learner.steps, header["epochs"])
    learner.monitor.episode_returns = groups["episodes"]["returns"].numpy()
    learner.monitor.episode_lengths = groups["episodes"]["lengths"].numpy()
