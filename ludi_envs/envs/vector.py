"""The Gymnasium vector environment: what `gym.make_vec` returns."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ludi_envs.constants import Position, State
from ludi_envs.deals import HasDeals
from ludi_envs.drawing import rendering
from ludi_envs.envs import keywords
from ludi_envs.envs.batch import Batch
from ludi_envs.envs.buffers import Recycler, batch_size
from ludi_envs.envs.each_game import OneGame, call_each, set_each
from ludi_envs.envs.opponents import Opponents
from ludi_envs.errors import LudiError, shown, unknown_name
from ludi_envs.options import list_of, whole_number
from ludi_envs.randomness import deal_streams
from ludi_envs.registry import game_class

_MODES = {"next_step": AutoresetMode.NEXT_STEP, "same_step": AutoresetMode.SAME_STEP}


class LudiVectorEnv(rendering.HasRenderMode, HasDeals, VectorEnv):
    """What `gym.make_vec` returns. Games, random opponents and resets step in one compiled call.

    It takes the keywords of `LudiEnv`, and these.

    Args:
        num_envs: The number of games.
        autoreset_mode: `"next_step"`, `"same_step"` or Gymnasium's enum.
        threads: The most cores to use. It changes no result.
        max_episode_steps: Truncates longer episodes.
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
        deals: int | None = None,
        first_deal: int = 0,
        **options: Any,
    ) -> None:
        self.game = game = game_class(env_id)(options, keywords.VECTOR_KEYWORDS)
        form = game.form(observation)
        self.num_envs = batch_size(num_envs, form, has_space=True)
        mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": mode}
        self._same_step = mode == AutoresetMode.SAME_STEP
        max_steps = 0
        if max_episode_steps not in (None, -1):
            max_steps = whole_number("max_episode_steps", max_episode_steps, 1, 2**63 - 1)
        opponents = Opponents(game, opponent)
        settings = keywords.read_settings(game, seat, illegal_action, deals, first_deal)._replace(
            called=opponents.called, same_step=self._same_step, max_steps=max_steps
        )
        self._deal_set = settings.deals
        self.batch = Batch(form, self.num_envs, opponents, settings, threads)
        self._final_masks = Recycler((self.num_envs, game.n_actions), np.int8)
        self._renderer = rendering.Renderer(game, render_mode)
        self.single_observation_space = form.space()
        self.single_action_space = Discrete(game.n_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def np_random(self) -> np.random.Generator:
        """Set it to give every game new luck from its next step on."""
        return super().np_random

    @np_random.setter
    def np_random(self, rng: np.random.Generator) -> None:
        if self.batch.started and rng is not self._np_random:
            self.batch.reseed(np.arange(self.num_envs), deal_streams(rng, self.num_envs))
        self._np_random, self._np_random_seed = rng, -1  # as Gymnasium marks an unknown seed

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
        chosen = keywords.reset_options(options, "position", "reset_mask")
        rows = self._rows(chosen.get("reset_mask"))
        positions = self._positions(chosen.get("position"), rows)
        shared, own = keywords.split_seed(seed, self.num_envs)
        super().reset(seed=shared)
        is_new = shared is not None or not self.batch.started
        streams = keywords.seeded_streams(self.np_random if is_new else None, own, self.num_envs)
        observations, masks = self.batch.reset(streams, positions, rows)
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
        """An int8 array with a row for each game, and 1 for each action that is legal there now."""
        return self.batch.masks()

    @functools.cached_property
    def each_game(self) -> list[OneGame]:
        return [OneGame(self, row) for row in range(self.num_envs)]

    def call(self, name: str, *arguments: Any, **options: Any) -> tuple[Any, ...]:
        """Call a method of each game, or read its attribute, as Gymnasium's own batches do."""
        return tuple(call_each(self, range(self.num_envs), name, *arguments, **options))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of each game, such as `seat`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each game, to one value or to each of a list. Rules are refused."""
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        values = list_of("values", values, self.num_envs, "values, one for each game")
        set_each(self, range(self.num_envs), name, values)

    def set_opponent(self, opponent: Any) -> None:
        """Seat what the `opponent` keyword takes in every game, from the next move on."""
        self.batch.set_opponents(Opponents(self.game, opponent))

    def positions(self) -> list[Position]:
        """Each game's position as plain data, with the keys that the game's page lists."""
        return [self.game.dump(state) for state in self.batch.states]

    def save(self) -> dict[str, np.ndarray]:
        """The games in progress and the deals to come, as arrays for `restore` or `np.savez`."""
        return self.batch.save()

    def restore(self, saved: Mapping[str, np.ndarray]) -> tuple[Any, dict[str, Any]]:
        """Go on from what `save` returned or `np.load` read, and return what `reset` does.

        A save that is damaged, or has other rules, deals or size, is refused and changes nothing.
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

    def _final_info(self, ended: np.ndarray, forfeited: np.ndarray) -> dict[str, Any]:
        last_seen = np.full(self.num_envs, None)
        finals = self.batch.final_observations(ended)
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
