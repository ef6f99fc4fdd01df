"""From a config to Stable-Baselines3's objects, for a run and for `load_ppo`."""

import os
from pathlib import Path
from typing import Any

import gymnasium
import torch
from gymnasium.spaces import Dict
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecEnv,
    VecMonitor,
    VecNormalize,
    unwrap_vec_normalize,
)

from ludi_agents.factory import game_of
from ludi_agents.generators import global_generators_kept
from ludi_agents.networks.architectures import is_class_spec
from ludi_agents.networks.loading import find_model
from ludi_agents.networks.model import Model, warn_of_other_rules
from ludi_agents.networks.policies import ScoringPolicy
from ludi_agents.networks.user_classes import UserCode
from ludi_agents.specs import parse_spec
from ludi_envs.configs import override, read_config
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.io.documents import Document
from ludi_envs.io.memory import require_memory
from ludi_train.config import check_config, scheduled
from ludi_train.ppo.config import PpoConfig
from ludi_train.ppo.league import League
from ludi_train.run_folder import BEST_FOLDER, CONFIG_FILE
from ludi_train.vec_env import LudiVecEnv, make_vec_env

SCHEDULED_KEYS = ("learning_rate", "clip_range", "clip_range_vf", "ent_coef")

_PLAIN_KEYS = {
    *("n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "vf_coef", "max_grad_norm"),
    *("normalize_advantage", "target_kl", "device"),
}


class UnmaskedPPO(MaskablePPO):
    """`algo: ppo` for a policy that could take masks: the same code, but never given one."""

    def collect_rollouts(self, *arguments: Any, **options: Any) -> bool:
        return super().collect_rollouts(*arguments[:4], **options | {"use_masking": False})


def seat_opponents(config: PpoConfig, game: Game) -> tuple[LudiVecEnv, League | None]:
    league = League(config, game) if config.draws_opponents else None
    options = config.env_kwargs | ({"opponent": league} if league else {})
    return make_vec_env(config.env, config.n_envs, config.seed, **options), league


def normalized(env: VecEnv, config: PpoConfig) -> VecEnv:
    if config.normalize is None:
        return env
    options, space = config.normalize.model_dump(), env.observation_space
    # The rollout keeps each part's type, and so would cut a standardised integer short.
    parts = space.items() if isinstance(space, Dict) else ()
    keys = [key for key, part in parts if part.dtype == "float32"]
    if (chosen := options.pop("norm_obs_keys")) and not set(chosen) <= set(keys):
        raise LudiError(
            f"normalize.norm_obs_keys may name only: {', '.join(keys) or 'nothing here'}"
        )
    if options["gamma"] is None:
        options["gamma"] = config.gamma
    return VecNormalize(env, norm_obs_keys=chosen or keys or None, **options)


def make_ppo(config: PpoConfig, game: Game, code: UserCode, env: Any, **settings: Any) -> Any:
    policy, arguments = code.policy_arguments(game, config.observation)
    if not is_class_spec(config.policy) and "optimizer_class" not in arguments:
        arguments.setdefault("optimizer_kwargs", {"eps": 1e-5, "fused": True})
    if issubclass(policy, ScoringPolicy) and config.normalize and config.normalize.norm_obs:
        raise LudiError(
            f"{config.policy} needs the observation as it is: set normalize.norm_obs to false"
        )
    kind: Any = UnmaskedPPO if config.algo == "ppo" else MaskablePPO
    if not issubclass(policy, MaskableActorCriticPolicy):
        if config.algo != "ppo":
            raise LudiError(
                f"{config.policy} cannot take masks: extend sb3-contrib's "
                "MaskableActorCriticPolicy, or set algo to ppo"
            )
        kind = PPO
    starts = {k: scheduled(v, 0) for k in SCHEDULED_KEYS if (v := getattr(config, k)) is not None}
    settings = config.model_dump(include=_PLAIN_KEYS) | starts | settings
    if str(settings["device"]).startswith("cuda") and not torch.cuda.is_available():
        raise LudiError(
            f"device is cuda, but torch {torch.__version__} finds no GPU here: "
            "set device to cpu, or to auto"
        )
    return kind(policy, env, policy_kwargs=arguments, **settings)


def try_policy(model: Model) -> None:
    """Ask a user's policy for one move, both in the way that it learns and in the way it plays."""
    game, policy = model.game, model.build(model.game)
    start = game.start_deal(0)
    seen = policy.obs_to_tensor(game.observe(start, form=model.observation))[0]
    takes_masks = isinstance(policy, MaskableActorCriticPolicy)
    masking = {"action_masks": game.mask(start)[None]} if takes_masks else {}
    with torch.no_grad(), global_generators_kept():
        actions, _, learned = policy(seen, deterministic=True, **masking)
        played = policy.get_distribution(seen, **masking).log_prob(actions)
    own = vars(type(policy))
    if "forward" in own and "get_distribution" not in own and not torch.allclose(learned, played):
        raise LudiError(
            f"{model.policy} would not play as it learns: it has a forward of its own, "
            "and needs a get_distribution that agrees with that"
        )


def check_memory(config: PpoConfig, game: Game) -> None:
    space = game.form(config.observation).space()
    parts: Any = space.values() if isinstance(space, Dict) else [space]
    row = sum(part.low.nbytes for part in parts) + 4 * game.n_actions
    needed = 2 * row * config.rollout_size  # an update reorders the rollout into a copy
    require_memory(needed, f"a rollout of {config.rollout_size:,} steps", "n_envs or n_steps")


def load_ppo(run: str | os.PathLike[str], env: Any = None, **settings: Any) -> MaskablePPO:
    """A live model with a trained agent's weights, to go on with in your own code.

    A run folder brings its config's settings, whose `lin_` schedules stay at their starting
    values, and its statistics if it has `normalize`. The optimiser starts afresh.

    Args:
        run: A run folder, its `best/`, a saved `.zip` or `"pretrained"`.
        env: A Ludi environment to learn in. By default, a run folder's own games and opponents.
        settings: Arguments of `MaskablePPO`, such as `learning_rate` or `seed`, which replace
            the config's. `trust_code=True` allows a run that needs a user's class.

    Returns:
        A `MaskablePPO`. After `algo: ppo` it learns without masks, and is a `PPO` if its policy
        takes none.

    Raises:
        LudiError: There is no such model, it cannot play in `env`, or its code is not trusted.
    """
    spec = parse_spec(run)
    if "trust_code" in settings:
        spec.options["trust_code"] = settings.pop("trust_code")
    if env is None and not (spec.path and spec.path.is_dir()):
        spec.check_exists()
        raise LudiError(f"{spec.source} is not a run folder, so load_ppo needs env as well")
    model = find_model(str(spec), None if env is None else game_of(env))
    game = model.game if env is None else game_of(env)
    weights = model.build(game).state_dict()
    if not spec.is_built_in:
        warn_of_other_rules(spec.source, model.game, game)
    config, league = _config_of(model, spec.path, game, own_games=env is None), None
    if env is None:
        games, league = seat_opponents(config, game)
        games.seed(config.seed + 1)  # or it would replay the deals that the run began with
        if league and config.self_play.weight:
            league.freeze(model, 0)
        env = VecMonitor(games)
    _check_observation(model, env, game)
    if model.normalization:
        env = DummyVecEnv([lambda: Monitor(env)]) if isinstance(env, gymnasium.Env) else env
        env = env if unwrap_vec_normalize(env) else normalized(env, config)
        model.normalization.load_into(unwrap_vec_normalize(env))
    with torch.random.fork_rng(devices=[]):
        ppo = make_ppo(config, game, model.code, env, **settings)
    ppo.policy.load_state_dict(weights)
    ppo.policy.set_training_mode(False)
    ppo.set_random_seed(ppo.seed)  # again, as torch's generator has just been put back
    if league and ppo.seed is not None:
        league.reseed(ppo.seed)
    return ppo


def _config_of(model: Model, path: Path | None, game: Game, own_games: bool) -> Any:
    folders = [path, path.parent][: 1 + (path.name == BEST_FOLDER)] if path else []
    files = [folder / CONFIG_FILE for folder in folders if (folder / CONFIG_FILE).is_file()]
    document = read_config(files[0], "train") if files else Document({})
    if not (files and own_games):  # the opponents' files are needed only for the run's own games
        document.data |= {"env": game.id, "env_kwargs": {**game.options}}
        document.data |= {"opponents": [], "self_play": {}}
    described = {
        "policy": model.policy,
        "policy_kwargs": model.policy_kwargs,
        "env_kwargs.observation": model.observation,
        "normalize": model.normalization and model.normalization.options.model_dump(),
    }
    unused = {"evaluation": {}, "callback": [], "init_from": None}
    for key, value in (described | unused).items():
        override(document, key, value)
    config = check_config(document)
    if config.device == "cuda":  # a model that was trained on a GPU must load without one
        config.device = "auto"
    return config


def _check_observation(model: Model, env: Any, game: Game) -> None:
    def shapes(space: Any) -> Any:
        return (
            {k: part.shape for k, part in space.items()} if isinstance(space, Dict) else space.shape
        )

    if not isinstance(env, gymnasium.Env | VecEnv):
        raise LudiError("env must come from gym.make or from ludi_train.make_vec_env")
    if shapes(env.observation_space) != shapes(game.form(model.observation).space()):
        raise LudiError(
            f'this model reads other observations: make env with observation="{model.observation}"'
        )
