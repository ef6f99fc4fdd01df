"""`ludi solve`: the value of a game or a position under perfect play."""

import json
from typing import Annotated

import typer

from ludi_cli.arguments import Assignments, EnvName, assigned

ANSWER_FORMAT = 1


def solve(
    env: EnvName,
    position: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Solve this position, written in JSON or YAML."),
    ] = None,
    assignments: Assignments = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
) -> None:
    """Solve a game or a position, as far as it can be solved."""
    from ludi_agents.positions import read_position
    from ludi_agents.solver import find_solver
    from ludi_envs import make_game

    options = assigned(assignments)
    if position is None:
        game, state, drawing = make_game(env, **options), None, ""
    else:
        game, state = read_position(env, position, options)
        drawing = game.text(state)
    answer = find_solver(game).solve(state)
    if as_json:
        about = {"format": ANSWER_FORMAT, "game": game.id, "rules": game.stored_options}
        print(json.dumps(about | answer.fields, indent=2))
    else:
        print(repr(game), drawing + "\n".join(answer.lines), sep="\n")


COMMANDS = {"solve": solve}
