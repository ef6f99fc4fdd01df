"""The Gymnasium vector environment: what `gym.make_vec` returns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ludi_envs.constants import Position, State
from ludi_envs.drawing import rendering
from ludi_envs.envs.batch import Batch
from ludi_envs.envs.buffers import Recycler, batch_size
from ludi_envs.envs.opponents import KEYWORDS, Opponents
from ludi_envs.envs.resets import reset_options, seeded_streams, split_seed
from ludi_envs.errors import LudiError, shown, unknown_name
from ludi_envs.options import list_of, whole_number
from ludi_envs.registry import game_class

_MODES = {"next_step": AutoresetMode.NEXT_STEP, "same_step": AutoresetMode.SAME_STEP}
_KEYWORDS = (*KEYWORDS, "autoreset_mode", "threads", "max_episode_steps")


class LudiVectorEnv(VectorEnv):
    """What `gym.make_vec` returns. Games, random opponents and resets step in one compiled call.

    Args:
        env_id: `"Bistrio-v0"` or `"PictoRace-v0"`.
        num_envs: The number of games.
        opponent: A spec, an agent, or a list with one for each other seat.
        seat: The learner's seat. `None` draws one for each game.
        illegal_action: `"forfeit"` or `"raise"`.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or `None`.
        autoreset_mode: `"next_step"`, `"same_step"` or Gymnasium's enum.
        threads: The most cores to use. It changes no result.
        max_episode_steps: Truncates longer episodes.
        observation: The form of the observations, which is one of the game's `forms`.
        options: Rule options, such as `players`.

    Raises:
        LudiError: A keyword is unknown, its value is not allowed, or there is too little memory
            for that many games.
    """

    metadata = rendering.metadata(autoreset_mode=AutoresetMode.NEXT_STEP)

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        opponent: Any = "random",
        seat: int | None = None,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        max_episode_steps: int | None = None,
        observation: str = "flat",
        **options: Any,
    ) -> None:
        self.game = game = game_class(env_id)(options, _KEYWORDS)
        form = game.form(observation)
        self.num_envs = batch_size(num_envs, form, has_space=True)
        mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": mode}
        self._same_step = mode == AutoresetMode.SAME_STEP
        max_steps = 0
        if max_episode_steps not in (None, -1):
            max_steps = whole_number("max_episode_steps", max_episode_steps, 1, 2**63 - 1)
        opponents = Opponents(game, opponent)
        settings = opponents.settings(seat, illegal_action, self._same_step, max_steps)
        self.batch = Batch(form, self.num_envs, opponents, settings, threads)
        self._final_masks = Recycler((self.num_envs, game.n_actions), np.int8)
        self._renderer = rendering.Renderer(game, render_mode)
        self.render_mode = self._renderer.mode
        self.single_observation_space = form.space()
        self.single_action_space = Discrete(game.n_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        return self.metadata["autoreset_mode"]

    @property
    def fixed_seat(self) -> int | None:
        """The `seat` keyword: the learner's seat, or `None` if each game draws one."""
        return self.batch.settings.fixed_seat

    @property
    def opponent(self) -> Any:
        """The opponents that are seated now, as they were given."""
        return self.batch.opponents.given

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        chosen = reset_options(options, "position", "reset_mask")
        rows = self._rows(chosen.get("reset_mask"))
        positions = self._positions(chosen.get("position"), rows)
        observations, masks = self.batch.reset(self._streams(seed), positions, rows)
        if self.render_mode == "human":
            self.render()
        return observations, _info(masks, np.zeros(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        observations, masks, rewards, terminated, truncated, forfeited = self.batch.step(actions)
        info = _info(masks, forfeited)
        if self._same_step and (ended := terminated | truncated).any():
            info |= self._final_info(ended, forfeited)
        if self.render_mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """The legal actions.

        Returns:
            An int8 array with a row for each game, and 1 for each action that is legal there now.
        """
        return self.batch.masks()

    def set_opponent(self, opponent: Any) -> None:
        """Seat other opponents in every game, from the next move on.

        Args:
            opponent: What the `opponent` keyword takes.

        Raises:
            LudiError: An agent cannot be made, or a list has the wrong length. Nothing has changed.
        """
        self.batch.set_opponents(Opponents(self.game, opponent))

    def positions(self) -> list[Position]:
        """The current positions.

        Returns:
            Plain data for each game, with the keys that the game's page lists.
        """
        return [self.game.dump(state) for state in self.batch.states]

    def save(self) -> dict[str, np.ndarray]:
        """The games in progress and the deals to come.

        Returns:
            Plain arrays with a checksum, which `restore` and `np.savez` take.
        """
        return self.batch.save()

    def restore(self, saved: Mapping[str, np.ndarray]) -> tuple[Any, dict[str, Any]]:
        """Go on from a saved batch.

        Args:
            saved: What `save` returned, or what `np.load` reads from a file of it.

        Returns:
            The observations and the info, as `reset` does.

        Raises:
            LudiError: It is damaged, or has other rules or another size. No game has changed.
        """
        self.batch.restore(saved)
        observations, masks = self.batch.show()
        return observations, _info(masks, np.zeros(self.num_envs, bool))

    def render(self) -> Any:
        """A frame for each game. The `human` window shows game 0."""
        if self.render_mode in ("ansi", "rgb_array"):
            return tuple(map(self.render_game, range(self.num_envs)))
        return self.render_game(0)

    def render_game(self, row: int) -> Any:
        state = self.batch.states[row]
        if row > 0 and self.render_mode not in ("ansi", "rgb_array"):
            return None
        return self._renderer.render(state, self.metadata["render_fps"])

    def close_extras(self, **kwargs: Any) -> None:
        self.batch.close()
        self._renderer.close()

    def _rows(self, reset_mask: Any) -> np.ndarray:
        if reset_mask is None:
            return np.arange(self.num_envs)
        chosen = np.asarray(reset_mask)
        if chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise LudiError(f"reset_mask must be {self.num_envs} booleans, not {shown(reset_mask)}")
        if not self.batch.started and not chosen.all():
            raise LudiError("the first reset must begin every game, so it takes no reset_mask")
        return np.flatnonzero(chosen)

    def _positions(self, given: Any, rows: np.ndarray) -> dict[int, State]:
        if given is None:
            return {}
        if isinstance(given, Mapping):
            return dict.fromkeys(rows.tolist(), self.game.load(dict(given)))
        listed = list_of("position", given, self.num_envs, "positions, one for each game")
        return {row: self.game.load(listed[row]) for row in rows if listed[row] is not None}

    def _streams(self, seed: Any) -> np.ndarray:
        shared, own = split_seed(seed, self.num_envs)
        super().reset(seed=shared)
        is_new = shared is not None or not self.batch.started
        return seeded_streams(self.np_random if is_new else None, own, self.num_envs)

    def _final_info(self, ended: np.ndarray, forfeited: np.ndarray) -> dict[str, Any]:
        last_seen, finals = np.full(self.num_envs, None), self.batch.final_observations(ended)
        last_seen[ended] = np.fromiter(finals, object, len(finals))
        masks = self._final_masks.empty()
        masks.fill(0)
        masks[:, self.game.idle_action] = ended
        return {
            "final_obs": last_seen,
            "_final_obs": ended,
            "final_info": {
                "action_mask": masks,
                "_action_mask": ended.copy(),
                "illegal_action": forfeited.copy(),
                "_illegal_action": ended.copy(),
            },
            "_final_info": ended.copy(),
        }


def _info(masks: np.ndarray, forfeited: np.ndarray) -> dict[str, Any]:
    in_every_game = np.empty((2, len(masks)), bool)
    in_every_game.fill(True)
    return {
        "action_mask": masks,
        "_action_mask": in_every_game[0],
        "illegal_action": forfeited,
        "_illegal_action": in_every_game[1],
    }


def _autoreset_mode(given: object) -> AutoresetMode:
    wanted = str(getattr(given, "value", given)).lower().replace("_", "").replace("-", "")
    for mode in _MODES.values():
        if mode.value.lower() == wanted:
            return mode
    raise LudiError(unknown_name("autoreset_mode", getattr(given, "value", given), _MODES))
