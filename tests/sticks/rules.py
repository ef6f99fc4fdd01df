"""Action 0 passes, and is only offered at the end. Actions 1 to 3 take that many sticks."""

from typing import NamedTuple

from ludi_envs.constants import COMMON_SIZE, OVER, TO_MOVE
from ludi_envs.jit.compilation import inlined
from ludi_envs.observation import Field, Layout
from ludi_envs.randomness import below, derive

LEFT = COMMON_SIZE
STATE_SIZE = LEFT + 1
MOST_TAKEN, MAX_PILE, MAX_PLAYERS = 3, 30, 4

LAYOUT = Layout(
    Field("left", (), 0, MAX_PILE, "sticks on the table"),
    Field("seat", (), 0, MAX_PLAYERS - 1, "the observer's seat"),
    Field("to_move", (), 0, MAX_PLAYERS - 1, "the seat to move, or the winner"),
)


class SticksRules(NamedTuple):
    players: int
    pile: int


@inlined
def start(rules, state, key):
    state[TO_MOVE] = state[OVER] = 0
    state[LEFT] = rules.pile - below(derive(key, 0), MOST_TAKEN + 1)


@inlined
def is_legal(rules, state, action):
    return 1 <= action <= state[LEFT]


@inlined
def is_valid(rules, state):
    return 0 <= state[LEFT] <= rules.pile and state[OVER] == (state[LEFT] == 0)


@inlined
def random_action(rules, state, key):
    return 1 + below(derive(key, 0), min(state[LEFT], MOST_TAKEN))


@inlined
def play(rules, state, action, luck):
    state[LEFT] -= action
    state[OVER] = state[LEFT] == 0
    if not state[OVER]:
        state[TO_MOVE] = (state[TO_MOVE] + 1) % rules.players
    return 0


@inlined
def share(rules, state, seat):
    return 1.0 * (seat == state[TO_MOVE])


@inlined
def solo_return(rules, state):
    return float(state[OVER])


@inlined
def observe(rules, state, seat, observation):
    observation[0], observation[1], observation[2] = state[LEFT], seat, state[TO_MOVE]


@inlined
def restore(rules, observation, state):
    state[LEFT], state[TO_MOVE] = int(observation[0]), int(observation[2]) % rules.players
    state[OVER] = state[LEFT] == 0
    return int(observation[1]) % rules.players
