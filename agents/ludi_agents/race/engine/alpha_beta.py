"""Principal variation search, with iterative deepening and a transposition table.

The searching seat plays against all the others. With several rivals, each is selfish: it keeps to
the few moves that look best for itself, except where the search would otherwise claim a win.

Late and poor-looking moves are searched less deep. None is passed over in a position that looks
lost, so a score beyond `PROVED` is a proof.
"""

from typing import NamedTuple

import numpy as np

from ludi_agents.race.engine import bounds, ordering, pawn_race, scores
from ludi_agents.race.engine.distances import board_key
from ludi_agents.race.engine.scores import INFINITE, PLY, PROVED, WHOLE, enter, last_turn, win_by
from ludi_agents.race.engine.workspace import ACTIONS, MAX_PLY, MOST_SLOTS, NO_ACTION
from ludi_agents.race.routes import list_actions
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row
from ludi_envs.jit.structs import Struct
from ludi_envs.race.rules import RaceRules, count_slides, is_placing, turns_left
from ludi_envs.race.state import TOKENS, TURN, VISITED
from ludi_envs.randomness import below, derive

ALL_ACTIONS = np.empty(0, np.int64)

# When to solve a board's pawn race.
_NODES_A_BLOCK = 50  # what four of its layers count for
_SOLVING_PART = 0.8  # the most of the budget that it may take before any search
_NODES_AT_DEPTH_0 = 30  # a search is taken to cost this, and twice as much with each ply
_FIRST_MOVE_PLIES = 2  # after a first move, a board is solved this much sooner


class Style(NamedTuple):
    """Preferences, which no proof depends on. Bonuses go to first moves, and are parts of a win."""

    contempt: float = 0.0  # a draw counts for this part less than its share
    fear: float = 0.25  # the part that counts of an estimate below a draw that it can surely hold
    hope: float = 0.6  # the same, of one above a draw that the rival can surely hold
    haste: float = 0.02  # a bonus, times the move's score without search: gain now, not later
    landing: float = 0.005  # the bonus for landing on a stage
    variety: float = 0.0003  # the largest bonus that the key gives at random
    rivals_moves: int = 2  # how many moves each of several rivals tries
    rivals_margin: float = 0.05  # how much worse than its best they may look
    doubts_losses: bool = False  # a rival's win is bad, but can be outweighed


class Conclusion(NamedTuple):
    action: int
    score: int
    is_quickest: bool  # the score is a win, and none takes fewer turns
    is_drawn: bool  # neither seat can force a win


@compiled
def search(
    rules: RaceRules,
    work: Struct,
    state: State,
    actions: np.ndarray,
    bonuses: np.ndarray,
    key: int,
    nodes: int,
    style: Style,
) -> Conclusion:
    """Find the best of some legal actions, or of all if none is given.

    Each is scored once, however few the `nodes`. `bonuses`, by action, are parts of a win.
    """
    _begin(rules, work, state, actions, nodes, style)
    is_stalled = _solve_first_board(rules, work)
    _score_first_moves(rules, work, bonuses, key, style)
    is_drawn = is_stalled and abs(work.best_score) < PROVED
    if is_drawn or (work.frames[0].count == 1 and len(actions) == 0):
        work.budget = min(nodes, work.nodes + nodes // 8)
    deepest = min(turns_left(rules, state) + rules.players, MAX_PLY)
    floor = -INFINITE
    while work.nodes < work.budget and work.depth < deepest and work.best_score > -PROVED:
        if work.best_score > PROVED:
            if not work.is_proving:
                _begin_proving(work)
            if _is_quickest(work, state):
                break
            floor = win_by(last_turn(work.best_score)) + PLY // 2
        _search(rules, work, 0, work.depth + 1, floor, INFINITE)
        if work.nodes < work.budget:
            work.depth += 1
    action, score = work.best_action, work.best_score - work.bonus[work.best_action]
    return Conclusion(action, score, score > PROVED and _is_quickest(work, state), is_drawn)


@compiled
def _search(rules: RaceRules, work: Struct, ply: int, depth: int, low: int, high: int) -> int:
    """The score of the position at `ply` if it is between `low` and `high`, or else a bound."""
    frame = work.frames[ply]
    if depth <= 0 or frame.is_settled:
        return frame.score
    if _is_worth_solving(work, ply, depth):
        _solve_and_score_again(rules, work, ply)
    known = bounds.known_score(rules, work, ply, depth, low, high)
    if known != bounds.UNKNOWN:
        return known
    bounds.open_position(rules, work, ply, depth, low, high)
    for place in range(frame.count):
        ordering.pick_next(rules, work, ply, place)
        if ordering.is_too_poor_for_a_rival(work, frame, place):
            break
        reach = depth - 1 - ordering.reduction(rules, frame, place, depth)
        if bounds.pass_over(frame, place, reach):
            continue
        _make_move(rules, work, ply, place)
        is_wide = place == 0
        while True:  # a move that beats the best so far is searched again, deeper and then wider
            after_low, after_high = bounds.window_after(frame, is_wide)
            after = _search(rules, work, ply + 1, reach, after_low, after_high)
            if work.nodes >= work.budget:
                return 0
            score = frame.sign * after + frame.bonus
            if score > frame.alpha and reach < depth - 1:
                reach = depth - 1
            elif frame.alpha < score < frame.beta and not is_wide:
                is_wide = True
            else:
                break
        bounds.note_score(work, ply, depth, score)
        if frame.alpha >= frame.beta:
            break
    return bounds.close_position(work, ply, depth, low, high)


@inlined
def _make_move(rules: RaceRules, work: Struct, ply: int, place: int) -> None:
    frame = work.frames[ply]
    if ply == 0 and place > 0 and frame.best < -PROVED and not work.is_proving:
        # Should the budget end here, an untried move is better than a lost one.
        work.best_action = frame.action
        work.best_score = frame.score_after[frame.action] + frame.bonus
    enter(rules, work, ply, frame.action)


@inlined
def _begin(
    rules: RaceRules, work: Struct, state: State, actions: np.ndarray, nodes: int, style: Style
) -> None:
    """Forget the last search, and set up the root."""
    work.salt = work.value.distances.salt = derive(work.salt, 0)
    work.slot_mask = MOST_SLOTS - 1
    while work.slot_mask > 2 * nodes:  # a small search keeps within the processor's cache
        work.slot_mask //= 2
    work.seat, work.nodes, work.budget, work.depth = state[TO_MOVE], 0, nodes, 1
    work.contempt, work.fear, work.hope = style.contempt, style.fear, style.hope
    work.rivals_moves = style.rivals_moves
    work.rivals_margin = int(style.rivals_margin * WHOLE)
    work.is_proving, work.doubts_losses = False, style.doubts_losses
    for seat in range(rules.players):
        for action in range(ACTIONS):
            work.history[seat, action] = 0
    for ply in range(MAX_PLY):
        work.frames[ply].killer = NO_ACTION
    root = work.frames[0]
    copy_row(state, root.state)
    root.board_key = board_key(rules, state)
    root.key = root.position_key = scores.position_key(rules, state, root.board_key)
    root.score, root.is_settled = 0, False
    root.count = len(actions) or list_actions(rules, root.state, root.actions)
    for index in range(len(actions)):
        root.actions[index] = actions[index]
    pawn_race.begin(rules, work.races, state, work.salt)


@inlined
def _solve_first_board(rules: RaceRules, work: Struct) -> bool:
    """Solve the root's pawn race, budget allowing. Returns whether no win in it means a draw."""
    root, races = work.frames[0], work.races
    if not _can_afford(work, 1):
        return False
    _solve_pawn_race(rules, work, root)
    is_whole_game = races.may_pass and not rules.tiebreak and not is_placing(root.state)
    return is_whole_game and races.solutions[pawn_race.find(races, root.board_key)].complete


@inlined
def _score_first_moves(
    rules: RaceRules, work: Struct, bonuses: np.ndarray, key: int, style: Style
) -> None:
    """Give each first move its bonus, and note the one that is best without search."""
    root, child, seat = work.frames[0], work.frames[1], work.seat
    # With a token to spare, any slide may lead to a won pawn race, so each board is solved.
    solves_all = _can_afford(work, count_slides(rules, root.state)) and (
        root.state[TOKENS + seat] > root.state[TOKENS + 1 - seat]
    )
    work.best_score = -INFINITE
    for index in range(root.count):
        action = root.action = root.actions[index]
        enter(rules, work, 0, action)
        if solves_all and child.board_key != root.board_key and pawn_race.has_room(work.races):
            _solve_and_score_again(rules, work, 1)
        bonus = style.haste * min(max(child.score, 0), WHOLE)
        if child.state[VISITED + seat] != root.state[VISITED + seat]:
            bonus += style.landing * WHOLE
        bonus += style.variety * below(derive(key, action), WHOLE)
        work.bonus[action] = int(bonus + WHOLE * bonuses[action])
        if child.score + work.bonus[action] > work.best_score:
            work.best_action, work.best_score = action, child.score + work.bonus[action]


@inlined
def _begin_proving(work: Struct) -> None:
    """Start again with no estimates and no short cuts, to look for a quicker win than is found."""
    work.is_proving, work.depth, work.salt = True, 0, derive(work.salt, 0)
    work.budget = min(work.budget, work.nodes + work.budget // 2)


@inlined
def _is_quickest(work: Struct, root: State) -> bool:
    """Whether the search has ruled out a win one turn sooner. A leaf sees a win one ply on."""
    plies = last_turn(work.best_score) - root[TURN]
    if is_placing(root):
        plies += work.seat + 1
    searched = work.depth if work.is_proving else 0
    return plies - 2 <= searched + 1


@inlined
def _can_afford(work: Struct, boards: int) -> bool:
    cost = boards * work.races.blocks_each * _NODES_A_BLOCK
    return pawn_race.has_room(work.races) and cost <= _SOLVING_PART * work.budget


@inlined
def _is_worth_solving(work: Struct, ply: int, depth: int) -> bool:
    """Whether the board's pawn race costs less than the search that it would inform."""
    frame, races = work.frames[ply], work.races
    if ply == 0 or abs(frame.score) >= PROVED or not pawn_race.has_room(races):
        return False
    if ply == 1:
        depth += _FIRST_MOVE_PLIES
    cost = races.blocks_each * _NODES_A_BLOCK
    cost_in_room = races.blocks_each * work.budget // (pawn_race.ROOM // 2)
    return (
        max(cost, cost_in_room) <= _NODES_AT_DEPTH_0 << depth
        and work.nodes + cost < work.budget
        and pawn_race.find(races, frame.board_key) == pawn_race.UNSOLVED
    )


@inlined
def _solve_and_score_again(rules: RaceRules, work: Struct, ply: int) -> None:
    _solve_pawn_race(rules, work, work.frames[ply])
    enter(rules, work, ply - 1, work.frames[ply - 1].action)


@inlined
def _solve_pawn_race(rules: RaceRules, work: Struct, frame: Struct) -> None:
    pawn_race.solve(rules, work.races, frame.state, frame.board_key)
    work.nodes += work.races.blocks_each * _NODES_A_BLOCK
