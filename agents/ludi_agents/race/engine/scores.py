"""Making a position, and scoring it without search.

A score is the searching seat's share of the win times `WHOLE`, or beyond `PROVED` either way if
that seat is sure to win or to lose. Then it counts the turn by which the game will end.
"""

from ludi_agents.race.engine import pawn_race
from ludi_agents.race.engine.distances import board_key
from ludi_agents.race.engine.value import evaluate
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit.bits import count_bits, has_bit, lowest_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row
from ludi_envs.jit.structs import Struct
from ludi_envs.race.rules import RaceRules, is_placing, pawn_targets, play, share, stages_left
from ludi_envs.race.state import PAWNS, STAGES, TOKENS, TURN, VISITED
from ludi_envs.randomness import derive

WHOLE = 1 << 24
PLY = 8 * WHOLE  # what a sure win loses by coming one ply later: more than any bonus
_WIN = 1 << 50
PROVED, INFINITE = _WIN // 2, 2 * _WIN


@inlined
def win_by(turn: int) -> int:
    return _WIN - turn * PLY


@inlined
def last_turn(score: int) -> int:
    """The turn by which a proved score says that the game will end."""
    return (_WIN - abs(score) + PLY // 2) // PLY


@inlined
def position_key(rules: RaceRules, state: State, board: int) -> int:
    key = board + state[TO_MOVE]
    for seat in range(rules.players):
        pawn_byte = state[PAWNS + seat] & 0xFF
        key = derive(key, (state[TOKENS + seat] << 16) | (state[VISITED + seat] << 8) | pawn_byte)
    return key


@compiled
def enter(rules: RaceRules, work: Struct, ply: int, action: int) -> None:
    """Make and score the position after an action at `ply`."""
    parent, frame = work.frames[ply], work.frames[ply + 1]
    copy_row(parent.state, frame.state)
    play(rules, frame.state, action, 0)
    is_slide = action >= rules.size * rules.size
    frame.board_key = board_key(rules, frame.state) if is_slide else parent.board_key
    frame.position_key = position_key(rules, frame.state, frame.board_key)
    frame.key = derive(frame.position_key, frame.state[TURN])
    work.nodes += 1
    _score(rules, work, ply + 1)


@inlined
def _score(rules: RaceRules, work: Struct, ply: int) -> None:
    frame, moved = work.frames[ply], work.frames[ply - 1].state[TO_MOVE]
    state = frame.state
    frame.is_settled = True
    if state[OVER]:
        frame.score = _doubted(work, _final_score(rules, work, state, work.seat))
        frame.movers_score = _final_score(rules, work, state, moved)
        return
    if _can_finish(rules, state):
        _write_win(work, frame, moved, state[TO_MOVE], state[TURN] + 1)
        return
    frame.is_settled = False
    solution = pawn_race.find(work.races, frame.board_key)
    if solution != pawn_race.UNSOLVED and not is_placing(state):
        for seat in range(2):
            plies = pawn_race.plies_to_win(rules, work.races, solution, state, seat)
            if plies:
                _write_win(work, frame, moved, seat, state[TURN] + plies)
                return
    if work.is_proving:
        frame.score = frame.movers_score = 0
    elif _repeats(rules, work, ply):
        frame.is_settled = True  # those who repeat a position once can do so to the end
        frame.score = _stalled_score(rules, work, state, work.seat)
        frame.movers_score = _stalled_score(rules, work, state, moved)
    else:
        _write_estimate(rules, work, frame, moved)
        if solution != pawn_race.UNSOLVED and not rules.tiebreak:
            _lean_to_a_draw(rules, work, frame)


@inlined
def _can_finish(rules: RaceRules, state: State) -> bool:
    """Whether the seat to move can win the race at once."""
    left = stages_left(rules, state, state[TO_MOVE])
    if count_bits(left) != 1 or is_placing(state):
        return False
    return has_bit(pawn_targets(rules, state), state[STAGES + lowest_bit(left)]) == 1


@inlined
def _repeats(rules: RaceRules, work: Struct, ply: int) -> bool:
    """Whether the position at `ply` has stood on the line before."""
    earlier = ply - rules.players
    while earlier >= 0 and work.frames[earlier].position_key != work.frames[ply].position_key:
        earlier -= rules.players
    return earlier >= 0


@inlined
def _write_estimate(rules: RaceRules, work: Struct, frame: Struct, moved: int) -> None:
    """Score the position by the learned value."""
    estimate = work.estimates[frame.key & work.slot_mask]
    if estimate.key != frame.key ^ work.salt:
        evaluate(rules, work.value, frame.state, frame.board_key)
        chances = work.value.chances
        draw = chances[rules.players] / rules.players
        estimate.key = frame.key ^ work.salt
        estimate.score = WHOLE * (chances[work.seat] + (1 - work.contempt) * draw)
        estimate.movers_score = WHOLE * (chances[moved] + draw)
    frame.score, frame.movers_score = estimate.score, estimate.movers_score


@inlined
def _lean_to_a_draw(rules: RaceRules, work: Struct, frame: Struct) -> None:
    """Bring an estimate nearer a draw, in a position whose pawn race nobody wins.

    There a seat with as many tokens as its rival can hold the draw.
    """
    draw = _stalled_score(rules, work, frame.state, work.seat)
    spare_tokens = frame.state[TOKENS + work.seat] - frame.state[TOKENS + 1 - work.seat]
    if frame.score < draw and spare_tokens >= 0:
        frame.score = draw + int(work.fear * (frame.score - draw))
    elif frame.score > draw and spare_tokens <= 0:
        frame.score = draw + int(work.hope * (frame.score - draw))


@inlined
def _write_win(work: Struct, frame: Struct, moved: int, winner: int, turn: int) -> None:
    frame.score = _doubted(work, win_by(turn) if winner == work.seat else -win_by(turn))
    frame.movers_score = win_by(turn) if winner == moved else -win_by(turn)


@inlined
def _doubted(work: Struct, score: int) -> int:
    """Turn a proved loss into a score just below 0, if the style doubts losses. Sooner is worse."""
    if score > -PROVED or not work.doubts_losses:
        return score
    plies = last_turn(score) - work.frames[0].state[TURN] + 1
    return -WHOLE // (plies * plies)


@compiled
def _final_score(rules: RaceRules, work: Struct, state: State, seat: int) -> int:
    part = share(rules, state, seat)
    if 0 < part < 1:
        return _stalled_score(rules, work, state, seat)
    return win_by(state[TURN]) if part == 1 else -win_by(state[TURN])


@compiled
def _stalled_score(rules: RaceRules, work: Struct, state: State, seat: int) -> int:
    """The score if nothing more were to happen before the turn limit."""
    part = share(rules, state, seat)
    if part == 1 / rules.players and seat == work.seat:
        return int(WHOLE * part * (1 - work.contempt))
    return int(WHOLE * part)
