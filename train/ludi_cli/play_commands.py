"""`ludi play` and `ludi replay`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from ludi_cli.arguments import Assignments, EnvName, assigned

InTerminal = Annotated[bool, typer.Option("--terminal", help="Use the terminal, not a page.")]
Port = Annotated[
    int, typer.Option(min=0, max=65535, metavar="N", help="The page's port. 0 takes a free one.")
]
OpenBrowser = Annotated[
    bool, typer.Option("--browser/--no-browser", help="Open the page in the browser.")
]


def play(
    env: EnvName,
    more_rivals: Annotated[
        list[str] | None, typer.Argument(hidden=True, metavar="--against SPEC")
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC...",
            help="The other seats, in order: agent specs, or human for another person at this "
            "screen. [default: heuristic]",
        ),
    ] = None,
    seat: Annotated[int, typer.Option(metavar="N", help="Your seat, counting from 0.")] = 0,
    hint: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="An agent to ask for hints. May be repeated."),
    ] = None,
    assignments: Assignments = None,
    position: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from this position.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Fix the deals, the throws and the agents.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add every game played to this file.")
    ] = None,
    terminal: InTerminal = False,
    port: Port = 0,
    browser: OpenBrowser = True,
) -> None:
    """Play against agents or people, on a local page or in the terminal."""
    from ludi_cli.play.session import Session
    from ludi_envs.errors import LudiError, shown

    if more_rivals and not against:
        raise LudiError(f"{shown(more_rivals[0])} needs --against before it")
    rivals = _in_typed_order([*(against or []), *(more_rivals or [])])
    session = Session(env, assigned(assignments), rivals, seat, hint or [], position, seed, save)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that open games are saved
    try:
        if terminal:
            from ludi_cli.play.terminal import play_in_terminal

            play_in_terminal(session)
        else:
            from ludi_cli.play.api import playing_app
            from ludi_cli.play.server import serve

            serve(playing_app(session), port, browser)
    finally:
        for message in session.close():
            print(message)


def replay(
    file: Annotated[Path, typer.Argument(help="A file of game records, or a tournament's folder.")],
    game: Annotated[int, typer.Option(metavar="N", help="Which game, counting from 0.")] = 0,
    gif: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the game to a GIF instead.")
    ] = None,
    terminal: InTerminal = False,
    port: Port = 0,
    browser: OpenBrowser = True,
) -> None:
    """Step through a recorded game, or write it to a GIF."""
    from ludi_cli.play.record_file import read_history

    history = read_history(file, game)
    if gif is not None:
        from ludi_cli.play.gif import write_gif

        print(f"Wrote {write_gif(history, gif)}")
    if terminal:
        from ludi_cli.play.terminal import replay_in_terminal

        replay_in_terminal(history)
    elif gif is None:
        from ludi_cli.play.api import replaying_app
        from ludi_cli.play.server import serve

        serve(replaying_app(history), port, browser)


def _in_typed_order(specs: list[str]) -> list[str]:
    """The parser reads `--against a b --against c` as a and c, with b as a stray argument."""
    typed, flag = [], ""
    for word in sys.argv:
        if word.startswith("--"):
            flag, _, word = word.partition("=")
        if word and flag == "--against":
            typed.append(word)
    return typed if sorted(typed) == sorted(specs) else specs


COMMANDS = {"play": play, "replay": replay}
