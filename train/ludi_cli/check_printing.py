"""What `ludi check` says."""

from ludi_arena.check import Checked
from ludi_arena.output.text import count, duration, percent
from ludi_cli.arena_printing import new_console, say

_FILES_NAMED = 6


def print_check(entry: str, checked: Checked) -> None:
    console = new_console()

    def quote(text: str) -> None:
        for line in text.splitlines():
            say(console, f"    {line.expandtabs()}")

    if checked.printed.strip():
        say(console, "It printed:")
        quote(checked.printed)
    if checked.problem:
        say(console, f"{entry} cannot be loaded: {checked.problem}", "bold red")
        quote(checked.traceback)
    elif checked.identity:
        files = [name for name, digest in checked.identity["opened"].items() if digest]
        listed = ", ".join(files[:_FILES_NAMED]) + " and more" * (len(files) > _FILES_NAMED)
        say(console, f"Agent: {checked.identity['agent']}" + f", from {listed}" * bool(files))
        say(console, f"Time per move: {duration(checked.seconds_per_move)}")
        games = count(checked.games, "game")
        say(console, f"Score against random: {percent(checked.score, 'score')} in {games}")
    for kind, forfeits in checked.forfeits.items():
        games, first = count(len(forfeits), "game"), forfeits[0]
        say(console, f"It forfeited {games} ({kind}). The first: {first['reason']}", "bold red")
        quote(first.get("traceback", ""))
    verdict = "passes: it loads, and never forfeits" if checked.passed else "does not pass"
    say(console, f"{entry} {verdict}.", "bold")
