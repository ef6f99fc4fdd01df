"""`ludi list`."""

from typing import Annotated

import typer

_KINDS = ("games", "agents", "configs")


def list_things(
    kind: Annotated[
        str | None, typer.Argument(help="games, agents or configs; by default all.")
    ] = None,
) -> None:
    """List the games with their options, the agents and the shipped configs."""
    from ludi_agents.builtin import BUILT_IN
    from ludi_envs.configs import shipped_configs
    from ludi_envs.options import one_of
    from ludi_envs.registry import GAMES, game_class

    wanted = _KINDS if kind is None else [one_of("kind", kind, _KINDS)]
    sections: dict[str, dict[str, str]] = {}
    if "games" in wanted:
        for game in map(game_class, GAMES):
            options = {option.name: option.values for option in game.declared_options}
            sections[f"{game.id}: {game.summary}"] = options
    if "agents" in wanted:
        sections["Agents"] = {name: summary for name, (summary, _) in BUILT_IN.items()} | {
            "DIR, FILE.zip": "A run folder, or a model saved by sb3-contrib.",
            "FILE.py:Class": "A class of your own; module:Class works too.",
        }
    for command in ("train", "tournament") if "configs" in wanted else ():
        sections[f"Configs for ludi {command}"] = {
            name: path.read_text("utf-8").partition("\n")[0].removeprefix("# ")
            for name, path in shipped_configs(command).items()
        }
    blocks = (
        "\n".join([title, *(f"  {name:17}{text}" for name, text in rows.items())])
        for title, rows in sections.items()
    )
    print("\n\n".join(blocks))


COMMANDS = {"list": list_things}
