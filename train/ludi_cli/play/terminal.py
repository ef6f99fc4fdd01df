"""Playing and replaying in the terminal."""

import functools
import re
import sys

from rich.columns import Columns
from rich.console import Console
from rich.text import Text

from ludi_cli.play.advice import mistakes
from ludi_cli.play.history import History
from ludi_cli.play.live_game import LiveGame
from ludi_cli.play.names import shortened
from ludi_cli.play.session import Session
from ludi_envs.errors import LudiError, printable

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

_COMMANDS = "Other commands: hint, rules, save, help, quit."
_REPLAY_HELP = (
    "Enter: next. b: back. A number: that step. e: the end. m: the costliest moves. q: quit."
)


def play_in_terminal(session: Session) -> None:
    live = session.live_game(session.open())
    history = live.history
    console.print(_seats(history), history.presenter.typing_help, _COMMANDS, sep="\n")
    while live.turn != "over":
        seen = len(history.moments)
        if live.turn == "agent":
            live.let_agent_move()
        elif not _take_turn(session, live):
            console.print("\nThe game is left unfinished.")
            return
        for moment in history.moments[seen:]:
            console.print(moment.caption)
    _show(history, -1)
    console.print(f"Game over. {history.result()}", style="bold")
    if message := session.save_if_finished(live):
        console.print(message)
    elif sys.stdin.isatty() and _read("Save this game? [y/N] ") in (["y"], ["yes"]):
        console.print(session.save(live))


def replay_in_terminal(history: History) -> None:
    """Step by step on request. When the input ends, as a pipe's does, the rest follows at once."""
    last = len(history.moments) - 1
    console.print(_seats(history), _REPLAY_HELP, sep="\n")
    number, is_asking = 0, True
    costliest = functools.cache(lambda: mistakes(history))
    while number <= last:
        console.print(f"\nStep {number} of {last}. {history.moments[number].caption}")
        _show(history, number)
        if number == last:
            console.print(history.result(), style="bold")
            _show_mistakes(costliest())
        words = _read("> ") if is_asking else None
        is_asking = words is not None
        match words:
            case None | [] | ["n" | "next"]:
                number += 1
            case ["q" | "quit"]:
                return
            case ["b" | "back"]:
                number = max(number - 1, 0)
            case ["e" | "end"]:
                number = last
            case ["m"]:
                _show_mistakes(costliest())
            case [word] if re.fullmatch("[0-9]{1,9}", word):
                number = min(int(word), last)
            case _:
                console.print(_REPLAY_HELP)


def _take_turn(session: Session, live: LiveGame) -> bool:
    """Talk with the person to move until they do. False if they leave instead."""
    history, state = live.history, live.history.state
    presenter = history.presenter
    _show(history, -1)
    console.print(Columns(presenter.menu(state), padding=(0, 3), column_first=True))
    while True:
        words = _read(f"{history.names[live.game.to_move(state)]}> ")
        try:
            match words:
                case None | ["q" | "quit" | "exit"]:
                    return False
                case [] | ["?" | "help"]:
                    console.print(presenter.typing_help, _COMMANDS, sep="\n")
                case ["rules"]:
                    console.print(presenter.rules_text(), soft_wrap=False)
                case ["save"]:
                    console.print(session.save(live))
                case ["h" | "hint"]:
                    _show_hints(session, live)
                case _:
                    action = presenter.read_move(state, words)
                    if action not in presenter.legal_actions(state):
                        raise LudiError("that move is not legal here; type hint, or rules")
                    live.play(action)
                    return True
        except LudiError as error:
            console.print(printable(f"error: {error}"), style="red")


def _show_hints(session: Session, live: LiveGame) -> None:
    presenter, state = live.history.presenter, live.history.state
    hints = [live.hint(spec) for spec in session.agents]
    if not hints:
        console.print("There is no agent to ask: name one with --hint.")
        return
    for hint in hints:
        value = "".join(
            f" Value: {value}." for move, _, value in hint.values if move == hint.action
        )
        typed = presenter.write_move(state, hint.action)
        console.print(f"{hint.words}{value} To do so, type: {typed}")
    if hints[0].proof:
        console.print(hints[0].proof, style="bold")
    if hints[0].values:
        lines = (f"{words}: {value}" for _, words, value in hints[0].values)
        console.print(f"{hints[0].title}:", *lines, sep="\n  ")


def _show_mistakes(found: list[tuple[int, str]]) -> None:
    if found:
        lines = (f"Step {step}: {words}" for step, words in found)
        console.print("Costliest moves:", *lines, sep="\n  ")
    else:
        console.print("No costly move was found.")


def _show(history: History, number: int) -> None:
    heading, _, rest = history.presenter.text(history.moments[number].state).partition("\n")
    if history.by_forfeit:  # the position does not know of it
        heading = f"{history.game.title}: {history.picture(number).status}"
    text = Text(f"\n{heading}\n{rest}".rstrip())
    for pattern, style in history.presenter.colours.items():
        text.highlight_regex(pattern, style)
    console.print(text)


def _seats(history: History) -> str:
    return ", ".join(f"seat {seat}: {shortened(spec)}" for seat, spec in enumerate(history.seats))


def _read(prompt: str) -> list[str] | None:
    """The words of the next line in lower case, or `None` when there are no more lines."""
    try:
        line = input(prompt)
    except EOFError:
        return None
    except UnicodeDecodeError:
        return ["?"]
    if not sys.stdin.isatty():
        print()  # nothing echoed the end of the line
    return re.sub(r"[,()]", " ", line.lower()).split()
