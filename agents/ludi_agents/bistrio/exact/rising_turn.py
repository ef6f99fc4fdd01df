"""A faster way through a turn of `set_aside` under `must_improve`.

There a throw leads only to higher levels, so each throw can be visited once, and its worth spread
over all the ways to have thrown it. The sums come in another order than `TurnSolver`'s, which
could flip a choice between equal moves, so `optimal`, whose moves are fixed, does not use it.
"""

import functools

import numpy as np

from ludi_agents.bistrio.exact.lanes import LANES, LaneGroups, aligned_rows, filled, load, store
from ludi_agents.bistrio.exact.lattice import FIRST_HAND, build_lattice
from ludi_agents.bistrio.exact.turn import TurnSolver, Visit
from ludi_agents.bistrio.odds import KEEP_INDEX, TRANSITIONS
from ludi_envs.bistrio.constants import BANK, N_ACTIONS
from ludi_envs.jit.bits import each_bit
from ludi_envs.jit.compilation import compiled
from ludi_envs.jit.vectors import greater


class RisingTurnSolver(TurnSolver):
    def _solve_locking(self, worth: np.ndarray, groups: LaneGroups, visit: Visit) -> np.ndarray:
        if groups != LaneGroups.of(1):
            return super()._solve_locking(worth, groups, visit)
        kept, chances, ways = _ways_to_keep()
        by_lane = worth.reshape(len(worth), -1).T
        top = len(self.points) - 1
        sums, rerolls = np.zeros((2, len(by_lane), len(ways)))
        room = aligned_rows(N_ACTIONS), aligned_rows(N_ACTIONS)
        for level in range(top, -1, -1):
            throws = np.flatnonzero(self.levels == level)
            for lane in np.flatnonzero(by_lane.any(axis=1)):
                later = rerolls[lane] if level < top else np.full(len(ways), -np.inf)
                banked = by_lane[lane, level]
                _spread(kept, chances, throws, banked, later, *room, sums[lane])
            rerolls = sums / ways
            table = np.ascontiguousarray(rerolls.T).reshape(-1, *worth.shape[1:])
            if level:
                visit(top - level, table)
        return table


@functools.cache
def _ways_to_keep() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The class that each action keeps of each throw, each throw's chance, and each class's."""
    lattice, actions = build_lattice(), np.arange(N_ACTIONS)
    keeps = KEEP_INDEX.astype(np.uint8)[lattice.examples[: lattice.n_throws] - FIRST_HAND]
    white, red, blue = (keeps[:, colour, actions // 8**colour % 8] for colour in range(3))
    kept = lattice.classes[white, red, blue]
    of_hands = np.einsum("i,j,k", *[TRANSITIONS[0]] * 3)
    throws = lattice.classes[FIRST_HAND:, FIRST_HAND:, FIRST_HAND:]
    chances = np.bincount(throws.ravel(), of_hands.ravel())
    ways = np.bincount(kept.ravel(), chances.repeat(N_ACTIONS))
    return np.ascontiguousarray(kept), chances, ways


@compiled
def _spread(
    kept: np.ndarray,
    chances: np.ndarray,
    throws: np.ndarray,
    banked: float,
    later: np.ndarray,
    within: np.ndarray,
    best: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each throw's worth to every reroll that can lead to it. Each lane holds a throw.

    By set of dice, `within` becomes the best of banking and of rerolling any of them.
    """
    for first in range(0, len(throws), LANES):
        some = throws[first : first + LANES]
        for lane, throw in enumerate(some):
            for action in range(N_ACTIONS):
                within[action, lane] = later[kept[throw, action]]
        store(within, BANK, filled(within, banked))
        for action in range(1, N_ACTIONS):
            choice = load(within, BANK)
            for die in each_bit(action):  # at least one of the dice just thrown is set aside
                choice = greater(load(within, action ^ (1 << die)), choice)
            store(best, action, choice)
            store(within, action, greater(load(within, action), choice))
        for lane, throw in enumerate(some):
            chance = chances[throw]
            for action in range(1, N_ACTIONS):
                sums[kept[throw, action]] += chance * best[action, lane]
