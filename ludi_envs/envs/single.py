"""The Gymnasium environment: one game, with the learner in one seat."""

from typing import Any

import gymnasium
import numpy as np

from ludi_envs.drawing import rendering
from ludi_envs.envs import episode
from ludi_envs.envs.base import SingleGame
from ludi_envs.envs.episode import DEAL, DEALING, FORFEITED, LUCK, PHASE, REFUSED, SEAT, WAITING
from ludi_envs.envs.keywords import KEYWORDS, read_settings, reset_options
from ludi_envs.envs.opponents import Opponents
from ludi_envs.errors import NotPlayingError
from ludi_envs.jit import interface
from ludi_envs.jit.compilation import bound
from ludi_envs.randomness import check_seed, deal_streams
from ludi_envs.registry import game_class

_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)
_NOTHING = np.empty(0, _FLOAT32)  # in place of a flat observation


class LudiEnv(SingleGame, gymnasium.Env[Any, Any]):
    """What `gym.make` returns. The other seats play inside `reset` and `step`.

    Args:
        env_id: `"Bistrio-v0"` or `"PictoRace-v0"`.
        opponent: A spec, an agent, or a list with one for each other seat.
        seat: The learner's seat. `None` draws one for each game.
        illegal_action: `"forfeit"` or `"raise"`.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or `None`.
        observation: The form of the observations, which is one of the game's `forms`.
        deals: Draws each game from this many numbered deals. `None` deals ever new games.
        first_deal: The number of the first of them.
        options: Rule options, such as `players`.
    """

    metadata = rendering.metadata()

    def __init__(
        self,
        env_id: str,
        opponent: Any = "random",
        seat: int | None = None,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        observation: str = "flat",
        deals: int | None = None,
        first_deal: int = 0,
        **options: Any,
    ) -> None:
        game = game_class(env_id)(options, KEYWORDS)
        super().__init__(game, observation, render_mode)
        self.metadata = dict(self.metadata)  # some vector environments write into it
        self.observation_space = self._form.space()
        self.action_space = gymnasium.spaces.Discrete(game.n_actions)
        self._opponents = Opponents(game, opponent)
        settings = read_settings(game, seat, illegal_action, deals, first_deal)
        self._settings = settings._replace(called=self._opponents.called)
        self._deal_set = settings.deals
        self._status = np.zeros(episode.STATUS_SIZE, np.int64)
        self._playing = False

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if "_table" in attributes:  # as release 0.1.0 pickled it
            self._settings = attributes.pop("_table")
            self._form = attributes["game"].form("flat")
        if "_ledger" in attributes:  # and release 0.2.0
            self._status = episode.from_ledgers(attributes.pop("_ledger"))
        self.__dict__.update(attributes)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        position = reset_options(options, "position").get("position") if options else None
        loaded = None if position is None else self.game.load(position)
        if seed is not None:
            super().reset(seed=check_seed(seed))
        self._playing = False
        if self.np_random is not self._dealer:
            self._reseed()
        elif self._settings.called:
            self._opponents.seed(int(self._status[DEAL]), rebuild=False)
        if loaded is None:
            self._status[PHASE] = DEALING
        else:
            episode.load(self.game, self._settings, self._state, self._status, loaded)
        observation, mask, _, _ = self._play(0)
        return observation, {"action_mask": mask, "illegal_action": False}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise NotPlayingError.before_step(started=self._dealer is not None)
        if type(action) is not int or not 0 <= action < self.game.n_actions:
            action = self.game.check_action(action)
        if self._np_random is not self._dealer:
            self._reseed()
        if self._settings.called:
            before = self._state.copy(), self._status.copy()
            try:
                observation, mask, reward, events = self._play(action)
            except BaseException:  # an opponent failed: take the whole step back
                self._state, self._status = before
                raise
        else:
            observation, mask, reward, events = self._play(action)
        forfeited = events & FORFEITED != 0
        if forfeited:
            self._note_forfeits(1)
        info = {"action_mask": mask, "illegal_action": forfeited}
        return observation, reward, events != 0, False, info

    def action_masks(self) -> np.ndarray:
        """An int8 array with 1 for each action that is legal now."""
        mask = np.empty(self.game.n_actions, _INT8)
        self.game.run(interface.write_offer, self._current(), not self._playing, mask)
        return mask

    @property
    def fixed_seat(self) -> int | None:
        """The `seat` keyword: the learner's seat, or `None` if each game draws one."""
        return self._settings.fixed_seat

    @property
    def opponent(self) -> Any:
        """The opponents that are seated now, as they were given."""
        return self._opponents.given

    def set_opponent(self, opponent: Any) -> None:
        """Seat what the `opponent` keyword takes, from the next move on."""
        self._opponents = Opponents(self.game, opponent)
        self._opponents.seed(int(self._status[DEAL]), rebuild=True)
        self._settings = self._settings._replace(called=self._opponents.called)

    @property
    def seat(self) -> int:
        """The learner's seat in this game."""
        self._current()
        return int(self._status[SEAT])

    def _reseed(self) -> None:
        """Take from a new `np_random` this game's luck, the opponents' and the deals to come."""
        key = int(deal_streams(self.np_random, 1)[0])
        self._status[DEAL] = self._status[LUCK] = key
        self._opponents.seed(key, rebuild=True)
        self._dealer = self.np_random

    def _bind(self) -> Any:
        arguments = self._settings, self._state, self._status, 0, _NOTHING, np.empty(0, _INT8)
        self._bound = bound(episode.advance_one, self.game.rules, *arguments)
        return self._bound

    def _play(self, action: int) -> tuple[Any, np.ndarray, float, int]:
        game, state, status = self.game, self._state, self._status
        is_flat = self._form.name == "flat"
        seen = np.empty(game.layout.size, _FLOAT32) if is_flat else _NOTHING
        mask = np.empty(game.n_actions, _INT8)
        advance = self._bound or self._bind()
        while True:
            reward, events, opponent, key = advance(
                game.rules, self._settings, state, status, action, seen, mask
            )
            if events != WAITING:
                break
            action = self._opponents.reply_one(opponent, state, key)
        if events == REFUSED:
            raise game.illegal_action_error(state, action)
        self._playing = not events
        if self._renderer.mode == "human":
            self.render()
        if not is_flat:
            seen = self._form.observe_one(state, status[SEAT])
        return seen, mask, reward, events
