"""What compiled code does with the states and seats of any game."""

from ludi_envs.constants import State
from ludi_envs.jit.compilation import inlined


@inlined
def copy_row(source: State | tuple[int, ...], target: State) -> None:
    """Copy a state, or any row of numbers. A slice assignment is far slower to compile."""
    for index in range(len(source)):
        target[index] = source[index]


@inlined
def place_after(seat: int, other: int, players: int) -> int:
    """How many turns after `seat` the seat `other` plays."""
    return other - seat if other >= seat else other - seat + players


@inlined
def seat_after(seat: int, place: int, players: int) -> int:
    """The seat that plays `place` turns after `seat`, within one round."""
    return seat + place if seat + place < players else seat + place - players
