"""The native batch as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ludi_envs.envs.episode import FORFEITED, TERMINATED
from ludi_envs.envs.vector import LudiVectorEnv
from ludi_envs.errors import LudiError, unknown_name
from ludi_envs.options import list_of
from ludi_envs.randomness import check_seed

_METHODS = ("action_masks", "position", "render", "set_opponent")


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, **options: Any
) -> "LudiVecEnv":
    """`n_envs` games that step together. `options` are those of `gym.make_vec`."""
    if "autoreset_mode" in options:
        raise LudiError("a VecEnv always resets in the same step, so it takes no autoreset_mode")
    env = LudiVecEnv(LudiVectorEnv(env_id, n_envs, autoreset_mode="same_step", **options))
    env.seed(seed)
    return env


class LudiVecEnv(VecEnv):
    def __init__(self, games: LudiVectorEnv) -> None:
        self._games = games
        self.game = games.game
        self._seed: int | None = None
        self._masks: np.ndarray | None = None
        self._actions: Any = None
        super().__init__(games.num_envs, games.single_observation_space, games.single_action_space)
        self.metadata["render_fps"] = games.metadata["render_fps"]

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Each game gets a stream of its own, not `seed + i`."""
        self._seed = None if seed is None else check_seed(seed)
        return [self._seed] * self.num_envs

    def reset(self) -> np.ndarray:
        options: dict[str, Any] = {}
        for index, own in enumerate(list_of("options", self._options, self.num_envs, "dicts")):
            for name, value in own.items():
                options.setdefault(name, [None] * self.num_envs)[index] = value
        observations = self._begin(*self._games.reset(seed=self._seed, options=options))
        self._seed = None
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, masks, finals, rewards, events = self._games.batch.step(self._actions)
        self._masks = masks.copy()
        infos: list[dict[str, Any]] = [
            {"action_mask": mask, "illegal_action": False} for mask in masks
        ]
        ended = np.flatnonzero(events)
        for row, event, final in zip(
            ended.tolist(), events[ended].tolist(), finals[ended], strict=True
        ):
            info = infos[row]
            info["terminal_observation"] = final
            info["TimeLimit.truncated"] = not event & TERMINATED
            info["illegal_action"] = event & FORFEITED != 0
        if self.render_mode == "human":
            self._games.render()
        return observations, rewards.astype(np.float32), events != 0, infos

    def action_masks(self) -> np.ndarray:
        return self._games.action_masks() if self._masks is None else self._masks.copy()

    def save(self) -> dict[str, np.ndarray]:
        """The games in progress and the deals to come, as plain arrays."""
        return self._games.save()

    def restore(self, saved: Mapping[str, np.ndarray]) -> np.ndarray:
        """Go on from what `save` returned. Like `reset`, it gives the observations."""
        self._seed = None
        return self._begin(*self._games.restore(saved))

    def reseed_opponents(self) -> None:
        self._games.batch.reseed_opponents()

    def close(self) -> None:
        self._games.close()

    def get_images(self) -> Sequence[np.ndarray]:
        return [self.game.picture(state) for state in self._games.batch.states]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        name = f"single_{attr_name}" if attr_name.endswith("_space") else attr_name
        return [getattr(self._games, name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise LudiError(
            "the games of a batch have no attributes to set; "
            'to swap opponents, call env_method("set_opponent", spec)'
        )

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any
    ) -> list[Any]:
        results: Any
        if method_name == "action_masks":
            results = self.action_masks()
        elif method_name == "position":
            results = self._games.positions()
        elif method_name == "render":
            results = self._games.render() or [None] * self.num_envs
        elif method_name == "set_opponent":
            if indices is not None:
                raise LudiError("the games of a batch share their opponents, so give no indices")
            self._games.set_opponent(*arguments, **options)
            results = [None] * self.num_envs
        else:
            raise AttributeError(unknown_name("method", method_name, _METHODS))
        return [results[index] for index in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _begin(self, observations: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        self._masks = info["action_mask"].copy()
        self.reset_infos = [{"action_mask": mask} for mask in info["action_mask"]]
        return observations
