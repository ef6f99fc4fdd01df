"""The policies by name, and the options that each takes. Only these can come out of a file."""

import pkgutil
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from ludi_envs.configs import Section, Whole
from ludi_envs.errors import LudiError, shown
from ludi_envs.game import Game
from ludi_envs.options import one_of

MAX_WIDTH = 4096
MAX_LAYERS = 16

ACTIVATIONS = ("ReLU", "Tanh", "ELU", "GELU", "LeakyReLU", "SiLU", "Sigmoid", "Mish", "Softplus")

Widths = Annotated[list[Annotated[Whole, Field(ge=1, le=MAX_WIDTH)]], Field(max_length=MAX_LAYERS)]
Activation = Annotated[
    str, BeforeValidator(lambda name: one_of("activation", str(name).split(".")[-1], ACTIVATIONS))
]


class Towers(Section):
    pi: Widths = []
    """Hidden layers of the actor."""
    vf: Widths = []
    """Hidden layers of the critic."""


class MlpOptions(Section):
    net_arch: Towers = Towers(pi=[64, 64], vf=[64, 64])
    """Hidden layers: a list of widths, or one list under `pi` and one under `vf`."""
    activation_fn: Activation = "Tanh"
    """The activation's name in `torch.nn`."""
    ortho_init: bool = True
    """Whether weights start orthogonal."""

    @field_validator("net_arch", mode="before")
    @classmethod
    def _both_towers(cls, given: Any) -> Any:
        if not isinstance(given, list | dict):
            raise ValueError(f"must be a list of widths such as [64, 64], not {shown(given)}")
        return {"pi": given, "vf": given} if isinstance(given, list) else given


class ScorerOptions(Section):
    net_arch: Widths = [64, 64]
    """Hidden layers, of the actor and of the critic alike."""
    activation_fn: Activation = "ReLU"
    """The activation's name in `torch.nn`."""


class DiceOptions(ScorerOptions):
    rank: Annotated[Whole, Field(ge=8, le=MAX_WIDTH, multiple_of=8)] = 32
    """How many three-way products of the colours make up a reroll's logit; a multiple of 8."""


@dataclass(frozen=True)
class Architecture:
    policy: str
    options: type[Section]
    game: str | None = None  # None for a policy that plays any
    features: str | None = None


_HERE = "ludi_agents.networks"
POLICIES = {
    "MlpPolicy": Architecture("sb3_contrib.ppo_mask:MlpPolicy", MlpOptions),
    "DicePolicy": Architecture(
        f"{_HERE}.policies:DicePolicy",
        DiceOptions,
        "Bistrio-v0",
        "ludi_agents.bistrio.features:KeptDice",
    ),
    "OddsPolicy": Architecture(
        f"{_HERE}.policies:OddsPolicy",
        ScorerOptions,
        "Bistrio-v0",
        "ludi_agents.bistrio.features:Odds",
    ),
    "RoutePolicy": Architecture(
        f"{_HERE}.policies:RoutePolicy",
        ScorerOptions,
        "PictoRace-v0",
        "ludi_agents.race.features:Routes",
    ),
}


def policy_name(name: object, game: Game) -> str:
    """The policy that `name` means, which must suit the game."""
    suitable = [known for known, entry in POLICIES.items() if entry.game in (None, game.id)]
    chosen = one_of("policy", name, list(POLICIES))
    if chosen not in suitable:
        raise LudiError(
            f"policy {chosen} cannot play {game.title}; choose from: {', '.join(suitable)}"
        )
    return chosen


def policy_arguments(name: str, options: dict[str, Any], game: Game) -> tuple[Any, dict[str, Any]]:
    """The class and the `policy_kwargs` that MaskablePPO takes, from checked options."""
    arguments = {
        **options,
        "activation_fn": pkgutil.resolve_name(f"torch.nn:{options['activation_fn']}"),
    }
    if POLICIES[name].game:
        arguments["rules"] = game.options
    return pkgutil.resolve_name(POLICIES[name].policy), arguments
