"""Picto Race's options, and its parts joined into a `Game`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ludi_envs.constants import Position, State
from ludi_envs.errors import about
from ludi_envs.game import Game
from ludi_envs.jit import interface
from ludi_envs.observation import Form
from ludi_envs.options import Option
from ludi_envs.race import deal, forms, observation, position, rules, symmetry, text, tiles
from ludi_envs.race.constants import (
    MAX_PLAYERS,
    MAX_STAGES,
    MAX_TURNS,
    NEUTRAL_TILE,
    TIEBREAKS,
    VARIANTS,
)
from ludi_envs.race.rules import RaceRules
from ludi_envs.race.state import STATE_SIZE, UNLIMITED

interface.provide(RaceRules, rules, deal, observation, position)


class PictoRace(Game):
    id = "PictoRace-v0"
    title = "Picto Race"
    summary = "Be the first to land on every stage, over sliding tiles."
    state_size = STATE_SIZE
    forms = ("flat", "planes", "graph")
    n_symmetries = symmetry.N_SYMMETRIES
    declared_options = (
        Option.number("players", 2, 1, MAX_PLAYERS, "Seats at the table."),
        Option.choice(
            "variant",
            {name: variant.summary for name, variant in VARIANTS.items()},
            "The grid, the tiles and what makes a match.",
        ),
        Option.number("stages", 3, 1, MAX_STAGES, "Stages to land on."),
        Option.number(
            "slides",
            None,
            0,
            MAX_TURNS,
            "Slide tokens for each player. The variant sets the default.",
            choices={"unlimited": "A slide costs no token."},
        ),
        Option.switch(
            "share_tiles", None, "A pawn may land on another's tile. The variant sets the default."
        ),
        Option.number(
            "max_turns", 50, 1, MAX_TURNS, "Turns for each player before the game is stopped."
        ),
        Option(
            "tiles",
            "list",
            None,
            "A bag of your own, as large as the variant's. At most half may be neutral.",
            read=tiles.read_tile_set,
            names_a_file=tiles.names_a_file,
        ),
        Option.switch(
            "fixed_stages", False, "A tile that carries a stage cannot be slid.", is_house_rule=True
        ),
        Option.choice(
            "tiebreak",
            TIEBREAKS,
            "With `stages`, those who have landed on most stages share the win at the turn limit.",
            is_house_rule=True,
        ),
    )

    rules: RaceRules

    def _set_up(self) -> None:
        options = self.options
        self.variant = variant = VARIANTS[options["variant"]]
        if options["slides"] is None:
            options["slides"] = variant.slides
        if options["share_tiles"] is None:
            options["share_tiles"] = variant.share_tiles
        bag = variant.bag if options["tiles"] is None else options["tiles"]
        with about("tiles"):
            tiles.check_bag(variant, bag)
        codes = tiles.codes(variant)
        self.rules = RaceRules(
            players=self.players,
            size=variant.size,
            stages=options["stages"],
            slides=UNLIMITED if options["slides"] == "unlimited" else options["slides"],
            share_tiles=options["share_tiles"],
            max_turns=options["max_turns"],
            attributes=len(variant.attributes),
            matches_needed=variant.matches_needed,
            bag=np.sort([codes[tile] for tile in bag]),  # the neutral code is the highest
            pictured_tiles=len(bag) - bag.count(NEUTRAL_TILE),
            highest_code=codes[variant.pictures[-1]],
            fixed_stages=options["fixed_stages"],
            tiebreak=options["tiebreak"] == "stages",
        )
        self.layout = observation.layout(variant.size)
        self.turn_limit = options["max_turns"]
        self.idle_action = 5 * variant.size**2
        self.n_actions = self.idle_action + 1

    def text(self, state: State) -> str:
        return text.draw(self.rules, self.dump(state), state)

    @classmethod
    def infer_options(cls, fields: Position, given: Mapping[str, Any]) -> dict[str, Any]:
        return position.infer_options(fields, given["variant"])

    def _load(self, fields: Position) -> State:
        return position.load(self.rules, self.variant, fields)

    def _dump(self, state: State) -> Position:
        return position.dump(self.rules, self.variant, state)

    def _form(self, name: str) -> Form:
        return forms.make_form(self, name)

    def _twins(self, states: State, k: int) -> tuple[State, np.ndarray]:
        return symmetry.twins(self.rules, states, k)

    def _describe(self, state: State, action: int) -> str:
        return text.describe(self.rules, self.variant, state, action)
