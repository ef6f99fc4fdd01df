"""Making a position, and scoring it without search.

A score is the searching seat's share of the win times `WHOLE`, or beyond `PROVED` either way if
that seat is sure to win or to lose. Then it counts the turn by which the game will end.
"""

from ludi_agents.race.engine import pawn_race
from ludi_agents.race.engine.distances import board_key
from ludi_agents.race.engine.records import Record
from ludi_agents.race.engine.value import NO_LUCK, evaluate
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit.bits import count_bits, has_bit, lowest_bit
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.race.constants import PAWNS, STAGES, STATE_SIZE, TOKENS, TURN, VISITED
from ludi_envs.race.rules import (
    RaceRules,
    is_placing,
    landings,
    play,
    rival_pawns,
    share,
    stages_left,
)
from ludi_envs.randomness import derive

WHOLE = 1 << 24
_WIN = 1 << 50
PROVED, INFINITE = _WIN // 2, 2 * _WIN


@inlined
def win_by(turn: int) -> int:
    return _WIN - turn * WHOLE


@inlined
def last_turn(score: int) -> int:
    return (_WIN - abs(score) + WHOLE // 2) // WHOLE


@inlined
def _can_finish(rules: RaceRules, state: State, seat: int) -> bool:
    """Whether one move would win the race for `seat`."""
    left = stages_left(rules, state, seat)
    if count_bits(left) != 1 or is_placing(state):
        return False
    targets = landings(rules, state, state[PAWNS + seat], rival_pawns(rules, state, seat))
    return has_bit(targets, state[STAGES + lowest_bit(left)]) == 1


@inlined
def position_key(rules: RaceRules, state: State, board: int) -> int:
    key = board + state[TO_MOVE]
    for seat in range(rules.players):
        standing = (state[TOKENS + seat] << 8 | state[VISITED + seat]) << 8
        key = derive(key, standing | state[PAWNS + seat] & 255)
    return key


@compiled
def enter(rules: RaceRules, work: Record, ply: int, action: int) -> None:
    """Make and score the position after an action at `ply`."""
    parent, frame = work.frames[ply], work.frames[ply + 1]
    for entry in range(STATE_SIZE):
        frame.state[entry] = parent.state[entry]
    play(rules, frame.state, action, NO_LUCK)
    is_slide = action >= rules.size * rules.size
    frame.board_key = board_key(rules, frame.state) if is_slide else parent.board_key
    frame.position_key = position_key(rules, frame.state, frame.board_key)
    frame.key = derive(frame.position_key, frame.state[TURN])
    work.nodes += 1
    _score(rules, work, ply + 1)


@inlined
def _score(rules: RaceRules, work: Record, ply: int) -> None:
    frame, moved = work.frames[ply], work.frames[ply - 1].state[TO_MOVE]
    state = frame.state
    mover, turn = state[TO_MOVE], state[TURN]
    frame.is_settled = True
    if state[OVER]:
        frame.score = _final_score(rules, work, state, work.seat)
        frame.movers_score = _final_score(rules, work, state, moved)
        return
    if _can_finish(rules, state, mover):
        _write_win(work, frame, moved, mover, turn + 1)
        return
    frame.is_settled = False
    solved = pawn_race.find(work.races, frame.board_key)
    for seat in range(0 if solved == pawn_race.UNSOLVED or is_placing(state) else 2):
        plies = pawn_race.plies_to_win(rules, work.races, solved, state, seat)
        if plies:
            _write_win(work, frame, moved, seat, turn + plies)
            return
    if work.is_proving:
        frame.score = frame.movers_score = 0
        return
    for earlier in range(ply - rules.players, -1, -rules.players):
        if work.frames[earlier].position_key == frame.position_key:
            frame.is_settled = True  # those who repeat a position once can do so to the end
            frame.score = _stalled_score(rules, work, state, work.seat)
            frame.movers_score = _stalled_score(rules, work, state, moved)
            return
    estimate = work.estimates[frame.key & work.slot_mask]
    if estimate.key != frame.key ^ work.salt:
        evaluate(rules, work.value, state, frame.board_key)
        chances = work.value.chances
        draw = chances[rules.players] / rules.players
        estimate.key = frame.key ^ work.salt
        estimate.score = WHOLE * (chances[work.seat] + (1 - work.contempt) * draw)
        estimate.movers_score = WHOLE * (chances[moved] + draw)
    frame.score, frame.movers_score = estimate.score, estimate.movers_score
    if solved != pawn_race.UNSOLVED and not rules.tiebreak:
        # Nobody wins the pawn race, so a seat with as many tokens as its rival can hold the draw.
        draw = _stalled_score(rules, work, state, work.seat)
        spare_tokens = state[TOKENS + work.seat] - state[TOKENS + 1 - work.seat]
        if frame.score < draw and spare_tokens >= 0:
            frame.score = draw + int(work.fear * (frame.score - draw))
        elif frame.score > draw and spare_tokens <= 0:
            frame.score = draw + int(work.hope * (frame.score - draw))


@inlined
def _write_win(work: Record, frame: Record, moved: int, winner: int, turn: int) -> None:
    frame.score = win_by(turn) if winner == work.seat else -win_by(turn)
    frame.movers_score = win_by(turn) if winner == moved else -win_by(turn)


@inlined
def _final_score(rules: RaceRules, work: Record, state: State, seat: int) -> int:
    part = share(rules, state, seat)
    if 0 < part < 1:
        return _stalled_score(rules, work, state, seat)
    return win_by(state[TURN]) if part else -win_by(state[TURN])


@inlined
def _stalled_score(rules: RaceRules, work: Record, state: State, seat: int) -> int:
    """The score if nothing more were to happen before the turn limit."""
    part = share(rules, state, seat)
    is_draw = part == 1 / rules.players and seat == work.seat
    return int(WHOLE * part * (1 - work.contempt * is_draw))
