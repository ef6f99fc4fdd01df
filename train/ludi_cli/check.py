"""Trying one entry against `random` under a tournament's own conditions, and saying how it did."""

from collections.abc import Mapping
from typing import Any

from ludi_agents.user_code.identity import Identity
from ludi_arena.config import read_plan
from ludi_arena.output import text
from ludi_arena.output.reports import write_reports
from ludi_arena.plan import Plan
from ludi_arena.running import LoadError, RunOptions, open_tournament
from ludi_cli.arena_printing import say
from ludi_envs.io.progress import progress_bar
from ludi_envs.wording import count

DEFAULT_GAMES = 100

_NAME = "entry"
_KEPT_LINES, _KEPT_BYTES = 20, 2000  # at each end of what was printed
_SLOW_FAULTS = ("timeout", "crash")
_FILES_NAMED = 6


def check_entry(env: str, entry: str, settings: Mapping[str, Any]) -> bool:
    """Try an entry with a tournament's `settings`, print how it did, and tell whether it passes."""
    agents = {_NAME: entry, "random": "random"}
    plan = read_plan(env, agents, {"games": DEFAULT_GAMES, "mode": "gauntlet", **settings})
    printed = _Printed()
    try:
        results = _play(plan, printed)
    except LoadError as error:
        printed.show()
        say(f"{entry} cannot be loaded: {error.first.problem}", "bold red")
        _quote(error.first.traceback)
        return False
    printed.show()
    if identity := plan.entrants[0].identity:
        say(f"Agent: {_described(identity)}")
    (timing,) = (row for row in results["timings"] if row["name"] == _NAME)
    say(f"Time per move: {text.duration(timing['seconds_per_move'])}")
    score = text.percent(text.scores(results)[_NAME, "random"], "score")
    say(f"Score against random: {score} in {count(results['games'], 'game')}")
    faults = [row for row in results["faults"] if row["name"] == _NAME]
    for fault in faults:
        games = count(fault["games"], "game")
        say(f"It forfeited {games} ({fault['kind']}). The first: {fault['reason']}", "bold red")
        _quote(fault["traceback"])
    return not faults


def _play(plan: Plan, printed: "_Printed") -> dict[str, Any]:
    """Play up to the entry's first timeout or crash, and return the results."""
    with open_tournament(plan, RunOptions(workers=1), printed.add) as tournament:
        with progress_bar("Playing", tournament.board.schedule.games) as advance:
            for played in tournament.play():
                advance(played)
                if any(fault.kind in _SLOW_FAULTS for fault in tournament.board.faults(0)):
                    break
        return write_reports(tournament.folder)


def _described(identity: Identity) -> str:
    files = [name for name, digest in (identity["files"] | identity["opened"]).items() if digest]
    if not files:
        return identity["agent"]
    more = " and more" if len(files) > _FILES_NAMED else ""
    return f"{identity['agent']}, from {', '.join(files[:_FILES_NAMED])}{more}"


def _quote(lines: str) -> None:
    for line in lines.splitlines():
        say(f"    {line.expandtabs()}")


class _Printed:
    """The beginning and the end of what an entry prints, however much that is."""

    def __init__(self) -> None:
        self._start, self._end, self._size = b"", b"", 0

    def add(self, piece: bytes) -> None:
        room = _KEPT_BYTES - len(self._start)
        self._start += piece[:room]
        self._end = (self._end + piece[room:])[-_KEPT_BYTES:]
        self._size += len(piece)

    def show(self) -> None:
        kept = self._start + self._end
        if len(kept) < self._size or kept.count(b"\n") > 2 * _KEPT_LINES:
            start = b"\n".join(self._start.splitlines()[:_KEPT_LINES])
            end = b"\n".join(kept.splitlines()[-_KEPT_LINES:])[-_KEPT_BYTES:]
            kept = start + f"\n[and so on, {self._size:,} bytes in all]\n".encode() + end
        if kept.strip():
            say("It printed:")
            _quote(kept.decode(errors="replace"))
