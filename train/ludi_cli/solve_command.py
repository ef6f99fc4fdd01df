"""`ludi solve`: the value of a game or a position under perfect play."""

import json
from typing import Annotated, Any

import typer

from ludi_cli.arguments import Assignments, EnvName, assigned

_MOVES_PRINTED = 10


def solve(
    env: EnvName,
    position: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Solve this position, written in JSON or YAML."),
    ] = None,
    assignments: Assignments = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
) -> None:
    """Solve Bistrio, or a one-player Picto Race position, exactly."""
    from ludi_agents.answers import solve_position, solve_start
    from ludi_agents.positions import read_puzzle
    from ludi_envs import make_game

    options = assigned(assignments)
    if position is None:
        game = make_game(env, **options)
        answer, drawing = solve_start(game), ""
    else:
        game, state = read_puzzle(env, position, options)
        answer, drawing = solve_position(game, state), game.text(state)
    if as_json:
        print(json.dumps(answer, indent=2))
    else:
        lines = _route_lines(answer) if "route" in answer else _value_lines(answer)
        print(repr(game), drawing + "\n".join(lines), sep="\n")


def _value_lines(answer: dict[str, Any]) -> list[str]:
    lines = [f"value: {answer['value']:.9f} ({answer['unit']})"]
    if "shares" in answer:
        lines.append("by seat: " + "  ".join(f"{share:.6f}" for share in answer["shares"]))
    moves, form = answer.get("moves", []), ".1f" if answer["rules"]["players"] == 1 else ".2%"
    for rank, move in enumerate(moves, 1):
        if rank <= _MOVES_PRINTED or move["action"] == 0:
            lines.append(f"{rank:4}. {move['move']}: {move['value']:{form}}")
    if len(moves) > _MOVES_PRINTED:
        lines.append(f"--json lists all {len(moves)} moves")
    return lines


def _route_lines(answer: dict[str, Any]) -> list[str]:
    route, turns = answer["route"], answer["turns"]
    first = 1 - (len(route) - (turns or 0))  # placing the pawn is not a turn
    lines = [f"{turn:4}. {step['move']}" for turn, step in enumerate(route, first)]
    if answer["exact"]:
        return [*lines, f"turns: {turns or 'none: no route finishes in the turns left'}"]
    return [
        *lines,
        f"turns: {f'at most {turns}' if turns else 'no route found'}, and at least "
        f"{answer['at_least']}. This is only a bound: the search went past its budget of "
        f"{answer['budget']:,} nodes",
    ]


COMMANDS = {"solve": solve}
