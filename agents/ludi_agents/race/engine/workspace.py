"""All that a search works with, in one record for each thread.

Nothing in it outlives a search: each stored key is salted anew, so a move never depends on the
searches before it, and no table needs clearing.
"""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from ludi_agents.race.engine.pawn_race import PAWN_RACES
from ludi_agents.race.engine.records import Record, new_record, record_type
from ludi_agents.race.engine.value import SHAPES, VALUE
from ludi_agents.race.routes import MAX_LEGAL
from ludi_envs.race.constants import MAX_PLAYERS, MAX_SIZE, STATE_SIZE

MAX_PLY = 32
MOST_SLOTS = 2**20
ACTIONS = 5 * MAX_SIZE**2 + 1

# Not a plain number, for which Numba would compile each function that takes it once more.
ROOT_PLY: Any = np.int64(0)

# A position on the line being searched. Every score is the searching seat's.
_FRAME = record_type(
    state=(np.int64, STATE_SIZE),
    board_key=np.int64,
    position_key=np.int64,  # of all but the turn
    key=np.int64,
    score=np.int64,  # without search
    movers_score=np.int64,  # the same, for the seat that has just moved
    is_settled=np.bool_,  # search can add nothing
    action=np.int64,  # being searched
    killer=np.int64,  # the action that last refuted a move at this ply
    actions=(np.int64, MAX_LEGAL),
    priority=(np.int64, ACTIONS),
    score_after=(np.int64, ACTIONS),
)
_ESTIMATE = record_type(key=np.int64, score=np.int32, movers_score=np.int32)
_TRANSPOSITION = record_type(
    key=np.int64, low=np.int64, high=np.int64, depth=np.int32, action=np.int32
)
_WORKSPACE = record_type(
    races=PAWN_RACES,
    value=VALUE,
    transpositions=(_TRANSPOSITION, MOST_SLOTS),
    estimates=(_ESTIMATE, MOST_SLOTS),
    frames=(_FRAME, MAX_PLY + 1),
    history=(np.int64, MAX_PLAYERS, ACTIONS),  # how often each action has refuted a move
    bonus=(np.int64, ACTIONS),  # for a first move
    slot_mask=np.int64,
    salt=np.int64,
    seat=np.int64,
    first_moves=np.int64,  # how many of the root's actions to choose from
    contempt=np.float64,  # this and the next four are the style's
    fear=np.float64,
    hope=np.float64,
    rivals_moves=np.int64,
    rivals_margin=np.int64,
    nodes=np.int64,
    budget=np.int64,
    depth=np.int64,
    is_proving=np.bool_,
    best_action=np.int64,
    best_score=np.int64,
)

_threads = threading.local()


def workspace(weights: Mapping[str, np.ndarray]) -> Record:
    """This thread's workspace, holding these weights, which must never be changed in place."""
    if not hasattr(_threads, "work"):
        _threads.work, _threads.weights = new_record(_WORKSPACE), None
    if _threads.weights is not weights:
        for name in SHAPES:
            _threads.work["value"][name][...] = weights[name]
        _threads.weights = weights
    return _threads.work
