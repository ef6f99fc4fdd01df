"""Many games stepped together. The Gymnasium and Stable-Baselines3 batches both stand on this."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ludi_envs.constants import State
from ludi_envs.envs import episode, saved
from ludi_envs.envs.base import WarnsOfForfeits
from ludi_envs.envs.buffers import Views
from ludi_envs.envs.episode import DEAL, DEALING, ENDED, LUCK, PHASE, SEAT, STATUS_SIZE, WAITING
from ludi_envs.envs.keywords import UNCHANGED
from ludi_envs.envs.opponents import Opponents
from ludi_envs.errors import LudiError, NotPlayingError
from ludi_envs.jit import kernels
from ludi_envs.observation import Form
from ludi_envs.options import whole_number

MAX_THREADS = 1024

# Handing fewer games than this to a thread costs more than it saves.
_GAMES_A_THREAD = 4096

# Observations, masks, rewards, terminated, truncated and forfeited: new arrays, with a row a game.
Step = tuple[Any, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Batch(WarnsOfForfeits):
    def __init__(
        self, form: Form, size: int, opponents: Opponents, settings: episode.Settings, threads: int
    ) -> None:
        self.game, self.size = form.game, size
        self.opponents, self.settings = opponents, settings
        threads = whole_number("threads", threads, 1, MAX_THREADS)
        parts = max(1, min(threads, size // _GAMES_A_THREAD))
        self._parts = [slice(i * size // parts, (i + 1) * size // parts) for i in range(parts)]
        self._states = np.zeros((size, self.game.state_size), np.int64)
        self._statuses = np.zeros((size, STATUS_SIZE), np.int64)
        self._allocate(form)
        self.started = False

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        if "_table" in attributes:  # as release 0.1.0 pickled it
            self.settings, self.opponents = vars(self).pop("_table"), vars(self).pop("_opponents")
            self._allocate(self.game.form("flat"))
        if "_ledgers" in attributes:  # and release 0.2.0
            self._statuses = episode.from_ledgers(vars(self).pop("_ledgers"))

    @property
    def states(self) -> State:
        if not self.started:
            raise NotPlayingError("there are no games yet: call reset first")
        return self._states

    @property
    def seats(self) -> np.ndarray:
        """The learner's seat in each game."""
        return self._statuses[: len(self.states), SEAT]

    def reset(
        self, streams: np.ndarray, positions: Mapping[int, State], rows: np.ndarray
    ) -> tuple[Any, np.ndarray]:
        """Begin new games in `rows`: from `positions`, or else dealt, on any new `streams`."""
        seeded = rows[streams[rows] != UNCHANGED]
        self._statuses[seeded, DEAL] = streams[seeded]
        self.opponents.seed(int(self._statuses[0, DEAL]), rebuild=len(seeded) > 0)
        self._statuses[rows, PHASE] = DEALING
        for row, loaded in positions.items():
            episode.load(self.game, self.settings, self._states[row], self._statuses[row], loaded)
        self.started = False
        seen, masks, *_ = self._advance(np.zeros(self.size, np.int64), resuming=True)
        self.started = True
        return (seen, masks) if len(rows) == self.size else self.show()

    def reseed(self, rows: np.ndarray, streams: np.ndarray) -> None:
        """Give the games in `rows` new luck from here on, their opponents too, and new deals."""
        self._statuses[rows, DEAL] = self._statuses[rows, LUCK] = streams
        self.opponents.seed(int(streams[0]), rebuild=True)

    def step(self, actions: Any) -> Step:
        """Play one action in every game. If anything raises, no game has changed."""
        if not self.started:
            raise NotPlayingError.before_step(started=False)
        game, settings, states, statuses = self.game, self.settings, self._states, self._statuses
        actions = game.check_actions(actions, self.size)
        row = game.run(episode.first_refused, settings, states, statuses, actions, game.n_actions)
        if row >= 0:
            raise LudiError(f"game {row}: {game.illegal_action_error(states[row], actions[row])}")
        if not settings.called:
            return self._advance(actions, resuming=False)
        before = states.copy(), statuses.copy()
        try:
            return self._advance(actions, resuming=False)
        except BaseException:
            self._states, self._statuses = before
            raise

    def final_observations(self, rows: np.ndarray) -> list[Any]:
        """In same-step mode: what the learner last saw in games that the last step ended."""
        form, finals = self._views.form, self._finals[rows]
        arrays = form.arrays(finals[:, :-1].copy(), finals[:, -1].copy())
        if len(arrays) == 1:
            return list(arrays[0])
        return [form.pack(parts) for parts in zip(*arrays, strict=True)]

    def set_opponents(self, opponents: Opponents) -> None:
        self.opponents = opponents
        self.settings = self.settings._replace(called=opponents.called)
        self.reseed_opponents()

    def reseed_opponents(self) -> None:
        """Make the opponents' own generators depend on nothing but what `save` holds."""
        self.opponents.seed(int(self._statuses[0, :LUCK].sum() % 2**62), rebuild=True)

    def show(self) -> tuple[Any, np.ndarray]:
        """The learner's observation and mask in every game."""
        return self._views.observe(self.states, self.seats), self.masks()

    def masks(self) -> np.ndarray:
        masks = self._views.new_masks()
        has_ended = self._statuses[:, PHASE] == ENDED
        self.game.run(kernels.offer_rows, self.states, has_ended, masks)
        return masks

    def save(self) -> dict[str, np.ndarray]:
        return saved.save(self.game, self.settings.deals, self.states, self._statuses)

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._states, self._statuses = saved.restore(
            self.game, self.settings.deals, self.size, arrays
        )
        self.started = True

    def _allocate(self, form: Form) -> None:
        self._views = Views(form, self.size)
        width = self.game.state_size + 1 if self.settings.same_step else 0
        self._finals = np.zeros((self.size, width), np.int64)

    def _advance(self, actions: np.ndarray, resuming: bool) -> Step:
        """Play on, calling the opponents as they are needed, until no game waits for one."""
        flat, masks = self._views.new_flat(), self._views.new_masks()
        rewards, flags = np.zeros(self.size), np.zeros((3, self.size), bool)
        arrays = self._states, self._statuses, actions, flat, masks, self._finals, rewards, flags

        def advance(part: slice, resuming: bool) -> int:
            rows = part.start, part.stop
            return self.game.run(episode.advance_rows, self.settings, *rows, resuming, *arrays)

        everything, (own, *others) = slice(0, self.size), self._parts
        if others and not resuming:
            with ThreadPoolExecutor(len(others)) as threads:
                futures = [threads.submit(advance, part, False) for part in others]
                events = advance(own, False)
            for future in futures:
                events |= future.result()
        else:
            events = advance(everything, resuming)
        has_forfeits = events & episode.FORFEITED  # only the learner's own move can forfeit
        while events & WAITING:
            self.opponents.reply(self._states, self._statuses, actions)
            events = advance(everything, True)
        terminated, truncated, forfeited = flags[0], flags[1], flags[2]
        if has_forfeits:
            self._note_forfeits(int(forfeited.sum()))
        seen = self._views.observe(self._states, self._statuses[:, SEAT], flat)
        return seen, masks, rewards, terminated, truncated, forfeited
