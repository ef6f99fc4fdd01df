"""A MaskablePPO with its games and opponents, advanced one update at a time."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper, VecMonitor

from ludi_agents.factory import game_of
from ludi_agents.networks.agent import torch_threads
from ludi_agents.networks.architectures import policy_arguments
from ludi_agents.networks.model import Model, copy_weights, read_model
from ludi_arena.players import global_generators_kept, seed_global_generators
from ludi_envs.game import Game
from ludi_envs.io.documents import user_path
from ludi_train.config import DivergedError, TrainConfig, load_config, scheduled
from ludi_train.league import League
from ludi_train.run_folder import CONFIG_FILE
from ludi_train.vec_env import LudiVecEnv, make_vec_env

_PPO_KEYS = {
    *("n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "vf_coef", "max_grad_norm"),
    *("normalize_advantage", "target_kl"),
}
_SCHEDULED_KEYS = ("learning_rate", "clip_range", "ent_coef")


class Learner:
    def __init__(self, config: TrainConfig) -> None:
        self.config = config
        self.game = config.make_game()
        self.updates = 0
        self.games, self.league = _seat_opponents(config, self.game)
        self._timer = _Timer(self.games)
        self.monitor = VecMonitor(self._timer)
        with self._seeded():
            self.ppo = _make_ppo(
                config, self.game, self.monitor, stats_window_size=config.rollout_size
            )
        self.ppo.set_logger(Logger(None, []))
        self._freeze_if_due()

    @property
    def steps(self) -> int:
        return self.updates * self.config.rollout_size

    @property
    def finished(self) -> bool:
        return self.updates >= self.config.updates

    def is_due(self, every: int) -> bool:
        """Whether the last update passed a multiple of `every` steps."""
        return self.steps % every < self.config.rollout_size

    def model(self) -> Model:
        config = self.config
        return Model(self.game, config.policy, config.policy_kwargs, copy_weights(self.ppo.policy))

    def update(self) -> dict[str, float]:
        """Collect one rollout and learn from it. Returns the figures to log."""
        config, ppo, started = self.config, self.ppo, time.perf_counter()
        rate, clip, ppo.ent_coef = (
            scheduled(getattr(config, key), self.updates / config.updates)
            for key in _SCHEDULED_KEYS
        )
        ppo.lr_schedule, ppo.clip_range = FloatSchedule(rate), FloatSchedule(clip)
        self._timer.seconds = 0.0
        self.updates += 1
        with self._seeded() as seed:
            if self.league:
                self.league.reseed(seed)
                self.league.seconds = 0.0
            elif self.updates > 1 and "opponent" in config.env_kwargs:
                self.games.reseed_opponents()
            try:
                ppo.learn(config.rollout_size, log_interval=2, reset_num_timesteps=False)
                diverged = not all(weights.isfinite().all() for weights in ppo.policy.parameters())
            except ValueError as error:  # torch's distributions refuse NaN in mid-update
                diverged = "Expected parameter logits" in str(error)
                if not diverged:
                    raise
        if diverged:
            raise DivergedError(f"training diverged by step {self.steps:,}: lower learning_rate")
        self._freeze_if_due()
        seconds = time.perf_counter() - started
        in_league = self.league.seconds if self.league else 0.0
        return {
            **self._episode_figures(),
            **{name: float(value) for name, value in ppo.logger.name_to_value.items()},
            "train/ent_coef": ppo.ent_coef,
            "time/fps": config.rollout_size / seconds,
            "time/env_share": (self._timer.seconds - in_league) / seconds,
            "time/opponents_share": in_league / seconds,
        }

    def _freeze_if_due(self) -> None:
        every = max(self.config.self_play.every, self.config.rollout_size)
        if self.league and self.config.self_play.weight and self.is_due(every):
            self.league.freeze(copy_weights(self.ppo.policy), self.steps // every)

    def _episode_figures(self) -> dict[str, float]:
        episodes = self.ppo.ep_info_buffer
        if not episodes:
            return {}
        returns, lengths = np.transpose([(episode["r"], episode["l"]) for episode in episodes])
        episodes.clear()
        figures = {"rollout/ep_rew_mean": returns.mean(), "rollout/ep_len_mean": lengths.mean()}
        if self.game.players > 1:
            figures["rollout/win_rate"] = np.mean(returns == 1)
        return {name: float(value) for name, value in figures.items()}

    @contextlib.contextmanager
    def _seeded(self) -> Iterator[int]:
        """Each update seeds the global generators anew, so a checkpoint need not hold them."""
        stream = np.random.SeedSequence(self.config.seed, spawn_key=(self.updates,))
        seed = int(stream.generate_state(1)[0])
        with global_generators_kept(), torch_threads(self.config.threads):
            seed_global_generators(seed)
            yield seed


def load_ppo(run: str | os.PathLike[str], env: Any = None, **settings: Any) -> MaskablePPO:
    """A live MaskablePPO with the weights and settings of a run folder, or of its `best/`.

    `env` defaults to the run's own games. `settings` go to MaskablePPO, over the config's, whose
    `lin_` schedules stay at their starting values. The optimiser starts afresh.
    """
    folder = user_path(run)
    model = read_model(folder)
    sources = [
        path / CONFIG_FILE for path in (folder, folder.parent)[: 1 + (folder.name == "best")]
    ]
    bare = {"env": model.game.id, "env_kwargs": model.game.options}
    described = {"policy": model.policy, "policy_kwargs": model.policy_kwargs}
    # The opponents' files are needed only when the run's own games are.
    unseated = {**bare, "opponents": [], "self_play": {}} if env is not None else {}
    source = next((path for path in sources if path.is_file()), bare)
    config = load_config(source, {**described, **unseated, "evaluation": {}})
    game = model.game if env is None else game_of(env)
    weights = model.build(game).state_dict()
    if env is None:
        games, league = _seat_opponents(config, game)
        games.seed(config.seed + 1)  # or it would replay the deals that the run began with
        if league and config.self_play.weight:
            league.freeze(model.weights, 0)
        env = VecMonitor(games)
    with torch.random.fork_rng(devices=[]):
        ppo = _make_ppo(config, game, env, **settings)
    ppo.policy.load_state_dict(weights)
    return ppo


def _seat_opponents(config: TrainConfig, game: Game) -> tuple[LudiVecEnv, League | None]:
    league = League(config, game) if config.draws_opponents else None
    options = config.env_kwargs | ({"opponent": league} if league else {})
    return make_vec_env(config.env, config.n_envs, config.seed, **options), league


def _make_ppo(config: TrainConfig, game: Game, env: Any, **settings: Any) -> MaskablePPO:
    policy, arguments = policy_arguments(config.policy, config.policy_kwargs, game)
    arguments["optimizer_kwargs"] = {"eps": 1e-5, "fused": True}
    starts = {key: scheduled(getattr(config, key), 0) for key in _SCHEDULED_KEYS}
    settings = {"device": "cpu", **config.model_dump(include=_PPO_KEYS), **starts, **settings}
    return MaskablePPO(policy, env, policy_kwargs=arguments, **settings)


class _Timer(VecEnvWrapper):
    """Counts the time spent in the games, opponents included."""

    seconds = 0.0

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        started = time.perf_counter()
        stepped = self.venv.step_wait()
        self.seconds += time.perf_counter() - started
        return stepped
