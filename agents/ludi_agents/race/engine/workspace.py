"""All that a search works with, in one struct for each thread.

Nothing in it outlives a search: each stored key is salted anew, so a move never depends on the
searches before it, and no table needs clearing.
"""

import threading
from collections.abc import Mapping

import numpy as np

from ludi_agents.race.engine.pawn_race import PAWN_RACES
from ludi_agents.race.engine.value import SHAPES, VALUE
from ludi_agents.race.routes import MAX_LEGAL
from ludi_envs.jit.structs import Struct, new_struct, struct_type
from ludi_envs.race.constants import MAX_CELLS, MAX_PLAYERS
from ludi_envs.race.state import STATE_SIZE

MAX_PLY = 32
MOST_SLOTS = 2**20
ACTIONS = 5 * MAX_CELLS + 1
NO_ACTION = -1

# A position on the line being searched.
_FRAME = struct_type(
    state=(np.int64, STATE_SIZE),
    board_key=np.int64,
    position_key=np.int64,  # of all but the turn
    key=np.int64,
    score=np.int64,  # the searching seat's, without search
    movers_score=np.int64,  # the same, for the seat that has just moved
    is_settled=np.bool_,  # search can add nothing
    # The rest serve the search of its moves, and their scores are the mover's.
    sign=np.int64,  # turns the searching seat's score into the mover's
    is_selfish=np.bool_,  # the mover is one of several rivals
    alpha=np.int64,
    beta=np.int64,
    best=np.int64,
    best_action=np.int64,
    action=np.int64,  # being searched
    bonus=np.int64,  # for that action
    killer=np.int64,  # the action that last refuted a move at this ply
    count=np.int64,
    first_ranked=np.int64,  # the place in `actions` from which they are ordered by their scores
    top_priority=np.int64,  # among those
    actions=(np.int64, MAX_LEGAL),
    priority=(np.int64, ACTIONS),
    score_after=(np.int64, ACTIONS),  # without search
)
_ESTIMATE = struct_type(key=np.int64, score=np.int32, movers_score=np.int32)
_TRANSPOSITION = struct_type(
    key=np.int64, low=np.int64, high=np.int64, depth=np.int32, action=np.int32
)
_WORKSPACE = struct_type(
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
    contempt=np.float64,  # this and the next five are the style's
    fear=np.float64,
    hope=np.float64,
    rivals_moves=np.int64,
    rivals_margin=np.int64,
    doubts_losses=np.bool_,
    nodes=np.int64,
    budget=np.int64,
    depth=np.int64,
    is_proving=np.bool_,
    best_action=np.int64,
    best_score=np.int64,
)

_threads = threading.local()


def workspace(weights: Mapping[str, np.ndarray]) -> Struct:
    """This thread's workspace, holding these weights, which must never be changed in place."""
    if not hasattr(_threads, "work"):
        _threads.work, _threads.weights = new_struct(_WORKSPACE), None
    if _threads.weights is not weights:
        for name in SHAPES:
            _threads.work["value"][name][...] = weights[name]
        _threads.weights = weights
    return _threads.work
