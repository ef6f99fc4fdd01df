"""Bistrio's policies by name, and their options."""

from typing import Annotated

from pydantic import Field

from ludi_agents.networks.architectures import MAX_WIDTH, Architecture, ScorerOptions
from ludi_envs.configs import Whole


class DiceOptions(ScorerOptions):
    rank: Annotated[Whole, Field(ge=8, le=MAX_WIDTH, multiple_of=8)] = 32
    """How many three-way products of the colours make up a reroll's logit; a multiple of 8."""


_POLICIES, _FEATURES = f"{__package__}.policies", f"{__package__}.features"
POLICIES = {
    "DicePolicy": Architecture(f"{_POLICIES}:DicePolicy", DiceOptions, f"{_FEATURES}:KeptDice"),
    "OddsPolicy": Architecture(f"{_POLICIES}:OddsPolicy", ScorerOptions, f"{_FEATURES}:Odds"),
}
