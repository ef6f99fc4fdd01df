"""What is known of a position's score: before its search, while its moves are tried, and after.

`low` and `high` are the searching seat's window. A frame's `alpha`, `beta` and `best` are the
mover's, so a rival's are negated.
"""

from ludi_agents.race.engine.ordering import list_moves, may_cut_short
from ludi_agents.race.engine.scores import INFINITE, PROVED, win_by
from ludi_agents.race.engine.workspace import NO_ACTION
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.jit.bits import count_bits
from ludi_envs.jit.compilation import inlined
from ludi_envs.jit.states import place_after
from ludi_envs.jit.structs import Struct
from ludi_envs.race.rules import RaceRules, is_placing, stages_left, turns_left
from ludi_envs.race.state import TURN

UNKNOWN = INFINITE + 1


@inlined
def known_score(rules: RaceRules, work: Struct, ply: int, depth: int, low: int, high: int) -> int:
    """A proved or stored score that spares the search at `ply`, or else `UNKNOWN`."""
    frame = work.frames[ply]
    if frame.score > PROVED and (frame.score >= high or not work.is_proving):
        return frame.score
    if frame.score < -PROVED:
        return frame.score
    quickest = _quickest_win(rules, work, frame.state)
    if quickest <= low:
        return quickest
    stored = work.transpositions[frame.key & work.slot_mask]
    if ply > 0 and stored.key == frame.key ^ work.salt:
        if stored.low >= high and (stored.depth >= depth or stored.low > PROVED):
            return stored.low
        if stored.high <= low and (stored.depth >= depth or stored.high < -PROVED):
            return stored.high
    return UNKNOWN


@inlined
def open_position(
    rules: RaceRules, work: Struct, ply: int, depth: int, low: int, high: int
) -> None:
    """Turn the window to the mover's side, and list the moves."""
    frame = work.frames[ply]
    if frame.state[TO_MOVE] == work.seat:
        frame.sign, frame.alpha, frame.beta = 1, low, high
        frame.is_selfish = False
    else:
        frame.sign, frame.alpha, frame.beta = -1, -high, -low
        frame.is_selfish = rules.players > 2 and not work.is_proving
    stored, hint = work.transpositions[frame.key & work.slot_mask], NO_ACTION
    if ply == 0:
        hint = work.best_action
    elif stored.key == frame.key ^ work.salt:
        hint = stored.action
    frame.best, frame.best_action = -INFINITE, hint
    list_moves(rules, work, ply, depth, hint)


@inlined
def pass_over(frame: Struct, place: int, reach: int) -> bool:
    """Count a poor move that has no depth left at its score without search. Returns whether so."""
    if reach > 0 or not may_cut_short(frame, place):
        return False
    score = frame.score_after[frame.action] + frame.bonus
    if score > frame.alpha:
        return False
    frame.best = max(frame.best, score)
    return True


@inlined
def window_after(frame: Struct, is_wide: bool) -> tuple[int, int]:
    """`low` and `high` after the move. A narrow window shows only whether it beats `alpha`."""
    top = frame.beta if is_wide else frame.alpha + 1
    if frame.sign > 0:
        return frame.alpha - frame.bonus, top - frame.bonus
    return -top, -frame.alpha


@inlined
def note_score(work: Struct, ply: int, depth: int, score: int) -> None:
    """Take in the score of the move just searched."""
    frame = work.frames[ply]
    if score > frame.best:
        frame.best, frame.best_action = score, frame.action
    if score > frame.alpha:
        frame.alpha = score
        if ply == 0:
            work.best_action, work.best_score = frame.action, score
        if score >= frame.beta:
            work.history[frame.state[TO_MOVE], frame.action] += depth * depth
            frame.killer = frame.action


@inlined
def close_position(work: Struct, ply: int, depth: int, low: int, high: int) -> int:
    """Store what the search at `ply` has found, and return its score."""
    frame = work.frames[ply]
    if ply == 0 and frame.best > low:
        work.best_action, work.best_score = frame.best_action, frame.best
    score = frame.sign * frame.best
    if frame.score > PROVED:
        score = max(score, frame.score)
    stored = work.transpositions[frame.key & work.slot_mask]
    stored.key, stored.depth, stored.action = frame.key ^ work.salt, depth, frame.best_action
    stored.low = score if score > low else -INFINITE
    stored.high = score if score < high else INFINITE
    return score


@inlined
def _quickest_win(rules: RaceRules, work: Struct, state: State) -> int:
    """The best score there can be: that of a stage on each of the searching seat's turns."""
    if is_placing(state):
        return INFINITE
    wait = place_after(state[TO_MOVE], work.seat, rules.players)
    plies = wait + 1 + (count_bits(stages_left(rules, state, work.seat)) - 1) * rules.players
    return win_by(state[TURN] + min(plies, turns_left(rules, state)))
