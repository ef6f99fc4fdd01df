"""Principal variation search, with iterative deepening and a transposition table.

The searching seat plays against all the others. With several rivals, each keeps to the few moves
that look best for itself, except where the search would otherwise claim a win.

Late and poor-looking moves are searched less deep. None is passed over in a position that looks
lost, so a score beyond `PROVED` is a proof.
"""

from typing import Any, NamedTuple

import numpy as np

from ludi_agents.race.engine import pawn_race
from ludi_agents.race.engine.distances import board_key
from ludi_agents.race.engine.records import Record
from ludi_agents.race.engine.scores import (
    INFINITE,
    PROVED,
    WHOLE,
    enter,
    last_turn,
    position_key,
    win_by,
)
from ludi_agents.race.engine.workspace import ACTIONS, MAX_PLY, MOST_SLOTS, ROOT_PLY
from ludi_agents.race.routes import MAX_LEGAL, list_actions
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.bits import count_bits, leading_zeros
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.race.constants import STATE_SIZE, TOKENS, TURN, VISITED
from ludi_envs.race.rules import RaceRules, count_slides, is_placing, stages_left, turns_left
from ludi_envs.randomness import below, derive

ALL_ACTIONS = np.empty(0, np.int64)

_NO_ACTION = -1
_NO_LIMIT: Any = np.int64(INFINITE)

# When to solve a board's pawn race.
_NODES_A_BLOCK = 50  # what four of its layers count for
_SOLVING_PART = 0.8  # the most of the budget that it may take before any search
_NODES_AT_DEPTH_0 = 30  # a search is taken to cost this, and twice as much with each ply
_FIRST_MOVE_PLIES = 2  # after a first move, a board is solved this much sooner

# How many plies are taken off the search of a slide.
_LATE = 0.9  # by the logarithm of its place in the order
_LATE_AND_DEEP = 0.3  # more of those, by the logarithm of the depth
_BEHIND = 12  # for looking a whole win worse than the best move
_PAWN_PART = 0.5  # a pawn's move loses this part of as many
_LOGS = np.log(np.arange(1, MAX_LEGAL + 2))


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


class Outcome(NamedTuple):
    action: int
    score: int
    is_quickest: bool  # the score is a win, and none takes fewer turns
    is_drawn: bool  # neither seat can force a win


@compiled
def search(
    rules: RaceRules,
    work: Record,
    state: State,
    actions: np.ndarray,
    key: int,
    nodes: int,
    style: Style,
) -> Outcome:
    """The best of some legal actions, or of all if none is given.

    Each is scored once, however few the `nodes`.
    """
    _begin(rules, work, state, actions, nodes)
    root, races, is_drawn = work.frames[0], work.races, False
    work.contempt, work.fear, work.hope = style.contempt, style.fear, style.hope
    work.rivals_moves, work.rivals_margin = style.rivals_moves, int(style.rivals_margin * WHOLE)
    if _can_afford(work, 1):
        _solve_pawn_race(rules, work, root)
        solution = races.solutions[pawn_race.find(races, root.board_key)]
        is_drawn = races.may_pass and solution.complete
    _score_first_moves(rules, work, key, style)
    is_drawn &= abs(work.best_score) < PROVED and not (rules.tiebreak or is_placing(state))
    if is_drawn or (work.first_moves == 1 and len(actions) == 0):
        work.budget = min(nodes, work.nodes + nodes // 8)
    deepest, floor = min(turns_left(rules, state) + rules.players, MAX_PLY), -INFINITE
    while work.nodes < work.budget and work.depth < deepest and work.best_score > -PROVED:
        if work.best_score > PROVED:
            if not work.is_proving:
                _begin_proving(work)
            if _is_quickest(work, state):
                break
            floor = win_by(last_turn(work.best_score)) + WHOLE // 2
        work.depth += 1
        _search(rules, work, ROOT_PLY, work.depth, floor, _NO_LIMIT)
        work.depth -= work.nodes >= work.budget
    action, score = work.best_action, work.best_score - work.bonus[work.best_action]
    return Outcome(action, score, score > PROVED and _is_quickest(work, state), is_drawn)


@inlined
def _score_first_moves(rules: RaceRules, work: Record, key: int, style: Style) -> None:
    """With a token to spare, any slide may lead to a won pawn race, so each board is solved."""
    root, child = work.frames[0], work.frames[1]
    solves_all = _can_afford(work, count_slides(rules, root.state)) and (
        root.state[TOKENS + work.seat] > root.state[TOKENS + 1 - work.seat]
    )
    work.best_score = -INFINITE
    for index in range(work.first_moves):
        action = root.actions[index]
        enter(rules, work, ROOT_PLY, action)
        if solves_all and child.board_key != root.board_key and pawn_race.has_room(work.races):
            _solve_pawn_race(rules, work, child)
            enter(rules, work, ROOT_PLY, action)
        lands = child.state[VISITED + work.seat] != root.state[VISITED + work.seat]
        gain = style.haste * min(max(child.score, 0), WHOLE) + style.landing * WHOLE * lands
        work.bonus[action] = int(gain + style.variety * below(derive(key, action), WHOLE))
        if child.score + work.bonus[action] > work.best_score:
            work.best_action, work.best_score = action, child.score + work.bonus[action]


@inlined
def _begin(rules: RaceRules, work: Record, state: State, actions: np.ndarray, nodes: int) -> None:
    work.salt = work.value.distances.salt = derive(work.salt, 0)
    work.slot_mask = min(1 << 64 - leading_zeros(nodes), MOST_SLOTS) - 1
    work.seat, work.nodes, work.budget, work.depth = state[TO_MOVE], 0, nodes, 1
    work.is_proving = False
    for seat in range(rules.players):
        for action in range(ACTIONS):
            work.history[seat, action] = 0
    for ply in range(MAX_PLY):
        work.frames[ply].killer = _NO_ACTION
    root = work.frames[0]
    for entry in range(STATE_SIZE):
        root.state[entry] = state[entry]
    root.board_key = board_key(rules, state)
    root.key = root.position_key = position_key(rules, state, root.board_key)
    root.score, root.is_settled = 0, False
    work.first_moves = (
        len(actions) if len(actions) else list_actions(rules, root.state, root.actions)
    )
    for index in range(len(actions)):
        root.actions[index] = actions[index]
    pawn_race.begin(rules, work.races, state, work.salt)


@inlined
def _begin_proving(work: Record) -> None:
    """A win is found. Start again with no estimates and no short cuts, in search of a quicker."""
    work.is_proving, work.depth, work.salt = True, 0, derive(work.salt, 0)
    work.budget = min(work.budget, work.nodes + work.budget // 2)


@inlined
def _is_quickest(work: Record, root: State) -> bool:
    """Whether the search has ruled out a win one turn sooner. A leaf sees a win one ply on."""
    plies = last_turn(work.best_score) - root[TURN] + (work.seat + 1) * is_placing(root)
    return plies - 2 <= work.depth * work.is_proving + 1


@inlined
def _can_afford(work: Record, boards: int) -> bool:
    cost = boards * work.races.blocks_each * _NODES_A_BLOCK
    return pawn_race.has_room(work.races) and cost <= _SOLVING_PART * work.budget


@inlined
def _solve_pawn_race(rules: RaceRules, work: Record, frame: Record) -> None:
    pawn_race.solve(rules, work.races, frame.state, frame.board_key)
    work.nodes += work.races.blocks_each * _NODES_A_BLOCK


@compiled
def _search(rules: RaceRules, work: Record, ply: int, depth: int, low: int, high: int) -> int:
    """The score of the position at `ply` if it is between `low` and `high`, or else a bound."""
    frame = work.frames[ply]
    if depth <= 0 or frame.is_settled:
        return frame.score
    if abs(frame.score) < PROVED and _is_worth_solving(work, ply, depth):
        _solve_pawn_race(rules, work, frame)
        enter(rules, work, ply - 1, work.frames[ply - 1].action)
    proved_low = frame.score if frame.score > PROVED else -INFINITE
    proved_high = frame.score if frame.score < -PROVED else _quickest_win(rules, work, frame.state)
    stored, hint = work.transpositions[frame.key & work.slot_mask], _NO_ACTION
    if proved_low >= high or (proved_low > PROVED and not work.is_proving):
        return proved_low
    if proved_high <= low or proved_high < -PROVED:
        return proved_high
    if ply == 0:
        hint = work.best_action
    elif stored.key == frame.key ^ work.salt:
        hint = stored.action
        if stored.low >= high and (stored.depth >= depth or stored.low > PROVED):
            return stored.low
        if stored.high <= low and (stored.depth >= depth or stored.high < -PROVED):
            return stored.high

    # From here on, scores are the mover's.
    mover = frame.state[TO_MOVE]
    sign = 1 if mover == work.seat else -1
    alpha, beta = (low, high) if sign > 0 else (-high, -low)
    is_selfish = sign < 0 and rules.players > 2 and not work.is_proving
    count = _list_by_history(rules, work, ply, hint)
    first_ranked = 0 if is_selfish else count if depth == 1 or work.is_proving else int(hint >= 0)
    best, best_action, leader = -INFINITE, hint, 0
    for index in range(count):
        if index == first_ranked:
            leader = _rank(rules, work, ply, index, count, is_selfish)
        action = _pick_next(frame, index, count)
        bonus, reduction = work.bonus[action] if ply == 0 else 0, 0
        if index >= first_ranked and best > -PROVED:
            behind = (leader if is_selfish else max(leader, best)) - frame.priority[action]
            if is_selfish and (index >= work.rivals_moves or behind > work.rivals_margin):
                break
            reduction = _reduction(rules, action, index, depth, behind)
            score = sign * frame.score_after[action] + bonus
            if reduction >= depth - 1 and score <= alpha:
                best = max(best, score)
                continue
        if ply == 0 and index and best < -PROVED and not work.is_proving:
            # Should the budget end here, an untried move is better than a lost one.
            work.best_action, work.best_score = action, frame.score_after[action] + bonus
        frame.action = action
        enter(rules, work, ply, action)
        full = depth - 1
        reach, top = full - reduction, beta if index == 0 else alpha + 1
        while True:
            window = (alpha - bonus, top - bonus) if sign > 0 else (-top, -alpha)
            score = sign * _search(rules, work, ply + 1, reach, window[0], window[1]) + bonus
            if work.nodes >= work.budget:
                return 0
            if score <= alpha or (reach == full and (top == beta or score >= beta)):
                break
            reach, top = full, top if reach < full else beta
        if score > best:
            best, best_action = score, action
        if score > alpha:
            alpha = score
            if ply == 0:
                work.best_action, work.best_score = action, score
            if score >= beta:
                work.history[mover, action] += depth * depth
                frame.killer = action
                break
    if ply == 0 and best > low:
        work.best_action, work.best_score = best_action, best
    best = max(sign * best, proved_low)
    stored.key, stored.depth, stored.action = frame.key ^ work.salt, depth, best_action
    stored.low, stored.high = best if best > low else -INFINITE, best if best < high else INFINITE
    return best


@inlined
def _reduction(rules: RaceRules, action: int, place: int, depth: int, behind: int) -> int:
    late = _LOGS[place] * (_LATE + _LATE_AND_DEEP * _LOGS[depth - 1])
    plies = late + _BEHIND * min(behind, WHOLE) / WHOLE
    return int(plies * (_PAWN_PART if action < rules.size * rules.size else 1))


@inlined
def _is_worth_solving(work: Record, ply: int, depth: int) -> bool:
    """Whether the board's pawn race costs less than the search that it would inform."""
    races = work.races
    if ply == 0 or not pawn_race.has_room(races):
        return False
    cost = races.blocks_each * _NODES_A_BLOCK
    price = max(cost, races.blocks_each * work.budget // 512)
    return (
        price <= _NODES_AT_DEPTH_0 * (1 << min(depth + _FIRST_MOVE_PLIES * (ply == 1), 40))
        and work.nodes + cost < work.budget
        and pawn_race.find(races, work.frames[ply].board_key) == pawn_race.UNSOLVED
    )


@inlined
def _quickest_win(rules: RaceRules, work: Record, state: State) -> int:
    """No score can be better than a stage on each of the searching seat's turns."""
    if is_placing(state):
        return INFINITE
    wait = work.seat - state[TO_MOVE] + rules.players * (work.seat < state[TO_MOVE])
    plies = wait + 1 + (count_bits(stages_left(rules, state, work.seat)) - 1) * rules.players
    return win_by(state[TURN] + min(plies, turns_left(rules, state)))


@inlined
def _list_by_history(rules: RaceRules, work: Record, ply: int, hint: int) -> int:
    """List the actions, to be tried in this order: `hint`, the killer, the pawn's, the slides."""
    frame = work.frames[ply]
    count = list_actions(rules, frame.state, frame.actions) if ply else work.first_moves
    for index in range(count):
        action = frame.actions[index]
        tier = 4 * (action == hint) + 2 * (action == frame.killer) + (action < rules.size**2)
        frame.priority[action] = (tier << 48) + work.history[frame.state[TO_MOVE], action]
    return count


@inlined
def _rank(rules: RaceRules, work: Record, ply: int, first: int, count: int, selfish: bool) -> int:
    """Give the actions from `first` on their scores as priorities, and return the highest."""
    frame, child, leader = work.frames[ply], work.frames[ply + 1], -INFINITE
    sign = 1 if frame.state[TO_MOVE] == work.seat else -1
    for index in range(first, count):
        action = frame.actions[index]
        enter(rules, work, ply, action)
        frame.score_after[action] = child.score
        frame.priority[action] = child.movers_score if selfish else sign * child.score
        leader = max(leader, frame.priority[action])
    return leader


@inlined
def _pick_next(frame: Record, index: int, count: int) -> int:
    """Bring the action of highest priority among those from `index` on to that place."""
    best, highest = index, -INFINITE
    for other in range(index, count):
        priority = frame.priority[frame.actions[other]]
        best, highest = other if priority > highest else best, max(priority, highest)
    frame.actions[index], frame.actions[best] = frame.actions[best], frame.actions[index]
    return frame.actions[index]
