"""Many games stepped together. The Gymnasium and Stable-Baselines3 batches both stand on this."""

import json
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.envs import episode
from ludi_envs.envs.buffers import Recycler
from ludi_envs.envs.episode import DEAL, DEALING, ENDED, LEDGER_SIZE, PHASE, PLAYING, SEAT
from ludi_envs.envs.opponents import Opponents
from ludi_envs.errors import LudiError, NotPlayingError
from ludi_envs.game import Game
from ludi_envs.io.formats import check_format
from ludi_envs.jit.compilation import bound
from ludi_envs.options import whole_number

MAX_GAMES = 2**24
MAX_THREADS = 1024
SAVE_FORMAT = 1

# Handing fewer games than this to a thread costs more than it saves.
_GAMES_A_THREAD = 512


class Outcome(NamedTuple):
    """What a step gives, one row a game. The arrays are new, and the batch keeps none of them."""

    observations: np.ndarray
    masks: np.ndarray
    final_observations: np.ndarray  # in same-step mode, set in the rows whose episode ended
    rewards: np.ndarray
    events: np.ndarray


class Batch:
    def __init__(
        self, game: Game, size: int, opponents: Opponents, settings: episode.Settings, threads: int
    ) -> None:
        self.game = game
        self.size = whole_number("num_envs", size, 1, MAX_GAMES)
        self._opponents, self._settings = opponents, settings
        threads = whole_number("threads", threads, 1, MAX_THREADS)
        parts = max(1, min(threads, self.size // _GAMES_A_THREAD))
        self._parts = [slice(i * size // parts, (i + 1) * size // parts) for i in range(parts)]
        self._pool: tuple[int, ThreadPoolExecutor] | None = None
        self._states = np.zeros((size, game.state_size), np.int64)
        self._ledgers = np.zeros((size, LEDGER_SIZE), np.int64)
        self._observations = Recycler((self.size, game.layout.size), np.float32)
        self._finals = Recycler((self.size, game.layout.size), np.float32)
        self._masks = Recycler((self.size, game.n_actions), np.int8)
        self._kernels: dict[Any, Callable[..., int]] = {}
        self.started = False

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pool": None, "_kernels": {}}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(episode.upgraded(attributes))

    @property
    def states(self) -> State:
        if not self.started:
            raise NotPlayingError("there are no games yet: call reset first")
        return self._states

    def reset(
        self, streams: Mapping[int, int], positions: Mapping[int, State], rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Begin new games in `rows`: from `positions`, or else dealt, on new `streams` if given."""
        self._ledgers[list(streams), DEAL] = list(streams.values())
        self._opponents.seed(int(self._ledgers[0, DEAL]), rebuild=bool(streams))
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
        game, states, ledgers = self.game, self._states, self._ledgers
        actions = game.check_actions(actions, self.size)
        row = self._call(episode.first_refused, states, ledgers, actions, game.n_actions)
        if row >= 0:
            try:
                raise game.illegal_action_error(states[row], game.check_action(int(actions[row])))
            except LudiError as error:
                raise LudiError(f"game {row}: {error}") from None
        if not self._settings.called:
            return self._advance(actions, resuming=False)
        before = states.copy(), ledgers.copy()
        try:
            return self._advance(actions, resuming=False)
        except BaseException:
            self._states, self._ledgers = before
            raise

    def set_opponents(self, opponents: Opponents) -> None:
        self._opponents, self._settings = (
            opponents,
            self._settings._replace(called=opponents.called),
        )
        self.reseed_opponents()

    def reseed_opponents(self) -> None:
        """Make the opponents' own generators depend on nothing but what `save` holds."""
        self._opponents.seed(int(self._ledgers[0].sum() % 2**62), rebuild=True)

    def show(self) -> tuple[np.ndarray, np.ndarray]:
        """The learner's observation and mask in every game."""
        observations, masks = self._observations.empty(), self._masks.empty()
        episode.show_rows(self.game.rules, self.states, self._ledgers, observations, masks)
        return observations, masks

    def save(self) -> dict[str, np.ndarray]:
        """Every game in progress and every deal to come, as plain arrays."""
        return {
            "format": np.array([SAVE_FORMAT]),
            "rules": np.frombuffer(self._rules_text().encode(), np.uint8).copy(),
            "positions": self.game.views(self.states)[0],
            "ledgers": self._ledgers.copy(),
        }

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        """Go on from what `save` returned. Damaged arrays are refused, and change nothing."""
        for name in ("format", "rules", "positions", "ledgers"):
            if name not in saved:
                raise LudiError(f"not a saved batch: it has no {name!r}")
        check_format("the saved batch", np.squeeze(saved["format"]).tolist(), SAVE_FORMAT)
        rules = np.asarray(saved["rules"], np.uint8).tobytes().decode(errors="replace")
        if rules != self._rules_text():
            raise LudiError(f"this batch plays {self._rules_text()}, but the saved one {rules}")
        states = self.game.from_observations(saved["positions"])
        ledgers = np.array(saved["ledgers"], np.int64, order="C")
        if len(states) != self.size or ledgers.shape != self._ledgers.shape:
            raise LudiError(f"this batch has {self.size} games, but the saved one {len(states)}")
        seats, phases = ledgers[:, SEAT], ledgers[:, PHASE]
        learners_turn = (states[:, TO_MOVE] == seats) | (states[:, OVER] == 1)
        at_rest = (phases == ENDED) | ((phases == PLAYING) & learners_turn)
        if not ((ledgers >= 0).all() and (seats < self.game.players).all() and at_rest.all()):
            raise LudiError("the saved batch is damaged: its ledgers do not fit its positions")
        self._states, self._ledgers, self.started = states, ledgers, True

    def close(self) -> None:
        if self._pool is not None and self._pool[0] == os.getpid():
            self._pool[1].shutdown()
        self._pool = None

    def _rules_text(self) -> str:
        return json.dumps({"game": self.game.id, **self.game.options}, sort_keys=True)

    def _advance(self, actions: np.ndarray, resuming: bool) -> Outcome:
        observations, masks = self._observations.empty(), self._masks.empty()
        finals = self._finals.empty() if self._settings.same_step else observations
        rewards, events = np.zeros(self.size), np.zeros(self.size, np.uint8)
        outcome = Outcome(observations, masks, finals, rewards, events)
        while self._advance_parts(resuming, (self._states, self._ledgers, actions, *outcome)):
            actions, resuming = self._opponents.reply(self._states, self._ledgers), True
        return outcome

    def _advance_parts(self, resuming: bool, arrays: tuple[np.ndarray, ...]) -> int:
        fixed = episode.advance_rows, resuming
        if len(self._parts) == 1:
            return self._call(*fixed, *arrays)
        if self._pool is None or self._pool[0] != os.getpid():  # threads do not survive a fork
            self._pool = os.getpid(), ThreadPoolExecutor(len(self._parts) - 1)
        own, *others = ([array[part] for array in arrays] for part in self._parts)
        futures = [self._pool[1].submit(self._call, *fixed, *part) for part in others]
        return self._call(*fixed, *own) + sum(future.result() for future in futures)

    def _call(self, kernel: Any, *arguments: Any) -> int:
        if kernel not in self._kernels:
            self._kernels[kernel] = bound(kernel, self.game.rules, self._settings, *arguments)
        return self._kernels[kernel](self.game.rules, self._settings, *arguments)
