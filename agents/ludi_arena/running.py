"""Running a tournament, from what a user asks for to its reports."""

import contextlib
import errno
import os
import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ludi_arena import resuming
from ludi_arena.config import read_plan, spelt_as
from ludi_arena.games_file import GAMES_FILE
from ludi_arena.output.reports import write_reports
from ludi_arena.plan import PLAN_FILE, Entrant, Plan, load_plan
from ludi_arena.tournament import Tournament
from ludi_arena.workers.entrant import Loaded
from ludi_arena.workers.pool import Pool, open_pool
from ludi_envs.errors import LudiError, LudiWarning, printable
from ludi_envs.io.progress import progress_bar
from ludi_envs.io.resources import MAX_WORKERS
from ludi_envs.io.scratch import scratch_folder
from ludi_envs.io.user_files import user_path
from ludi_envs.io.work_folder import WorkFolder
from ludi_envs.options import whole_number

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS, errno.ESTALE)


class LoadError(LudiError):
    """Entrants cannot be loaded. `first` says how the first of them failed."""

    first: Loaded


@dataclass
class RunOptions:
    """Where and how a plan is to be played, as `run_tournament` describes it."""

    out: str | os.PathLike[str] | None = None
    workers: int | None = None
    resume: bool = False
    ray: str | None = None
    progress: bool = False
    replace: Collection[str] = ()
    drop: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.workers is not None:
            self.workers = whole_number("workers", self.workers, 1, MAX_WORKERS)
        if self.resume and self.out is None:
            raise LudiError("resume needs out, the folder to go on with (--out)")

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """Give the folder `out`, or without one a temporary folder."""
        with scratch_folder() if self.out is None else contextlib.nullcontext(self.out) as path:
            yield user_path(path)


def run_tournament(
    env: Any = None,
    agents: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    resume: bool = False,
    ray: str | None = None,
    progress: bool = False,
    replace: str | Collection[str] = (),
    drop: str | Collection[str] = (),
    **settings: Any,
) -> dict[str, Any]:
    """Play a tournament, and rate its entrants.

    Args:
        env: A game, by name or as an object; or a config, as a path, a shipped name or a mapping.
            With `resume` it may be left out.
        agents: With a game, the entrants: a list of specs, or a mapping from names to specs. A
            class or a function counts as a spec if other processes can import it.
        out: A new folder for the records and reports. Without one, no file is kept.
        workers: How many games are played at once; by default, one for each core.
        resume: Finish or extend the tournament in `out`.
        ray: The address of a Ray cluster to play on.
        progress: Show a progress bar, and name each entrant at its first forfeit of each kind.
        replace: With `resume`, the names of entrants whose games are to be played again.
        drop: With `resume`, the names of entrants to remove, with their games.
        settings: Config keys, such as `games`, `seed`, `entries` and `skip_broken`, and rule
            options.

    Returns:
        What `results.json` holds.

    Raises:
        LudiError: A setting is not allowed, an entrant cannot be loaded, or `out` holds other work.
        OSError: A file cannot be written. The games so far are kept.
    """
    options = RunOptions(out, workers, resume, ray, progress, _names(replace), _names(drop))
    return run(env, agents, settings, options)


def run(source: Any, agents: Any, settings: dict[str, Any], options: RunOptions) -> dict[str, Any]:
    """`run_tournament` for the command, whose `settings` may have any key."""
    if source is not None:
        plan = read_plan(source, agents, settings)
    elif options.resume and options.out is not None and agents is None:
        plan = resuming.stored_plan(user_path(options.out), settings, options.replace)
    else:
        raise LudiError("name a game and two or more agents, or a config; ludi list shows them")
    with open_tournament(plan, options) as tournament:
        done, games = tournament.board.games, tournament.board.schedule.games
        with progress_bar("Playing", games, done, shown=options.progress) as advance:
            for played in tournament.play():
                advance(played)
        return write_reports(tournament.folder)


@contextlib.contextmanager
def open_tournament(
    plan: Plan, options: RunOptions, printed: Callable[[bytes], None] | None = None
) -> Iterator[Tournament]:
    """Claim a plan's folder and load its entrants. What these print is passed to `printed`.

    Nothing in the folder is changed until every entrant has loaded.
    """
    with (
        options.folder() as folder,
        WorkFolder(folder, PLAN_FILE, "tournament", options.resume) as work,
    ):
        old, replaced = None, list[str]()
        if work.is_resumed:
            old = load_plan(folder)
            replaced = spelt_as(old.known_names, options.replace)
            dropped = spelt_as(old.known_names, options.drop)
            resuming.carry_over(folder, old, plan, replaced, dropped)
        elif options.replace or options.drop:
            raise LudiError("--replace and --drop need --resume, and a tournament in --out")
        pool = work.enter_context(open_pool(plan, options.workers, options.ray, printed))
        batched = _admit(plan, pool, [*old.names, *replaced] if old else [], options.progress)
        work.claim()
        with _resumable(folder):
            if old:
                resuming.go_on_from(folder, old, plan, replaced)
            yield Tournament(plan, folder, pool, batched, options.progress)


@contextlib.contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    """Tell how to go on after a write that failed."""
    try:
        yield
    except OSError as error:
        is_held = isinstance(error, PermissionError)  # on Windows, by a spreadsheet for one
        if not (is_held or error.errno in _DISK_ERRORS):
            raise
        remedy = "close or unlock it" if is_held else "make room"
        raise OSError(
            f"cannot write {error.filename or folder / GAMES_FILE}: {error.strerror or error}. "
            f"The games so far are kept: {remedy}, and go on with --resume"
        ) from error


def _names(given: str | Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _admit(plan: Plan, pool: Pool, required: Collection[str], progress: bool) -> list[bool]:
    """Load the entrants, and note in `plan` who each is, or that it is skipped.

    One that is `required`, or heads a gauntlet, cannot be skipped. Returns, for each that is left,
    whether it plays in batches.
    """
    loads: dict[str, Loaded] = {}
    with progress_bar("Loading", len(plan.entrants), shown=progress) as advance:
        for name, loaded in pool.map("load", plan.names):
            loads[name] = loaded
            advance(1)
    for warning in dict.fromkeys(text for load in loads.values() for text in load.warnings):
        warnings.warn(warning, LudiWarning, stacklevel=2)
    broken = [entrant for entrant in plan.entrants if loads[entrant.name].problem]
    needed = set(required)
    if plan.mode == "gauntlet":
        needed.add(plan.names[0])
    if not plan.skip_broken or len(plan.entrants) - len(broken) < 2:
        needed.update(plan.names)
    if fatal := [entrant for entrant in broken if entrant.name in needed]:
        could_skip = bool(plan.entries and not plan.skip_broken and not required)
        raise _load_error(fatal, loads, could_skip)
    plan.entrants = [entrant for entrant in plan.entrants if entrant not in broken]
    plan.skipped += [{"name": e.name, "reason": str(loads[e.name].problem)} for e in broken]
    for entrant in plan.entrants:
        entrant.identity, entrant.digest = loads[entrant.name].identity, ""
    return [loads[name].batched for name in plan.names]


def _load_error(entrants: list[Entrant], loads: dict[str, Loaded], could_skip: bool) -> LoadError:
    lines = []
    for entrant in entrants:
        is_plain = entrant.is_entry or entrant.name.startswith(entrant.agent)
        spec = entrant.agent if is_plain else f"{entrant.name}={entrant.agent}"
        lines.append(printable(f"{entrant.place}cannot load {spec}: {loads[entrant.name].problem}"))
    if len(lines) > 1:
        lines.insert(0, f"{len(lines)} entrants cannot be loaded, so no game was played:")
    message = "\n  ".join(lines)
    if could_skip:
        message += "\nludi check shows a traceback, and --skip-broken plays without them"
    error = LoadError(message)
    error.first = loads[entrants[0].name]
    return error
