import numpy as np

from ludi_envs.constants import TO_MOVE
from ludi_envs.game import Game
from ludi_envs.jit import interface
from ludi_envs.options import Option, position_fields, whole_number
from sticks import rules
from sticks.rules import LEFT, MAX_PILE, SticksRules

interface.provide(SticksRules, rules)


class Sticks(Game):
    id = "Sticks-v0"
    title = "Sticks"
    summary = "Take the last stick."
    state_size = rules.STATE_SIZE
    declared_options = (
        Option.number("players", 2, 1, rules.MAX_PLAYERS, "Seats at the table."),
        Option.number("pile", 15, 10, MAX_PILE, "The most sticks that a deal can have."),
    )

    def _set_up(self):
        self.rules = SticksRules(self.players, self.options["pile"])
        self.layout, self.n_actions, self.idle_action = rules.LAYOUT, rules.MOST_TAKEN + 1, 0

    def text(self, state):
        return "|" * state[LEFT]

    def picture(self, state):
        columns = 255 * (np.arange(MAX_PILE) < state[LEFT])
        return np.broadcast_to(columns[:, None], (8, MAX_PILE, 3)).astype(np.uint8)

    def _load(self, position):
        fields = position_fields(position, ["left"], {"to_move": 0})
        left = whole_number("left", fields["left"], 0, self.rules.pile)
        to_move = whole_number("to_move", fields["to_move"], 0, self.players - 1)
        return np.array([to_move, left == 0, left], np.int64)

    def _dump(self, state):
        return {"left": int(state[LEFT]), "to_move": int(state[TO_MOVE])}

    def _describe(self, state, action):
        return f"take {action}"
