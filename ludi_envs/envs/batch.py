"""Many games stepped together. The Gymnasium and Stable-Baselines3 batches both stand on this."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from ludi_envs.constants import State
from ludi_envs.envs import episode, saved
from ludi_envs.envs.buffers import Views, observe_each
from ludi_envs.envs.episode import DEAL, DEALING, LEDGER_SIZE, N_FLAGS, PHASE, SEAT, WAITING
from ludi_envs.envs.forfeits import WarnsOfForfeits
from ludi_envs.envs.opponents import Opponents
from ludi_envs.envs.resets import UNCHANGED
from ludi_envs.errors import NotPlayingError
from ludi_envs.observation import Form
from ludi_envs.options import whole_number

MAX_THREADS = 1024

# Handing fewer games than this to a thread costs more than it saves.
_GAMES_A_THREAD = 512


class Outcome(NamedTuple):
    """What a step gives, one row a game. The arrays are new, and the batch keeps none of them."""

    observations: Any
    masks: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    forfeited: np.ndarray


class Batch(WarnsOfForfeits):
    def __init__(
        self, form: Form, size: int, opponents: Opponents, settings: episode.Settings, threads: int
    ) -> None:
        self.game, self.size = form.game, size
        self.opponents, self.settings = opponents, settings
        threads = whole_number("threads", threads, 1, MAX_THREADS)
        parts = max(1, min(threads, size // _GAMES_A_THREAD))
        self._parts = [slice(i * size // parts, (i + 1) * size // parts) for i in range(parts)]
        self._pool: tuple[int, ThreadPoolExecutor] | None = None
        self._states = np.zeros((size, self.game.state_size), np.int64)
        self._ledgers = np.zeros((size, LEDGER_SIZE), np.int64)
        self._allocate(form)
        self.started = False

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pool": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        if "_table" in attributes:  # as version 1 pickled it
            self.settings, self.opponents = vars(self).pop("_table"), vars(self).pop("_opponents")
            self._allocate(self.game.form("flat"))

    @property
    def states(self) -> State:
        if not self.started:
            raise NotPlayingError("there are no games yet: call reset first")
        return self._states

    @property
    def seats(self) -> np.ndarray:
        """The learner's seat in each game."""
        return self._ledgers[: len(self.states), SEAT].copy()

    def reset(
        self, streams: np.ndarray, positions: Mapping[int, State], rows: np.ndarray
    ) -> tuple[Any, np.ndarray]:
        """Begin new games in `rows`: from `positions`, or else dealt, on any new `streams`."""
        seeded = rows[streams[rows] != UNCHANGED]
        self._ledgers[seeded, DEAL] = streams[seeded]
        self.opponents.seed(int(self._ledgers[0, DEAL]), rebuild=len(seeded) > 0)
        self._ledgers[rows, PHASE] = DEALING
        for row, loaded in positions.items():
            episode.load(self._states[row], self._ledgers[row], loaded)
        self.started = False
        outcome = self._advance(np.zeros(self.size, np.int64), resuming=True)
        self.started = True
        return outcome[:2] if len(rows) == self.size else self.show()

    def step(self, actions: Any) -> Outcome:
        """Play one action in every game. If anything raises, no game has changed."""
        if not self.started:
            raise NotPlayingError.before_step(started=False)
        game, settings, states, ledgers = self.game, self.settings, self._states, self._ledgers
        actions = game.check_actions(actions, self.size)
        row = game.run(episode.first_refused, settings, states, ledgers, actions, game.n_actions)
        if row >= 0:
            raise episode.refusal(game, states, actions, row)
        if not settings.called:
            return self._advance(actions, resuming=False)
        before = states.copy(), ledgers.copy()
        try:
            return self._advance(actions, resuming=False)
        except BaseException:
            self._states, self._ledgers = before
            raise

    def final_observations(self, rows: np.ndarray) -> list[Any]:
        """In same-step mode: what the learner last saw in games that the last step ended."""
        finals = self._finals[rows]
        return observe_each(self._views.form, finals[:, :-1], finals[:, -1])

    def set_opponents(self, opponents: Opponents) -> None:
        self.opponents = opponents
        self.settings = self.settings._replace(called=opponents.called)
        self.reseed_opponents()

    def reseed_opponents(self) -> None:
        """Make the opponents' own generators depend on nothing but what `save` holds."""
        self.opponents.seed(int(self._ledgers[0].sum() % 2**62), rebuild=True)

    def show(self) -> tuple[Any, np.ndarray]:
        """The learner's observation and mask in every game."""
        flat, masks = self._views.new_flat(), self._views.new_masks()
        self.game.run(episode.show_rows, self.states, self._ledgers, flat, masks)
        return self._in_form(flat), masks

    def masks(self) -> np.ndarray:
        nothing, masks = np.empty((self.size, 0), np.float32), self._views.new_masks()
        self.game.run(episode.show_rows, self.states, self._ledgers, nothing, masks)
        return masks

    def save(self) -> dict[str, np.ndarray]:
        return saved.save(self.game, self.states, self._ledgers)

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._states, self._ledgers = saved.restore(self.game, self.size, arrays)
        self.started = True

    def close(self) -> None:
        if self._pool is not None and self._pool[0] == os.getpid():
            self._pool[1].shutdown()
        self._pool = None

    def _allocate(self, form: Form) -> None:
        self._views = Views(form, self.size)
        width = self.game.state_size + 1 if self.settings.same_step else 0
        self._finals = np.zeros((self.size, width), np.int64)

    def _in_form(self, flat: np.ndarray) -> Any:
        if self._views.is_flat:
            return flat
        return self._views.observe(self._states, self._ledgers[:, SEAT].copy())

    def _advance(self, actions: np.ndarray, resuming: bool) -> Outcome:
        flat, masks = self._views.new_flat(), self._views.new_masks()
        rewards, flags = np.zeros(self.size), np.zeros((N_FLAGS, self.size), bool)
        arrays = self._states, self._ledgers, actions, flat, masks, self._finals, rewards, flags
        happened = events = self._advance_parts(resuming, arrays)
        while events & WAITING:
            self.opponents.reply(self._states, self._ledgers, actions)
            happened |= (events := self._advance_parts(True, arrays))
        outcome = Outcome(self._in_form(flat), masks, rewards, flags[0], flags[1], flags[2])
        if happened & episode.FORFEITED:
            self._note_forfeits(int(outcome.forfeited.sum()))
        return outcome

    def _advance_parts(self, resuming: bool, arrays: tuple[np.ndarray, ...]) -> int:
        run, fixed = self.game.run, (episode.advance_rows, self.settings)
        if len(self._parts) == 1:
            return run(*fixed, 0, self.size, resuming, *arrays)
        if self._pool is None or self._pool[0] != os.getpid():  # threads do not survive a fork
            self._pool = os.getpid(), ThreadPoolExecutor(len(self._parts) - 1)
        own, *others = ((*fixed, part.start, part.stop, resuming, *arrays) for part in self._parts)
        futures = [self._pool[1].submit(run, *part) for part in others]
        events = run(*own)
        for future in futures:
            events |= future.result()
        return events
