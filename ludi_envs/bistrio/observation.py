"""What a Bistrio player sees."""

import functools

import numpy as np

from ludi_envs.bistrio.constants import (
    MAX_PLAYERS,
    MAX_ROLLS,
    MAX_ROUNDS,
    MAX_TOTAL,
    N_DICE,
    TOP_SCORE,
)
from ludi_envs.bistrio.dice import lay_dice
from ludi_envs.bistrio.rules import BistrioRules, is_finished
from ludi_envs.bistrio.state import DICE, LOCKED, ROLLS, ROUND, SCORE, STATE_SIZE, TOTALS
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.jit.bits import has_bit
from ludi_envs.jit.compilation import inlined
from ludi_envs.jit.states import place_after
from ludi_envs.observation import Field, Layout

POINTS_UNIT = 64
ROUNDS_UNIT = 8


@functools.cache
def layout(top_score: int) -> Layout:
    most = max(top_score, TOP_SCORE)  # fewer points keep the usual space
    return Layout(
        Field("dice", (N_DICE, 6), 0, 1, "each die's face, one-hot"),
        Field("locked", (N_DICE,), 0, 1, "1 for a die that is set aside"),
        Field("score", (), 0, most, "the points of the dice as they lie"),
        Field("rolls", (), 1, 2 * MAX_ROLLS, "throws made this turn"),
        Field("round", (), 0, MAX_ROUNDS, "rounds completed", ROUNDS_UNIT),
        Field("rounds_left", (), 0, MAX_ROUNDS, "rounds to play, this one included", ROUNDS_UNIT),
        Field("target", (), 0, MAX_TOTAL, "the total that ends the game, or 0", POINTS_UNIT),
        Field("players", (), 1, MAX_PLAYERS, "seats at the table"),
        Field("seat", (), 0, MAX_PLAYERS - 1, "the observer's seat"),
        Field("to_move", (), 0, MAX_PLAYERS - 1, "the seat to move, counted from the observer's"),
        Field(
            "totals",
            (MAX_PLAYERS,),
            0,
            MAX_TOTAL + most * MAX_ROUNDS,
            "banked points: the observer's, then the others' in playing order; 0 for an empty seat",
            POINTS_UNIT,
        ),
    )


LAYOUT = layout(TOP_SCORE)
_AT = LAYOUT.starts()
_SIZE = LAYOUT.size


@inlined
def observe(rules: BistrioRules, state: State, seat: int, observation: np.ndarray) -> None:
    for index in range(_SIZE):
        observation[index] = 0
    for die in range(N_DICE):
        observation[_AT.dice + 6 * die + state[DICE + die] - 1] = 1
    if state[LOCKED]:
        for die in range(N_DICE):
            observation[_AT.locked + die] = has_bit(state[LOCKED], die)
    observation[_AT.score] = state[SCORE]
    observation[_AT.rolls] = state[ROLLS]
    observation[_AT.round] = state[ROUND] / ROUNDS_UNIT
    observation[_AT.rounds_left] = (rules.rounds - state[ROUND]) / ROUNDS_UNIT
    observation[_AT.target] = rules.target / POINTS_UNIT
    observation[_AT.players] = rules.players
    observation[_AT.seat] = seat
    observation[_AT.to_move] = place_after(seat, state[TO_MOVE], rules.players)
    for other in range(rules.players):
        place = place_after(seat, other, rules.players)
        observation[_AT.totals + place] = state[TOTALS + other] / POINTS_UNIT


@inlined
def restore(rules: BistrioRules, observation: np.ndarray, state: State) -> int:
    for index in range(STATE_SIZE):
        state[index] = 0
    for die in range(N_DICE):
        face = 1
        for other in range(1, 6):
            face += other * int(observation[_AT.dice + 6 * die + other])
        state[DICE + die] = min(face, 6)
        state[LOCKED] |= int(observation[_AT.locked + die]) << die
    lay_dice(rules.scores, state, 0, 0)  # throws none, but sorts and scores them
    seat = int(observation[_AT.seat]) % rules.players
    state[ROLLS] = int(observation[_AT.rolls])
    state[ROUND] = int(observation[_AT.round] * ROUNDS_UNIT)
    state[TO_MOVE] = (seat + int(observation[_AT.to_move])) % rules.players
    for place in range(rules.players):
        total = int(observation[_AT.totals + place] * POINTS_UNIT)
        state[TOTALS + (seat + place) % rules.players] = total
    state[OVER] = is_finished(rules, state)
    return seat
