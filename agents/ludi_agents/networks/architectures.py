"""The policies by name, and the options that each takes. Only these can come out of a file."""

import pkgutil
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from ludi_envs.configs import Section, Whole
from ludi_envs.errors import LudiError, require_extra, shown
from ludi_envs.game import Game
from ludi_envs.options import one_of
from ludi_envs.registry import GAMES, find_part, game_class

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


@dataclass(frozen=True)
class Architecture:
    """A game lists its own by name, as `POLICIES` in its part `architectures`."""

    policy: str
    options: type[Section]
    features: str | None = None


_STOCK = {"MlpPolicy": Architecture("sb3_contrib.ppo_mask:MlpPolicy", MlpOptions)}


def policies_of(game: Game | type[Game]) -> dict[str, Architecture]:
    own = find_part(game, "ludi_agents", "architectures")
    return _STOCK | (own.POLICIES if own else {})


def all_policies() -> dict[str, Architecture]:
    return {n: entry for game in GAMES for n, entry in policies_of(game_class(game)).items()}


def policy_class(name: str) -> Any:
    """A shipped policy's class, for a module's `__getattr__`."""
    if not name.endswith("Policy") or name not in all_policies():
        raise AttributeError(f"Ludi has no policy {name!r}")
    require_extra("train", name)
    return pkgutil.resolve_name(all_policies()[name].policy)


def policy_name(name: object, game: Game) -> str:
    """The policy that `name` means, which must suit the game."""
    chosen = one_of("policy", name, list(all_policies()))
    if chosen not in (suitable := policies_of(game)):
        raise LudiError(
            f"policy {chosen} cannot play {game.title}; choose from: {', '.join(suitable)}"
        )
    return chosen


def policy_arguments(name: str, options: dict[str, Any], game: Game) -> tuple[Any, dict[str, Any]]:
    """The class and the `policy_kwargs` that MaskablePPO takes, from checked options."""
    activation = pkgutil.resolve_name(f"torch.nn:{options['activation_fn']}")
    rules = {} if name in _STOCK else {"rules": game.options}
    return policy_class(name), {**options, "activation_fn": activation, **rules}


def __getattr__(name: str) -> Any:  # until its users have switched to `policies_of`
    if name == "POLICIES":
        return all_policies()
    raise AttributeError(name)
