"""A position's shortlist: a few legal moves, and one vector that describes it and them.

A game's part `shortlist` declares the fields as the layouts `POSITION` and `MOVE`. Each is one real
number, which is clipped to its range, and that range holds 0. For each unfinished state,
`write_lists(game, states, (positions, moves, described, counts))` fills in a row of each array:
the position's struct, as many different moves as fit, a struct for each, and how many they are.
"""

import functools
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box

from ludi_envs.constants import State
from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.jit.structs import struct_type
from ludi_envs.observation import Layout
from ludi_envs.options import whole_number
from ludi_envs.registry import require_part

DEFAULT_SIZE = 6
MAX_SIZE = 1024


class Lists(NamedTuple):
    """The shortlists of some positions, with a row for each."""

    observations: np.ndarray
    moves: np.ndarray  # each slot's action
    masks: np.ndarray  # 1 for each slot that is no repeat


class Lister:
    """Makes a game's shortlists of one size."""

    def __init__(self, game: Game, size: int) -> None:
        self.game, self.size = game, whole_number("size", size, 1, MAX_SIZE)
        part = require_part(game, "ludi_agents", "shortlist")
        self._write_lists = part.write_lists
        self._position, self._move = _struct_of(part.POSITION), _struct_of(part.MOVE)
        self._low = np.concatenate([part.POSITION.low, np.tile(part.MOVE.low, self.size)])
        self._high = np.concatenate([part.POSITION.high, np.tile(part.MOVE.high, self.size)])

    def __reduce__(self) -> tuple[type, tuple[Game, int]]:
        return type(self), (self.game, self.size)

    def space(self) -> Box:
        return Box(self._low.copy(), self._high.copy(), dtype=np.float32)

    def of_observations(self, observations: np.ndarray) -> Lists:
        return self.of_states(self.game.from_observations(observations))

    def of_states(self, states: State) -> Lists:
        """The lists of checked states. A finished game offers bank or pass, and shows zeros."""
        rows = len(states)
        positions = np.zeros(rows, self._position)
        moves = np.full((rows, self.size), self.game.idle_action)
        described = np.zeros((rows, self.size), self._move)
        counts = np.ones(rows, np.int64)
        self._write_lists(self.game, states, (positions, moves, described, counts))

        slots = np.arange(self.size)
        masks = slots < counts[:, np.newaxis]
        if not masks.all():  # the list begins again, until every slot is full
            repeated = np.arange(rows)[:, np.newaxis], slots % counts[:, np.newaxis]
            moves, described = moves[repeated], described[repeated]
        fields = positions[:, np.newaxis].view(np.float32), described.view(np.float32)
        observations = np.concatenate(fields, axis=1)
        return Lists(observations.clip(self._low, self._high), moves, masks.view(np.int8))


@functools.cache
def _struct_of(layout: Layout) -> np.dtype:
    """The type through which compiled code writes the fields by name."""
    return struct_type(**{field.name: np.float32 for field in layout})


def list_moves(
    game: Game, observation: np.ndarray, size: int = DEFAULT_SIZE
) -> tuple[np.ndarray, np.ndarray]:
    """The list that `Shortlist` offers in a position, for an agent of your own.

    It takes the rules and one flat observation, as an agent is given it. It returns the
    observation that `Shortlist` shows, and each slot's action.
    """
    if not isinstance(game, Game):
        raise LudiError(f"game must come from make_game or env.unwrapped.game, not {shown(game)}")
    lists = Lister(game, size).of_states(game.from_observation(observation)[np.newaxis])
    return lists.observations[0], lists.moves[0]
