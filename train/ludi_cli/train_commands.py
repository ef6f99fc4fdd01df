"""`ludi train` and `ludi sweep`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ludi_cli.arguments import Assignments, assigned

Config = Annotated[str, typer.Argument(help="A YAML file, or the name of a shipped config.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the results.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from what --out holds.")]


def train(
    config: Config, out: Out, assignments: Assignments = None, resume: Resume = False
) -> None:
    """Train an agent with MaskablePPO. The run folder is then an agent spec."""
    from ludi_envs.errors import require_extra
    from ludi_train.config import load_config

    require_extra("train", "training")
    load_config(config, overrides := assigned(assignments))  # a mistake need not wait for torch
    from ludi_train import training

    try:
        folder = training.train(config, out, overrides, resume=resume)
    except training.TrainingStopped as stop:
        print(stop, file=sys.stderr)
        raise typer.Exit(128 + stop.signal_number) from None
    print(f"trained: {folder}")


COMMANDS = {"train": train}
