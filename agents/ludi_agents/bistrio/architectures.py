"""Bistrio's policies by name, and their options."""

from typing import Annotated

from pydantic import Field

from ludi_agents.networks.architectures import MAX_WIDTH, Architecture, ScorerOptions
from ludi_envs.configs import Whole


class DiceOptions(ScorerOptions):
    rank: Annotated[Whole, Field(ge=8, le=MAX_WIDTH, multiple_of=8)] = 32
    """How many three-way products of the colours make up a reroll's logit; a multiple of 8."""


_PRICES = ("line_points", "crossing_points", "hollow_square_points", "full_square_points")
RULES_THAT_MATTER = ("variant", "runs", "must_improve", *_PRICES)

POLICIES = {
    name: Architecture(
        f"{__package__}.policies:{name}",
        options,
        f"{__package__}.features:{reads}",
        tied_to=_PRICES,
    )
    for name, options, reads in (
        ("DicePolicy", DiceOptions, "KeptDice"),
        ("KeepPolicy", DiceOptions, "KeptDice"),
        ("OddsPolicy", ScorerOptions, "Odds"),
    )
}
