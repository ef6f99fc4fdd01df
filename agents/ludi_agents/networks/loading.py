"""Making an agent of a trained model: a folder, a zip, or a live Stable-Baselines3 model."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

from gymnasium.spaces import Discrete
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy

from ludi_agents.model_files import DESCRIPTION_FILE, WEIGHTS_FILE, has_description
from ludi_agents.networks.agent import NO_CRITIC, NetworkAgent
from ludi_agents.networks.architectures import policies_of
from ludi_agents.networks.model import (
    Model,
    cannot_play,
    check_rules,
    read_model,
    warn_of_other_rules,
)
from ludi_agents.networks.policies import ScoringPolicy
from ludi_agents.networks.sb3_zip import read_zip
from ludi_agents.networks.spaces import OWN_CLASS, Setting, check_unchanged, find_setting, shapes_of
from ludi_agents.pretrained import shipped_model
from ludi_agents.specs import parse_spec
from ludi_agents.user_code.generators import global_generators_kept
from ludi_envs.errors import LudiError, LudiWarning, unknown_name
from ludi_envs.game import Game
from ludi_envs.options import true_or_false


def find_model(spec: str, game: Any) -> Model:
    """The model of a run folder, a zip or `pretrained`, to train on from.

    It need not be able to play `game`, which for a folder may be `None`.
    """
    parsed = parse_spec(spec)
    is_pretrained = parsed.is_built_in and parsed.source.lower() == "pretrained"
    allowed = "version" if is_pretrained else "trust_code"
    if others := parsed.options.keys() - {allowed}:
        raise LudiError(unknown_name("option", min(others), [allowed]))
    if is_pretrained:
        return read_model(shipped_model(game, **parsed.options).folder)
    if parsed.path is None or parsed.attribute:
        raise LudiError(f"{spec} has no weights: name a run folder, a saved .zip or pretrained")
    parsed.check_exists()
    model = _read(parsed.path, game, **parsed.options)
    if model.slots:
        raise LudiError(
            f"{spec} was trained on a shortlist, and Ludi trains on the game's own actions: "
            "to train it further, use its algorithm's own load, such as PPO.load"
        )
    return model


def load_agent(
    path: Path,
    game: Game,
    seed: int | None,
    deterministic: bool | None = None,
    trust_code: bool = False,
) -> NetworkAgent:
    """The agent of a run folder, a model's folder or a zip saved by Stable-Baselines3."""
    model = _read(path, game, trust_code)
    model.code.check_trusted()
    try:
        agent = model.agent(game, seed, deterministic)
    except LudiError as error:
        raise LudiError(f"{path}: {error}") from None
    warn_of_other_rules(path, model.game, game)
    return agent


def live_agent(model: Any, game: Game, seed: int | None = 0) -> NetworkAgent:
    """An agent that shares the model's weights and statistics, and so follows its learning."""
    name, policy, deterministic = f"this {type(model).__name__}", model.policy, True
    try:
        setting = _setting_of(model, game)
    except LudiError as error:
        raise LudiError(f"cannot use {name}: {error}") from None
    if isinstance(policy, ScoringPolicy):
        entries = policies_of(policy.game)  # a user's class counts as the one that it extends
        entry = next(entries[c.__name__] for c in type(policy).mro() if c.__name__ in entries)
        check_rules(policy.game, game, type(policy).__name__, entry)
        warn_of_other_rules(name, policy.game, game)
        setting, deterministic = Setting(game, policy.form), entry.deterministic
        if not policy.game.same_rules(game):
            policy = _twin(policy, setting)
    elif setting.game is not game:
        raise cannot_play(setting.game, game, "its observations or actions are of another size")
    elif model.observation_space != setting.space():
        message = f"{name} was trained on observations with other bounds, and may play badly"
        warnings.warn(message, LudiWarning, stacklevel=2)
    why_no_values = "" if hasattr(policy, "predict_values") else NO_CRITIC
    statistics = model.get_vec_normalize_env()
    return NetworkAgent(policy, setting, seed, deterministic, statistics, why_no_values)


def _read(path: Path, game: Game, trust_code: bool = False) -> Model:
    trusted = true_or_false("trust_code", trust_code)
    if path.is_dir():
        return read_model(path, trusted)
    if path.suffix.lower() != ".zip" and not zipfile.is_zipfile(path):
        if has_description(path.parent):
            raise LudiError(f"{path} is only one file of a model: name its folder, {path.parent}")
        if path.suffix.lower() == ".safetensors" or path.name == DESCRIPTION_FILE:
            raise LudiError(
                f"{path} is no model by itself: name a folder that holds both "
                f"{DESCRIPTION_FILE} and {WEIGHTS_FILE}"
            )
    return read_zip(path, game)


def _setting_of(model: Any, game: Game) -> Setting:
    if isinstance(model.policy, RecurrentActorCriticPolicy):
        raise LudiError(f"it needs a memory for each game, so {OWN_CLASS}")
    shapes = shapes_of(model.observation_space)
    n_actions = int(getattr(model.action_space, "n", 0))
    is_masked = isinstance(model.policy, MaskableActorCriticPolicy)
    setting = find_setting(shapes, n_actions, is_masked, game)
    last = model._last_original_obs if model.get_vec_normalize_env() else model._last_obs
    if last is not None:
        for values in last.values() if isinstance(last, dict) else [last]:
            check_unchanged(values, setting)
    return setting


def _twin(policy: ScoringPolicy, setting: Setting) -> ScoringPolicy:
    """The policy for other rules, on the very same weights."""
    arguments: dict[str, Any] = policy._get_constructor_parameters() | {
        "observation_space": setting.space(),
        "action_space": Discrete(setting.n_actions),
        "rules": setting.game.stored_options,
    }
    with global_generators_kept():
        twin = type(policy)(**arguments)
    twin.load_state_dict(policy.state_dict(keep_vars=True), assign=True)
    twin.values_solo_play = policy.values_solo_play
    return twin
