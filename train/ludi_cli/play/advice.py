"""What a solver or `expert` says of a position, and of a whole game, in words."""

from typing import NamedTuple

import numpy as np

from ludi_agents.advice import advise, costliest_moves
from ludi_cli.play.history import History
from ludi_cli.play.names import short_name
from ludi_envs.constants import State

_VALUES_SHOWN = 5
_MISTAKES_A_SEAT = 3


class Hint(NamedTuple):
    action: int
    words: str
    proof: str
    """What is proved of the position, if anything."""
    title: str
    """Says whether `values` are exact."""
    values: list[tuple[int, str, str]]
    """The best moves and the hinted one, as action, words and value. Empty if nothing can tell."""


class Mistake(NamedTuple):
    step: int
    """The step before the move, where the choice is seen."""
    words: str


def explain(history: History, state: State, spec: str, action: int) -> Hint:
    """The hint that `spec` would play `action`, beside the best moves."""
    game, advice = history.game, advise(history.game, state, action)
    hinted = game.describe(state, action)
    sentence = f"{short_name(spec)} would {hinted}."
    if advice is None:
        return Hint(action, sentence, "", "", [])
    # Rerolling either of two like dice is one move, so moves are told apart by their words.
    values: dict[str, tuple[int, str, str]] = {}
    for other, _, value in advice.moves:
        words = game.describe(state, other)
        if len(values) < _VALUES_SHOWN or words == hinted:
            values.setdefault(words, (action if words == hinted else other, words, value))
    name = history.names[game.to_move(state)]
    proof = f"Proved: {name} {advice.proof}." if advice.proof else ""
    title = "Exact values, best first" if advice.exact else "Estimates by expert, best first"
    return Hint(action, sentence, proof, title, list(values.values()))


def mistakes(history: History) -> list[Mistake]:
    """Each seat's costliest moves, the costliest first. A stand-in's are of no interest."""
    game, actions = history.game, history.actions
    if not actions:
        return []
    states = np.array([history.moments[step].state for step in history.steps_before])
    found, room = [], [_MISTAKES_A_SEAT] * game.players
    for costly in costliest_moves(game, states, actions, len(actions)):
        state = states[costly.ply]
        seat = game.to_move(state)
        if room[seat] and not history.has_stand_in(seat, costly.ply):
            room[seat] -= 1
            words = (
                f"{history.names[seat]} chooses to {game.describe(state, actions[costly.ply])}, "
                f"which {costly.words}. Better: {game.describe(state, costly.best_action)}."
            )
            found.append(Mistake(history.steps_before[costly.ply], words))
    return found
