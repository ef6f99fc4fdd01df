"""Picto Race's policies by name, and their options."""

from typing import Annotated

from pydantic import Field

from ludi_agents.networks.architectures import MAX_LAYERS, Architecture, ScorerOptions, Widths
from ludi_envs.configs import Whole

Width = Annotated[Whole, Field(ge=1, le=512)]
Layers = Annotated[Whole, Field(ge=1, le=MAX_LAYERS)]


class GraphOptions(ScorerOptions):
    net_arch: Widths = [48]
    """Hidden layers of the actor's head and of the critic's."""
    width: Width = 48
    """Features of each action, and of the position's summary."""
    layers: Layers = 2
    """Layers of message passing. In each, a message travels up to 8 edges."""


class CnnOptions(ScorerOptions):
    net_arch: Widths = [48]
    """Hidden layers of the critic's head."""
    width: Width = 16
    """Channels of each layer."""
    layers: Layers = 2
    """Residual layers."""


RULES_THAT_MATTER = ("variant", "slides", "share_tiles", "fixed_stages", "tiebreak")

_BOARD = f"{__package__}.board_policies"
POLICIES = {
    "RoutePolicy": Architecture(
        f"{__package__}.policies:RoutePolicy", ScorerOptions, f"{__package__}.features:Routes"
    ),
    "GraphPolicy": Architecture(f"{_BOARD}:GraphPolicy", GraphOptions, observation="graph"),
    # It cannot see far, so its likeliest actions lead it in circles.
    "CnnPolicy": Architecture(
        f"{_BOARD}:CnnPolicy", CnnOptions, observation="planes", deterministic=False
    ),
}
