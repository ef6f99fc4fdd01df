"""The model format: `model.safetensors` beside its description, `model.json`.

The description names one of Ludi's own architectures, or a user's classes, which run only where
the user says that they are trusted.
"""

import hashlib
import itertools
import json
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from gymnasium.spaces import Discrete
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from ludi_agents import model_files
from ludi_agents.model_files import DESCRIPTION_FILE, MODEL_FORMAT, WEIGHTS_FILE
from ludi_agents.networks import architectures
from ludi_agents.networks.agent import NetworkAgent
from ludi_agents.networks.architectures import Architecture, architecture
from ludi_agents.networks.normalization import Normalization, NormalizeOptions
from ludi_agents.networks.policies import ScoringPolicy
from ludi_agents.networks.policy_options import checked_options
from ludi_agents.networks.spaces import Setting, Slots, shapes_of
from ludi_agents.networks.user_classes import UserCode, in_folder, warn_of_other_data
from ludi_agents.user_code.generators import global_generators_kept
from ludi_envs.configs import validate
from ludi_envs.errors import LudiError, LudiWarning, shown
from ludi_envs.game import Game
from ludi_envs.io.tensors import read_tensors, write_tensors
from ludi_envs.registry import game_class

_STATISTICS = "normalize/"

Weights = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Model:
    """A policy's architecture and weights, and the game and observation that it was trained on."""

    game: Game
    policy: str
    policy_kwargs: dict[str, Any]
    weights: Weights
    observation: str = "flat"
    normalization: Normalization | None = None
    code: UserCode = field(default=None)  # type: ignore[assignment]
    slots: Slots | None = None  # only a zip can have been trained on a shortlist
    why_no_values: str = ""

    def __post_init__(self) -> None:
        if self.code is None:
            object.__setattr__(self, "code", UserCode(self.policy, self.policy_kwargs))

    def agent(
        self, game: Game, seed: int | None = 0, deterministic: bool | None = None
    ) -> NetworkAgent:
        policy = self.build(game)
        if deterministic is None:
            deterministic = architecture(self.policy, game).deterministic
        setting, statistics = self.setting(game), self.normalization
        return NetworkAgent(policy, setting, seed, deterministic, statistics, self.why_no_values)

    def setting(self, game: Game) -> Setting:
        return Setting(game, self.observation, self.slots)

    def build(self, game: Game) -> MaskableActorCriticPolicy:
        """The policy, ready to play `game`. The global generators are left as they were."""
        check_rules(self.game, game, self.policy, architecture(self.policy, self.game))
        self._check_size()
        kind, arguments = self.code.policy_arguments(game, self.observation)
        if self.policy == "MlpPolicy":
            arguments["ortho_init"] = False  # slow, and the weights are about to be replaced
        setting = self.setting(game)
        space, actions = setting.space(), Discrete(setting.n_actions)
        with global_generators_kept(), self.code.blamed():
            policy = kind(space, actions, _no_rate, **arguments).float()
        misfits = self.load_into(policy) or sorted(self.weights.keys() - policy.state_dict().keys())
        if misfits and shapes_of(space) != shapes_of(self.setting(self.game).space()):
            cause = f"its {self.policy} fits only observations of one size"
            raise cannot_play(self.game, game, cause)
        if misfits:
            raise LudiError(
                f"the weights do not fit the {self.policy} described, at {shown(misfits[0])}"
            )
        if self.normalization and not self.normalization.fits(shapes_of(space)):
            raise cannot_play(self.game, game, "its statistics fit only observations of one size")
        if isinstance(policy, ScoringPolicy):
            policy.values_solo_play = self.game.players == 1
        policy.set_training_mode(False)
        return policy

    def load_into(self, policy: torch.nn.Module) -> list[str]:
        """Copy each weight whose shape fits, and return the names of the policy's others."""
        needed = policy.state_dict()
        fitting = {
            name: tensor
            for name, tensor in self.weights.items()
            if name in needed and needed[name].shape == tensor.shape
        }
        buffers = dict(policy.named_buffers(remove_duplicate=False))  # a mask may hold infinities
        for name, tensor in fitting.items():
            if name not in buffers and not tensor.isfinite().all():
                raise LudiError(f"the weights {shown(name)} are not all finite numbers")
        policy.load_state_dict(fitting, strict=False)
        return sorted(needed.keys() - fitting.keys())

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        policy, options = self.code.save(folder)
        is_plain = not (self.code or self.normalization) and self.observation == "flat"
        description = {
            "format": 1 if is_plain else MODEL_FORMAT,
            "game": self.game.id,
            "rules": self.game.stored_options,
            "policy": policy,
            "policy_kwargs": options,
            "form": self.observation,
            "observation": _fields(self.game, self.observation),
        }
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.weights.items()}
        if self.normalization:
            description["normalize"] = self.normalization.options.model_dump()
            arrays |= {_STATISTICS + name: part for name, part in self.normalization.arrays.items()}
        model_files.write_description(folder, description)
        write_tensors(folder / WEIGHTS_FILE, arrays, {"description": _digest(description)})

    def _check_size(self) -> None:
        """Refuse more layers than the weights could fill. Building the largest takes minutes."""
        widths = [] if self.code else self.policy_kwargs["net_arch"]
        towers = widths.values() if isinstance(widths, dict) else [widths]
        described = sum(a * b for tower in towers for a, b in itertools.pairwise(tower))
        if described > sum(tensor.numel() for tensor in self.weights.values()):
            raise LudiError(f"the weights do not fit the {self.policy} described: they are too few")


def copy_weights(policy: torch.nn.Module) -> Weights:
    return {name: tensor.cpu().clone().contiguous() for name, tensor in policy.state_dict().items()}


def check_rules(trained: Game, game: Game, policy: str, entry: Architecture) -> None:
    """Refuse another game, and other values of the options that the policy is tied to."""
    if game.id != trained.id:
        raise cannot_play(trained, game, "that is another game")
    if changes := _changes(trained, game, entry.tied_to):
        raise cannot_play(trained, game, f"a {policy} cannot follow {changes}")


def cannot_play(trained: Game, game: Game, cause: str) -> LudiError:
    return LudiError(f"this model was trained on {trained!r} and cannot play {game!r}: {cause}")


def warn_of_other_rules(name: object, known: Game, game: Game) -> None:
    """Warn if `game` has other scores or legal moves than the rules that a model knows."""
    if changes := _changes(known, game, architectures.rules_that_matter(game)):
        warnings.warn(
            f"{name} was trained on other rules, and may play these badly: {changes}",
            LudiWarning,
            stacklevel=2,
        )


def read_model(folder: Path, trust_code: bool = False) -> Model:
    document = model_files.read_description(folder)
    described = document.data
    if described.get("algo") == "search":
        raise LudiError(f"{folder} holds a value learned by algo: search, and no policy for PPO")
    with document.placing():
        game = game_class(described.get("game", "")).from_stored(described.get("rules"))
        policy = architectures.policy_name(described.get("policy"), game)
        form = architectures.observation_form(policy, described.get("form", "flat"), game)
        if described.get("observation") != _fields(game, form):
            raise LudiError(f"the observation described is not that of {game!r}")
    options = checked_options(document, policy, game)
    arrays, notes = read_tensors(folder / WEIGHTS_FILE)
    if "description" in notes and notes["description"] != _digest(described):
        raise LudiError(
            f"{folder / DESCRIPTION_FILE} is not the description that {WEIGHTS_FILE} was saved "
            "with: it is damaged, edited or from another run"
        )
    names = [name for name in arrays if name.startswith(_STATISTICS)]
    statistics = {name.removeprefix(_STATISTICS): arrays.pop(name) for name in names}
    normalization = None
    if "normalize" in described:
        normalization = Normalization(validate(document, NormalizeOptions, "normalize"), statistics)
    policy, options = in_folder(policy, options, folder)
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    code = UserCode(policy, options, untrusted=None if trust_code else folder)
    if code and trust_code:
        warn_of_other_data(folder)
    return Model(game, policy, options, weights, form, normalization, code)


def _changes(trained: Game, game: Game, names: Iterable[str]) -> str:
    return ", ".join(
        f"{name}={game.options[name]} in place of {trained.options[name]}"
        for name in names
        if game.options[name] != trained.options[name]
    )


def _digest(description: dict[str, Any]) -> str:
    as_read = json.loads(json.dumps(description))  # every key is now text, and sorts as text
    return hashlib.sha256(json.dumps(as_read, sort_keys=True).encode()).hexdigest()


def _fields(game: Game, form: str) -> list[dict[str, Any]]:
    if form == "flat":
        return [{"name": f.name, "shape": list(f.shape), "unit": f.unit} for f in game.layout]
    shapes = game.form(form).shapes
    return [{"name": key or form, "shape": list(shape)} for key, (shape, _) in shapes.items()]


def _no_rate(progress_remaining: float) -> float:
    return 0.0
