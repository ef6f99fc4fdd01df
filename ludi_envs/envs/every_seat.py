"""Many games with every seat played from outside: what `make_batch` returns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.envs.buffers import Views, batch_size
from ludi_envs.envs.episode import prefetch_rows, refusal, warm_up
from ludi_envs.envs.resets import seeded_streams, split_seed
from ludi_envs.errors import NotPlayingError
from ludi_envs.game import Game
from ludi_envs.jit import interface, kernels
from ludi_envs.jit.compilation import compiled
from ludi_envs.randomness import next_deal
from ludi_envs.registry import game_class


class Turn(NamedTuple):
    """What `reset` and `step` return, with one row for each game. No later step changes it."""

    observations: Any
    """What the seat to move sees: an array, or for `"graph"` a dict of arrays."""
    masks: np.ndarray
    """True for each action that is legal for that seat."""
    to_move: np.ndarray
    """The seat to move."""
    rewards: np.ndarray
    """What the ply just played gave each seat, with one column for each."""
    done: np.ndarray
    """True where that ply ended the game. The row then shows the start of the next deal."""


class EverySeatBatch:
    """Games that advance together, one ply at a time, whichever seat is to move in each."""

    game: Game
    """The rules that are played."""

    def __init__(
        self, env_id: str, num_envs: int, observation: str = "flat", **options: Any
    ) -> None:
        self.game = game = game_class(env_id)(options, ("observation",))
        form = game.form(observation)
        self.num_envs = batch_size(num_envs, form)
        self.single_observation_space = form.space()
        self._views = Views(form, self.num_envs, mask_type=bool)
        self._states = np.zeros((self.num_envs, game.state_size), np.int64)
        self._deals: np.ndarray | None = None

    @property
    def states(self) -> State:
        """A copy of every game's state, as the methods of `game` take them."""
        if self._deals is None:
            raise NotPlayingError("there are no games yet: call reset first")
        return self._states.copy()

    def reset(self, seed: int | Sequence[int | None] | None = None) -> Turn:
        """Deal a new game in every row.

        Args:
            seed: Fixes all the deals to come, which are those of `gym.make_vec` with that seed. A
                list gives each row its own. Without one, the rows go on to their next deals.

        Returns:
            The first turn, with no rewards and no game done.

        Raises:
            LudiError: A seed is not a whole number of 0 or more, or a list has the wrong length.
        """
        shared, own = split_seed(seed, self.num_envs)
        rng = np.random.default_rng(shared) if shared is not None or self._deals is None else None
        streams = seeded_streams(rng, own, self.num_envs)
        self._deals = (
            streams if self._deals is None else np.where(streams < 0, self._deals, streams)
        )
        return self._advance(np.empty(0, np.int64))

    def step(self, actions: Any) -> Turn:
        """Play one ply in every game, and deal anew where that ends it.

        Args:
            actions: One legal action for each game, by the seat that is to move there.

        Returns:
            The next turn.

        Raises:
            LudiError: There is not one whole number for each game, or an action is illegal. The
                error names its row, and no game has changed.
        """
        if self._deals is None:
            raise NotPlayingError.before_step(started=False)
        game = self.game
        actions = game.check_actions(actions, self.num_envs)
        row = game.run(kernels.first_illegal, self._states, actions, game.n_actions)
        if row >= 0:
            raise refusal(game, self._states, actions, row)
        return self._advance(actions)

    def _advance(self, actions: np.ndarray) -> Turn:
        views, size = self._views, self.num_envs
        flat, masks = views.new_flat(), views.new_masks()
        rewards = np.zeros((size, self.game.players))
        results = np.empty(size, np.int64), rewards, np.zeros(size, bool)
        self.game.run(_play_rows, self._states, self._deals, actions, flat, masks, *results)
        seen = flat if views.is_flat else views.observe(self._states, results[0])
        return Turn(seen, masks, *results)


@compiled
def _play_rows(
    rules: Any,
    states: State,
    deals: np.ndarray,
    actions: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    to_move: np.ndarray,
    rewards: np.ndarray,
    done: np.ndarray,
) -> None:
    """Play a legal action in each game, or with no actions deal every game anew."""
    warm_up(rules, len(states))
    for row in range(len(states)):
        prefetch_rows(row, states, observations, masks)
        state = states[row]
        if len(actions):
            before = interface.seat_return(rules, state, 0)  # not 0 only for a lone player
            luck = interface.draw_luck(rules, state, deals[row])
            interface.play(rules, state, actions[row], luck)
            done[row] = state[OVER]
            for seat in range(rules.players if done[row] or rules.players == 1 else 0):
                rewards[row, seat] = interface.seat_return(rules, state, seat) - before
        if done[row] or not len(actions):
            deals[row] = next_deal(deals[row])
            interface.start(rules, state, deals[row])
        to_move[row] = state[TO_MOVE]
        if observations.shape[1]:
            interface.observe(rules, state, state[TO_MOVE], observations[row])
        interface.write_mask(rules, state, masks[row])
