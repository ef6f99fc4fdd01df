"""Wrappers that offer a few described moves in place of hundreds of actions. They need no torch."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from ludi_agents.factory import game_of
from ludi_agents.move_lists import DEFAULT_SIZE, Lister, Lists
from ludi_envs.errors import LudiError, NotPlayingError, shown
from ludi_envs.game import Game
from ludi_envs.options import whole_number


class Shortlist(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """An action picks one of `size` legal moves, and the observation describes each of them.

    `info["moves"]` has each slot's action. Where there are too few moves, slots repeat, and
    `info["action_mask"]` marks those that are no repeats.

    Args:
        env: A Ludi environment with the flat observation.
        size: The number of slots, from 1 to 1,024.

    Raises:
        LudiError: The size is not allowed, or `env` has other observations or actions.
    """

    def __init__(self, env: gymnasium.Env, size: int = DEFAULT_SIZE) -> None:
        if not isinstance(env, gymnasium.Env):
            raise LudiError(
                f"Shortlist wraps what gym.make gives, not {shown(env)}. For a batch, use "
                "VectorShortlist, or Stable-Baselines3's make_vec_env(…, wrapper_class=Shortlist)"
            )
        self._lister = _lister(game_of(env), env.observation_space, env.action_space, size)
        gymnasium.utils.RecordConstructorArgs.__init__(self, size=self._lister.size)
        super().__init__(env)
        self.observation_space = self._lister.space()
        self.action_space = Discrete(self._lister.size)
        self._offered: Lists | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        return self._offer(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[np.ndarray, Any, bool, bool, dict[str, Any]]:
        if isinstance(action, np.ndarray):
            action = action[()]  # `predict` gives an array of no dimensions
        slot = whole_number("a slot", action, 0, self._lister.size - 1)
        move = int(_started(self._offered).moves[0, slot])
        observation, reward, terminated, truncated, info = self.env.step(move)
        observation, info = self._offer(observation, info)
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """An int8 array with 1 for each slot that is no repeat."""
        return _started(self._offered).masks[0].copy()

    def _offer(self, flat: np.ndarray, info: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any]]:
        self._offered = lists = self._lister.of_observations(flat[np.newaxis])
        listed = {"moves": lists.moves[0].copy(), "action_mask": lists.masks[0].copy()}
        return lists.observations[0], info | listed


class VectorShortlist(VectorWrapper):
    """`Shortlist` for the batch that `gym.make_vec` gives, in either autoreset mode."""

    def __init__(self, env: VectorEnv, size: int = DEFAULT_SIZE) -> None:
        if not isinstance(env, VectorEnv):
            raise LudiError(f"VectorShortlist wraps what gym.make_vec gives, not {shown(env)}")
        super().__init__(env)
        spaces = env.single_observation_space, env.single_action_space
        self._lister = _lister(game_of(env), *spaces, size)
        self.single_observation_space = self._lister.space()
        self.single_action_space = Discrete(self._lister.size)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._offered: Lists | None = None

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        return self._offer(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Any) -> tuple[np.ndarray, Any, Any, Any, dict[str, Any]]:
        moves = _started(self._offered).moves[np.arange(self.num_envs), self._slots(actions)]
        observations, rewards, terminated, truncated, info = self.env.step(moves)
        observations, info = self._offer(observations, info)
        if "final_obs" in info:  # in same-step mode, what the games that ended last showed
            ended, finals = info["_final_obs"], info["final_obs"].copy()
            lists = self._lister.of_observations(np.stack(finals[ended]))
            finals[ended] = np.fromiter(lists.observations, object, ended.sum())
            info |= {"final_obs": finals, "final_info": info["final_info"] | _listed(lists, ended)}
        return observations, rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """An int8 array with a row for each game, and 1 for each slot that is no repeat."""
        return _started(self._offered).masks.copy()

    def _slots(self, actions: Any) -> np.ndarray:
        slots, size = np.asarray(actions), self._lister.size
        are_whole = slots.shape == (self.num_envs,) and slots.dtype.kind in "iu"
        if not are_whole or slots.min() < 0 or slots.max() >= size:
            raise LudiError(
                f"expected {self.num_envs} slots from 0 to {size - 1}, one for each game, "
                f"not {shown(actions)}"
            )
        return slots

    def _offer(self, flat: np.ndarray, info: dict[str, Any]) -> tuple[np.ndarray, dict[str, Any]]:
        self._offered = lists = self._lister.of_observations(flat)
        return lists.observations, info | _listed(lists, np.ones(self.num_envs, bool))


def _lister(game: Game, seen: gymnasium.Space, actions: gymnasium.Space, size: int) -> Lister:
    if seen != game.layout.space() or actions != Discrete(game.n_actions):
        raise LudiError(
            "a shortlist is made from the flat observation and the game's own actions: make the "
            'environment with observation="flat", and put wrappers that change either outside it'
        )
    return Lister(game, size)


def _started(offered: Lists | None) -> Lists:
    if offered is None:
        raise NotPlayingError("there is no game yet: call reset first")
    return offered


def _listed(lists: Lists, games: np.ndarray) -> dict[str, np.ndarray]:
    """A batch's info for the lists of the marked games. Under `_key` are the games that have it."""
    info = {}
    for key, rows in (("moves", lists.moves), ("action_mask", lists.masks)):
        info[key] = np.zeros((len(games), rows.shape[1]), rows.dtype)
        info[key][games], info[f"_{key}"] = rows, games.copy()
    return info
