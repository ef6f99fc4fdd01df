"""Bistrio's options, and its parts joined into a `Game`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ludi_envs.bistrio import dice, observation, position, rules, symmetry, text
from ludi_envs.bistrio.constants import (
    BANK,
    MAX_PLAYERS,
    MAX_ROUNDS,
    MAX_TOTAL,
    N_ACTIONS,
    VARIANTS,
)
from ludi_envs.bistrio.rules import BistrioRules
from ludi_envs.bistrio.scoring import POINT_OPTIONS, RUN_RULE, Scoring
from ludi_envs.bistrio.state import STATE_SIZE
from ludi_envs.constants import Position, State
from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.jit import interface
from ludi_envs.options import Option

interface.provide(BistrioRules, rules, dice, observation, position)


class Bistrio(Game):
    id = "Bistrio-v0"
    title = "Bistrio"
    summary = "Push your luck with nine dice in three colours."
    state_size = STATE_SIZE
    n_symmetries = symmetry.N_SYMMETRIES
    declared_options = (
        Option.number("players", 2, 1, MAX_PLAYERS, "Seats at the table."),
        Option.choice("variant", VARIANTS, "Which rerolls are allowed."),
        RUN_RULE,
        Option.switch(
            "must_improve",
            None,
            "A reroll that does not score more loses the turn. "
            "Always true in `standard`; false by default in the other variants.",
        ),
        Option.number(
            "rounds",
            None,
            1,
            MAX_ROUNDS,
            "Turns for each player: by default 5, or 100 with a target.",
        ),
        Option.number("target", None, 1, MAX_TOTAL, "Banking this total or more ends the game."),
        Option.switch("finish_round", False, "Reaching the target lets the round end first."),
        *POINT_OPTIONS,
    )

    rules: BistrioRules
    scoring: Scoring

    def _set_up(self) -> None:
        options = self.options
        standard = options["variant"] == "standard"
        if options["must_improve"] is None:
            options["must_improve"] = standard
        if standard and not options["must_improve"]:
            raise LudiError(
                "must_improve cannot be false in the standard variant, where nothing else would "
                "end a turn; choose the set_aside or four_rolls variant",
                key="must_improve",
            )
        if options["finish_round"] and options["target"] is None:
            raise LudiError(
                "finish_round needs a target; set one, or leave finish_round false",
                key="finish_round",
            )
        if options["rounds"] is None:
            options["rounds"] = 5 if options["target"] is None else 100
        self.scoring = scoring = Scoring(**{name: options[name] for name in Scoring._fields})
        if not any(scoring.points):
            raise LudiError("every option that ends in _points is 0, so no throw could score")
        self.rules = BistrioRules(
            players=self.players,
            rounds=options["rounds"],
            target=options["target"] or 0,
            finish_round=options["finish_round"],
            must_improve=options["must_improve"],
            set_aside=options["variant"] == "set_aside",
            max_rolls=4 if options["variant"] == "four_rolls" else 0,
            scores=scoring.table,
            top_score=scoring.top,
        )
        last_total = (options["target"] or np.inf) - 1 + scoring.top
        self.layout = observation.layout(scoring.top)
        self.solo_range = 0.0, float(min(options["rounds"] * scoring.top, last_total))
        self.turn_limit = options["rounds"]
        self.n_actions = N_ACTIONS
        self.idle_action = BANK

    def text(self, state: State) -> str:
        return text.draw(self.options, self.scoring, self.dump(state), state)

    def write_throws(self, luck_used: Sequence[int]) -> list[str]:
        throws = (throw for luck in luck_used for throw in divmod(luck, 1 << dice.THROW_BITS))
        return [f"{throw:09o}".replace("0", "-") for throw in throws if throw]

    def read_luck(self, action: int, throws: Sequence[str]) -> int:
        for throw in throws:
            if not isinstance(throw, str) or not re.fullmatch("[-1-6]{9}", throw):
                raise LudiError(f"a throw is nine faces or dashes, not {shown(throw)}")
        # Any face stands in for a missing one: a replay checks the throws that it used.
        first, second, *_ = (int(t.replace("-", "1"), 8) for t in [*throws, "-" * 9, "-" * 9])
        return first if action == BANK else first << dice.THROW_BITS | second

    @classmethod
    def infer_options(cls, fields: Position, given: Mapping[str, Any]) -> dict[str, Any]:
        return position.infer_options(fields)

    def _load(self, fields: Position) -> State:
        return position.load(self.rules, fields)

    def _dump(self, state: State) -> Position:
        return position.dump(self.rules, state)

    def _twins(self, states: State, k: int) -> tuple[State, np.ndarray]:
        return symmetry.twins(states, k)

    def _chances(self, state: State, action: int, luck: int) -> tuple[np.ndarray, np.ndarray]:
        return dice.list_chances(self.rules, state, action, luck)

    def _describe(self, state: State, action: int) -> str:
        return text.describe(state, action)
