"""Many games with every seat played from outside: what `make_batch` returns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.deals import DEAL_KEYWORDS, Deals, HasDeals, deal_next, read_deals
from ludi_envs.envs.buffers import Views, batch_size
from ludi_envs.envs.episode import prefetch_ahead, warm_up
from ludi_envs.envs.keywords import UNCHANGED, seeded_streams, split_seed
from ludi_envs.errors import LudiError, NotPlayingError
from ludi_envs.game import Game
from ludi_envs.jit import interface
from ludi_envs.jit.compilation import compiled
from ludi_envs.randomness import deal_streams
from ludi_envs.registry import game_class

_NO_ACTIONS = np.empty(0, np.int64)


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


class EverySeatBatch(HasDeals):
    """Games that advance together, one ply at a time, whichever seat is to move in each."""

    game: Game
    """The rules that are played."""
    np_random: np.random.Generator
    """Set it to give every game new luck from its next step on."""

    def __init__(
        self,
        env_id: str,
        num_envs: int,
        observation: str = "flat",
        deals: int | None = None,
        first_deal: int = 0,
        **options: Any,
    ) -> None:
        self.game = game = game_class(env_id)(options, ("observation", *DEAL_KEYWORDS))
        form = game.form(observation)
        self.num_envs = batch_size(num_envs, form)
        self.single_observation_space = form.space()
        self._views = Views(form, self.num_envs, mask_type=bool)
        self._states = np.zeros((self.num_envs, game.state_size), np.int64)
        self._deal_set = read_deals(deals, first_deal)
        self.np_random = np.random.default_rng()
        self._dealer: np.random.Generator | None = None  # the generator that began the deals
        self._deals, self._lucks = np.zeros((2, self.num_envs), np.int64)  # keys, by game

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        if "_lucks" not in attributes:  # as release 0.2.0 pickled it
            self.np_random = self._dealer = np.random.default_rng()
            if attributes["_deals"] is None:
                self._dealer, self._deals = None, np.zeros(self.num_envs, np.int64)
            self._lucks = self._deals.copy()

    @property
    def states(self) -> State:
        """A copy of every game's state, as the methods of `game` take them."""
        if self._dealer is None:
            raise NotPlayingError("there are no games yet: call reset first")
        return self._states.copy()

    def reset(self, seed: int | Sequence[int | None] | None = None, states: Any = None) -> Turn:
        """Begin a new game in every row, and return the first turn.

        Args:
            seed: Fixes all the deals to come, which are those of `gym.make_vec` with that seed. A
                list gives each row its own. Without one, the rows go on to their next deals.
            states: Unfinished states to begin from, one for each game, as rows or as a list.
                Later games are dealt as usual.
        """
        shared, own = split_seed(seed, self.num_envs)
        starts = None if states is None else self._checked_starts(states)
        if shared is not None:
            self.np_random = np.random.default_rng(shared)
        is_new = self.np_random is not self._dealer
        streams = seeded_streams(self.np_random if is_new else None, own, self.num_envs)
        self._deals = np.where(streams == UNCHANGED, self._deals, streams)
        self._dealer = self.np_random
        turn = self._advance(_NO_ACTIONS)
        if starts is None:
            return turn
        self._states[:] = starts
        return turn._replace(
            observations=self.game.observe(starts, form=self._views.form.name),
            masks=self.game.mask(starts).astype(bool),
            to_move=self.game.to_move(starts),
        )

    def step(self, actions: Any) -> Turn:
        """Play one legal action in every game, deal anew where that ends it, and return the turn.

        An action that is illegal raises an error that names its row, and no game changes.
        """
        if self._dealer is None:
            raise NotPlayingError.before_step(started=False)
        actions = self.game.check_actions(actions, self.num_envs)
        self.game.check_offered(self._states, actions)
        if self.np_random is not self._dealer:
            self._deals[:] = self._lucks[:] = deal_streams(self.np_random, self.num_envs)
            self._dealer = self.np_random
        return self._advance(actions)

    def _checked_starts(self, states: Any) -> State:
        if isinstance(states, list | tuple) and states:
            states = np.array([self.game.check_state(state) for state in states])
        starts = self.game.check_states(states)
        if len(starts) != self.num_envs:
            raise LudiError(
                f"expected {self.num_envs} states, one for each game, not {len(starts)}"
            )
        if finished := np.flatnonzero(starts[:, OVER]).tolist():
            raise LudiError(f"state {finished[0]} is a finished game, so play cannot start from it")
        return starts

    def _advance(self, actions: np.ndarray) -> Turn:
        views, size = self._views, self.num_envs
        flat, masks = views.new_flat(), views.new_masks()
        to_move, done = np.empty(size, np.int64), np.zeros(size, bool)
        rewards = np.zeros((size, self.game.players))
        games = self._deal_set, self._states, self._deals, self._lucks
        self.game.run(_play_rows, *games, actions, flat, masks, to_move, rewards, done)
        return Turn(views.observe(self._states, to_move, flat), masks, to_move, rewards, done)


@compiled
def _play_rows(
    rules: Any,
    deal_set: Deals,
    states: State,
    deals: np.ndarray,
    lucks: np.ndarray,
    actions: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    to_move: np.ndarray,
    rewards: np.ndarray,
    done: np.ndarray,
) -> None:
    """Play a legal action in each game, or with no actions deal every game anew."""
    is_reset = len(actions) == 0
    warm_up(rules, len(states))
    for row in range(len(states)):
        state = states[row]
        prefetch_ahead(row, observations, masks)
        if not is_reset:
            before = interface.seat_return(rules, state, 0)  # not 0 only for a lone player
            luck = interface.draw_luck(rules, state, lucks[row])
            interface.play(rules, state, actions[row], luck)
            done[row] = state[OVER]
            if done[row] or rules.players == 1:
                for seat in range(rules.players):
                    rewards[row, seat] = interface.seat_return(rules, state, seat) - before
        if is_reset or done[row]:
            deals[row], lucks[row] = deal_next(rules, deal_set, state, deals[row])
        to_move[row] = state[TO_MOVE]
        if observations.shape[1]:
            interface.observe(rules, state, state[TO_MOVE], observations[row])
        interface.write_mask(rules, state, masks[row])
