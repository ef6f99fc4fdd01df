"""Arguments that several commands take."""

from typing import Annotated, Any

import typer

EnvName = Annotated[str, typer.Argument(metavar="ENV", help="A game: see `ludi list games`.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set an option. May be repeated."),
]
RayAddress = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")
]


def assigned(assignments: list[str] | None) -> dict[str, Any]:
    from ludi_envs.configs import read_assignments

    return read_assignments(assignments or [])
