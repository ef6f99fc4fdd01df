"""Running a tournament: load the entrants, play what the records lack, and report."""

import contextlib
import dataclasses
import os
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ludi_agents.user_code.identity import Identity, changes, completed
from ludi_arena import resuming
from ludi_arena.config import read_plan
from ludi_arena.output.reports import write_reports
from ludi_arena.plan import PLAN_FILE, Entrant, Plan, load_plan
from ludi_arena.stats.scoreboard import GAMES_FILE, Scoreboard
from ludi_arena.stats.sprt import Sprt
from ludi_arena.workers.loading import Loaded
from ludi_arena.workers.pool import MAX_WORKERS, Pool, open_pool
from ludi_envs.errors import LudiError, LudiWarning, printable
from ludi_envs.io.documents import user_path
from ludi_envs.io.progress import progress_bar
from ludi_envs.io.storage import claim_folder, must_resume
from ludi_envs.options import whole_number

_BATCH_WEIGHT = 16  # a batch's records wait in memory, so fewer batches than games may be pending


class LoadError(LudiError):
    """Entrants cannot be loaded. `failures` says how each failed."""

    failures: list[Loaded]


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
        progress: Show a progress bar.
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
    replace, drop = ([names] if isinstance(names, str) else [*names] for names in (replace, drop))
    if resume and out is None:
        raise LudiError("resume needs out, the folder of the tournament to go on with")
    folder = None if out is None else user_path(out)
    plan = choose_plan(env, agents, settings, folder if resume else None, replace)
    with contextlib.ExitStack() as stack:
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ludi-")))
        return run_plan(plan, folder, workers, resume, ray, progress, replace, drop)


def choose_plan(
    source: Any, agents: Any, settings: dict[str, Any], stored: Path | None, replace: list[str]
) -> Plan:
    """The plan that was asked for, or else the one that is `stored` in a folder."""
    if source is not None:
        return read_plan(source, agents, settings)
    if stored is None or agents is not None:
        raise LudiError("name a game and two or more agents, or a config; ludi list shows them")
    return resuming.stored_plan(stored, settings, replace)


def run_plan(
    plan: Plan,
    folder: Path,
    workers: int | None,
    resume: bool,
    ray: str | None,
    progress: bool,
    replace: Collection[str] = (),
    drop: Collection[str] = (),
) -> dict[str, Any]:
    """Play a plan's games, and write its reports."""
    tournament = Tournament(plan, folder, resume, replace, drop)
    with tournament.opened(workers, ray, progress):
        with progress_bar("Playing", tournament.games, tournament.done, shown=progress) as advance:
            for lines in tournament.play():
                advance(len(lines))
        with _resumable(folder):
            return write_reports(folder)


def play_plan(
    plan: Plan,
    folder: Path,
    workers: int | None,
    resume: bool,
    ray: str | None,
    advance: Callable[[int], None],
) -> None:
    """Play a plan's games, and write no report. `advance` counts those already there too."""
    tournament = Tournament(plan, folder, resume)
    with tournament.opened(workers, ray):
        advance(tournament.done)
        for lines in tournament.play():
            advance(len(lines))


class Tournament:
    """A plan and its folder. Nothing there is changed until every entrant has loaded."""

    def __init__(
        self,
        plan: Plan,
        folder: Path,
        resume: bool = False,
        replace: Collection[str] = (),
        drop: Collection[str] = (),
    ) -> None:
        self.plan, self.folder = plan, folder
        self._resume, self._replace, self._drop = resume, replace, drop

    @contextlib.contextmanager
    def opened(
        self,
        workers: int | None,
        ray: str | None = None,
        progress: bool = False,
        printed: Callable[[bytes], None] | None = None,
    ) -> Iterator[None]:
        """Claim the folder and load the entrants. What these print is passed to `printed`."""
        plan, folder = self.plan, self.folder
        if workers is not None:
            workers = whole_number("workers", workers, 1, MAX_WORKERS)
        with contextlib.ExitStack() as stack:
            must_resume(folder, PLAN_FILE, "tournament", self._resume)
            if existed := folder.exists():
                stack.enter_context(claim_folder(folder))
            old = self._stored()
            self._pool: Pool = stack.enter_context(open_pool(plan, workers, ray, printed))
            self._load_entrants(old.names if old else [], progress)
            if not existed:  # only now, so that a run that cannot start leaves nothing behind
                stack.enter_context(claim_folder(folder))
                must_resume(folder, PLAN_FILE, "tournament", resume=False)
            with _resumable(folder):
                if old:
                    self._go_on_from(old)
                self._scoreboard = Scoreboard(plan)
                self._size = self._scoreboard.read(folder)
                plan.save(folder)
            self.games = self._scoreboard.schedule.games
            self.done = int(np.count_nonzero(self._scoreboard.winners))
            yield

    def play(self) -> Iterator[list[bytes]]:
        """Record the games that are missing, in the schedule's order, and give their lines."""
        with _appending(self.folder, self._size) as append:
            for lines in self._new_records():
                append(b"".join(lines))
                yield lines
        if self.plan.replacing:
            self.plan.replacing = []
            self._save()

    def _stored(self) -> Plan | None:
        if not must_resume(self.folder, PLAN_FILE, "tournament", self._resume):
            if self._replace or self._drop:
                raise LudiError("--replace and --drop need --resume, and a tournament in --out")
            return None
        old = load_plan(self.folder)
        resuming.carry_over(old, self.plan, self._replace, self._drop)
        # Until they are loaded, nobody knows which newcomers will be left out.
        staying = [
            e for e in self.plan.entrants if e.name in old.names or not self.plan.skip_broken
        ]
        likely = dataclasses.replace(self.plan, entrants=staying or self.plan.entrants)
        if causes := resuming.differences(old, likely):
            raise resuming.refusal(self.folder, causes)
        return old

    def _load_entrants(self, playing: list[str], progress: bool) -> None:
        """An entrant that is `playing` already, or heads a gauntlet, cannot be left out."""
        plan, loads = self.plan, dict[str, Loaded]()
        with progress_bar("Loading", len(plan.entrants), shown=progress) as advance:
            for name, loaded in self._pool.map("load", plan.names):
                loads[name] = loaded
                advance(1)
        for warning in dict.fromkeys(text for load in loads.values() for text in load.warnings):
            warnings.warn(warning, LudiWarning, stacklevel=2)
        broken = [entrant for entrant in plan.entrants if loads[entrant.name].problem]
        needed = {*playing, *self._replace, *plan.names[: plan.mode == "gauntlet"]}
        if not (plan.skip_broken and len(plan.entrants) - len(broken) > 1):
            needed.update(plan.names)
        if fatal := [entrant for entrant in broken if entrant.name in needed]:
            could_skip = bool(plan.entries and not plan.skip_broken and not playing)
            raise _load_error({e.name: loads[e.name] for e in fatal}, fatal, could_skip)
        plan.entrants = [entrant for entrant in plan.entrants if entrant not in broken]
        plan.skipped += [{"name": e.name, "reason": str(loads[e.name].problem)} for e in broken]
        for entrant in plan.entrants:
            entrant.identity, entrant.digest = loads[entrant.name].identity, ""
        self._batched = [loads[name].batched for name in plan.names]

    def _go_on_from(self, old: Plan) -> None:
        """The records change first. An entrant without games may be any agent, so a kill between
        the two steps does no harm."""
        plan, changed = self.plan, resuming.changed_entrants(old, self.plan)
        causes = resuming.differences(old, plan)
        if suspects := changed.keys() - self._replace:
            suspects &= resuming.entrants_with_games(self.folder)
        if causes := causes + [changed[name] for name in changed if name in suspects]:
            raise resuming.refusal(self.folder, causes)
        # A --replace that was cut short goes on where it stopped.
        replayed = {name for name in self._replace if name in changed or name not in old.replacing}
        if leaving := (replayed | set(plan.dropped)) & set(old.names):
            resuming.remove_games(self.folder, leaving)
        plan.replacing = sorted({*old.replacing, *replayed})
        pasts = {e.name: e.identity for e in old.entrants if e.name not in {*changed, *replayed}}
        for entrant in plan.entrants:
            if entrant.identity and (past := pasts.get(entrant.name)):
                entrant.identity = completed(entrant.identity, past)

    def _new_records(self) -> Iterator[list[bytes]]:
        winners = self._scoreboard.winners
        sprt = Sprt(*self.plan.sprt) if self.plan.sprt else None

        def games_needed() -> int:
            if sprt:
                sprt.read(winners[0])
            return 2 * sprt.deals if sprt and sprt.decision else winners.shape[1]

        if games_needed() < winners.shape[1]:
            return
        jobs = self._scoreboard.schedule.jobs(self._batched, winners)
        for job, played in self._pool.map(
            "play", jobs, lambda j: min(len(j.numbers), _BATCH_WEIGHT)
        ):
            for name, identity in played.identities:
                self._note(name, identity)
            numbers = np.array(job.numbers)
            new = np.flatnonzero(winners[job.table, numbers[numbers < winners.shape[1]]] == 0)
            winners[job.table, numbers[new]] = np.array(played.winners)[new]
            yield [played.lines[index] for index in new[numbers[new] < games_needed()].tolist()]
            if sprt and sprt.decision:
                return

    def _note(self, name: str, seen: Identity) -> None:
        """Keep the files that an entrant opens as it plays, and stop if it is another agent now."""
        entrant = self.plan.entrants[self.plan.names.index(name)]
        assert entrant.identity
        known = completed(entrant.identity, seen)
        if causes := changes(known, completed(seen, entrant.identity)):
            raise LudiError(
                printable(f"{name!r} changed while it played: {', '.join(causes)}. ")
                + "The games before that are kept: undo the change and go on with --resume, "
                "or add --replace NAME"
            )
        if known != entrant.identity:
            entrant.identity = known
            self._save()

    def _save(self) -> None:
        with _resumable(self.folder):
            self.plan.save(self.folder)


def _load_error(loads: dict[str, Loaded], entrants: list[Entrant], could_skip: bool) -> LoadError:
    lines = []
    for entrant in entrants:
        is_plain = entrant.is_entry or entrant.name.startswith(entrant.agent)
        spec = entrant.agent if is_plain else f"{entrant.name}={entrant.agent}"
        lines.append(printable(f"{entrant.place}cannot load {spec}: {loads[entrant.name].problem}"))
    if len(lines) > 1:
        lines.insert(0, f"{len(lines)} entrants cannot be loaded, so no game was played:")
    advice = "\nludi check shows a traceback, and --skip-broken plays without them" * could_skip
    error = LoadError("\n  ".join(lines) + advice)
    error.failures = list(loads.values())
    return error


@contextlib.contextmanager
def _appending(folder: Path, size: int) -> Iterator[Callable[[bytes], None]]:
    """Add to the records after their first `size` bytes, with no buffer to lose."""

    def append(data: bytes) -> None:
        with _resumable(folder):
            while data:
                data = data[file.write(data) :]

    with contextlib.ExitStack() as stack:
        with _resumable(folder):
            file = stack.enter_context((folder / GAMES_FILE).open("ab", buffering=0))
            file.truncate(size)
        yield append
        with _resumable(folder):
            os.fsync(file.fileno())


@contextlib.contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_held = isinstance(error, PermissionError)  # on Windows, by a spreadsheet for one
        raise OSError(
            f"cannot write {error.filename or folder / GAMES_FILE}: {error.strerror or error}. "
            f"The games so far are kept: {'close or unlock it' if is_held else 'make room'}, "
            "and go on with --resume"
        ) from error
