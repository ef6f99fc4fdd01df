"""Picto Race's policies by name, and their options."""

from ludi_agents.networks.architectures import Architecture, ScorerOptions

POLICIES = {
    "RoutePolicy": Architecture(
        f"{__package__}.policies:RoutePolicy", ScorerOptions, f"{__package__}.features:Routes"
    ),
}
