"""The games that a run trains in: their opponents, their figures, and the wrappers around them."""

import time
from collections import defaultdict
from typing import Any

import numpy as np
from gymnasium.spaces import Dict
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecNormalize

from ludi_envs.envs.vector import LudiVectorEnv
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.io.tensors import Arrays
from ludi_train.ppo.callbacks import build_object
from ludi_train.ppo.config import PpoConfig
from ludi_train.ppo.league import League
from ludi_train.run_folder import Row
from ludi_train.vec_env import LudiVecEnv


class TrainingGames(LudiVecEnv):
    """A config's games, which do the work of a `VecMonitor` themselves.

    That is no wrapper here, because an evaluation callback needs its environment to have at least
    as many wrappers as this one.
    """

    def __init__(self, config: PpoConfig, game: Game) -> None:
        self.league = League(config, game) if config.draws_opponents else None
        options = dict(config.env_kwargs)
        if self.league:
            options["opponent"] = self.league
        games = LudiVectorEnv(config.env, config.n_envs, autoreset_mode="same_step", **options)
        super().__init__(games)
        self.batch = games.batch
        self.seed(config.seed)
        self.episode_returns = np.zeros(self.num_envs, np.float32)
        self.episode_lengths = np.zeros(self.num_envs, np.int32)
        self.saved_games: Arrays | None = None  # if set, the next reset goes on with these
        self._logs_forfeits = config.algo == "ppo"
        self._started = time.time()
        self._finished = 0
        self._sums = defaultdict[str, float](float)
        self._seconds = 0.0  # spent in steps, the opponents' moves included

    def reset(self) -> Any:
        if saved := self.saved_games:
            self.saved_games = None
            return self.restore(saved)
        self.episode_returns[:] = self.episode_lengths[:] = 0
        return super().reset()

    def step_wait(self) -> Any:
        started = time.perf_counter()
        observations, rewards, dones, infos = super().step_wait()
        self.episode_returns += rewards
        self.episode_lengths += 1
        ended = [infos[row] for row in np.flatnonzero(dones).tolist()]
        self._note_episodes(ended, self.episode_returns[dones], self.episode_lengths[dones])
        self.episode_returns[dones] = self.episode_lengths[dones] = 0
        self._seconds += time.perf_counter() - started
        return observations, rewards, dones, infos

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._rows(indices)]

    def take_figures(self, seconds: float) -> Row:
        """The means over the games that ended in the last `seconds`, and where the time went."""
        figures = {f"rollout/{name}": total / self._finished for name, total in self._sums.items()}
        in_league = self.league.take_seconds() if self.league else 0.0
        figures["time/env_share"] = (self._seconds - in_league) / seconds
        figures["time/opponents_share"] = in_league / seconds
        self._finished, self._seconds = 0, 0.0
        self._sums.clear()
        return figures

    def _note_episodes(self, infos: list[dict], returns: np.ndarray, lengths: np.ndarray) -> None:
        if not infos:
            return
        elapsed = round(time.time() - self._started, 6)
        for info, total, length in zip(infos, returns.tolist(), lengths.tolist(), strict=True):
            forfeited = info["illegal_action"]
            info["episode"] = {"r": total, "l": length, "t": elapsed, "illegal_action": forfeited}
        figures: dict[str, Any] = {"ep_rew_mean": returns, "ep_len_mean": lengths}
        if (rivals := self.game.players - 1) > 0:
            won, lost = returns == 1, returns <= np.float32(-1 / rivals)
            figures |= {"win_rate": won, "draw_rate": ~(won | lost), "loss_rate": lost}
        if self._logs_forfeits:
            figures["forfeit_rate"] = [info["illegal_action"] for info in infos]
        self._finished += len(infos)
        for name, each in figures.items():
            self._sums[name] += float(np.sum(each, dtype=float))


def wrapped(games: TrainingGames, config: PpoConfig) -> VecEnv:
    """The games inside the config's `vec_env_wrapper`s, of which the first is innermost."""
    env: VecEnv = games
    for spec in config.vec_env_wrapper:
        env = build_object(spec, VecEnvWrapper, env)
        if env.observation_space != games.observation_space:
            raise _refusal(spec, "the observations")
        if env.action_space != games.action_space:
            raise _refusal(spec, "the action space")
    return games if env is games else _SameObservations(env, games, config.vec_env_wrapper)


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


class _SameObservations(VecEnvWrapper):
    """Refuses any observation that the wrappers inside it have changed."""

    def __init__(self, venv: VecEnv, games: TrainingGames, specs: list[str]) -> None:
        super().__init__(venv)
        self._innermost, self._wrapper_names = games, " or ".join(specs)

    def reset(self) -> Any:
        return self._checked(self.venv.reset())

    def step_wait(self) -> Any:
        observations, *others = self.venv.step_wait()
        return self._checked(observations), *others

    def _checked(self, observations: Any) -> Any:
        if not data_equivalence(observations, self._innermost.batch.show()[0], exact=True):
            raise _refusal(self._wrapper_names, "the observations")
        return observations


def _refusal(wrapper: str, what: str) -> LudiError:
    return LudiError(
        f"vec_env_wrapper {wrapper} changes {what}, but the trained model must play without it: "
        "use env_kwargs.observation, normalize, or a features extractor of your own"
    )
