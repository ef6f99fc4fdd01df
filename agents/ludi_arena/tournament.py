"""Running a tournament: load the entrants, play what the records lack, and report."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ludi_arena.config import read_plan
from ludi_arena.output.reports import write_reports
from ludi_arena.plan import PLAN_FILE, Plan, differences, load_plan
from ludi_arena.stats.scoreboard import GAMES_FILE, Scoreboard
from ludi_arena.stats.sprt import Sprt
from ludi_arena.workers.pool import MAX_WORKERS, Pool, open_pool
from ludi_envs.errors import LudiError, printable
from ludi_envs.io.documents import user_path
from ludi_envs.io.progress import progress_bar
from ludi_envs.io.storage import claim_folder, must_resume
from ludi_envs.options import whole_number

_BATCH_WEIGHT = 16  # a batch's records wait in memory, so fewer batches than games may be pending


def run_tournament(
    env: Any,
    agents: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    resume: bool = False,
    ray: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Play a tournament, and return what its `results.json` holds.

    Give a game and `agents` (a list of specs, or a mapping from names to specs), or only a config:
    a path, a shipped name or a mapping. `settings` are config keys, such as `games` and `seed`,
    and rule options. Without `out`, no file is kept.
    """
    plan = read_plan(env, agents, settings)
    if out is not None:
        return run_plan(plan, user_path(out), workers, resume, ray, progress)
    if resume:
        raise LudiError("resume needs out, the folder of the tournament to go on with")
    with tempfile.TemporaryDirectory(prefix="ludi-") as folder:
        return run_plan(plan, Path(folder), workers, resume, ray, progress)


def stored_plan(folder: Path, settings: Mapping[str, Any]) -> Plan:
    """The plan of a folder's own tournament, with any changed `settings`."""
    old = load_plan(folder)
    rules = old.make_game().options
    keys = ("mode", "games", "seed", "move_timeout", "load_timeout", "sprt")
    config = {"env": old.game, "env_kwargs": {key: rules[key] for key in old.chosen_rules}}
    config |= {key: getattr(old, key) for key in keys}
    config["agents"] = {entrant.name: entrant.resolved for entrant in old.entrants}
    plan = read_plan(config, None, settings)
    if "agents" not in settings:
        plan.entrants, plan.folder = old.entrants, old.folder
    return plan


def run_plan(
    plan: Plan, folder: Path, workers: int | None, resume: bool, ray: str | None, progress: bool
) -> dict[str, Any]:
    if workers is not None:
        workers = whole_number("workers", workers, 1, MAX_WORKERS)
    with contextlib.ExitStack() as claim:
        _check_folder(plan, folder, resume)
        existed = folder.exists()
        if existed:
            claim.enter_context(claim_folder(folder))
        with open_pool(plan, workers, ray) as pool:
            batched = _load_entrants(plan, pool, progress)
            if not existed:  # only now, so that a run that cannot start leaves nothing behind
                claim.enter_context(claim_folder(folder))
            _check_folder(plan, folder, resume)
            scoreboard = Scoreboard(plan)
            size = scoreboard.read(folder)
            done = int(np.count_nonzero(scoreboard.winners))
            with _resumable(folder):
                plan.save(folder)
            with (
                _appending(folder, size) as append,
                progress_bar("Playing", scoreboard.schedule.games, done, shown=progress) as advance,
            ):
                for lines in _new_records(scoreboard, pool, batched):
                    append(b"".join(lines))
                    advance(len(lines))
        del scoreboard
        with _resumable(folder):
            return write_reports(folder)


def _check_folder(plan: Plan, folder: Path, resume: bool) -> None:
    resumes = must_resume(folder, PLAN_FILE, "tournament", resume)
    if resumes and (changes := differences(load_plan(folder), plan)):
        raise LudiError(
            f"cannot resume {folder}: {printable('; '.join(changes))}. "
            "Only more games or new entrants extend a tournament"
        )


def _load_entrants(plan: Plan, pool: Pool, progress: bool) -> list[bool]:
    """Note each entrant's digest, and say whether it plays in batches; or list all that fail."""
    batched, problems = [], []
    with progress_bar("Loading", len(plan.entrants), shown=progress) as advance:
        for index, loaded in pool.map("load", range(len(plan.entrants))):
            entrant = plan.entrants[index]
            entrant.digest = loaded.digest
            batched.append(loaded.batched)
            if loaded.problem:
                name = "" if entrant.name.startswith(entrant.agent) else f"{entrant.name}="
                line = f"{entrant.place}cannot load {name}{entrant.agent}: {loaded.problem}"
                problems.append(printable(line))
            advance(1)
    if len(problems) > 1:
        problems.insert(0, f"{len(problems)} entrants cannot be loaded, so no game was played:")
    if problems:
        raise LudiError("\n  ".join(problems))
    return batched


def _new_records(scoreboard: Scoreboard, pool: Pool, batched: list[bool]) -> Iterator[list[bytes]]:
    """The lines of the games still missing, in the schedule's order, until SPRT decides."""
    sprt = Sprt(*scoreboard.plan.sprt) if scoreboard.plan.sprt else None

    def games_needed() -> int:
        if sprt:
            sprt.read(scoreboard.winners[0])
        return 2 * sprt.deals if sprt and sprt.decision else scoreboard.winners.shape[1]

    if games_needed() < scoreboard.winners.shape[1]:
        return
    jobs = scoreboard.schedule.jobs(batched, scoreboard.winners)
    for job, played in pool.map("play", jobs, lambda job: min(len(job.numbers), _BATCH_WEIGHT)):
        first = job.numbers.start
        known = scoreboard.winners[job.table, first : job.numbers.stop]
        new = np.flatnonzero(known == 0)
        known[new] = np.frombuffer(played.winners, np.uint8)[new]
        yield [played.lines[index] for index in new[first + new < games_needed()].tolist()]
        if sprt and sprt.decision:
            return


@contextlib.contextmanager
def _appending(folder: Path, size: int) -> Iterator[Callable[[bytes], None]]:
    """Add to the records after their first `size` bytes, with no buffer to lose."""

    def append(data: bytes) -> None:
        with _resumable(folder):
            while data:
                data = data[file.write(data) :]

    with (folder / GAMES_FILE).open("ab", buffering=0) as file:
        file.truncate(size)
        yield append
        with _resumable(folder):
            os.fsync(file.fileno())


@contextlib.contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            f"cannot write in {folder}: {error.strerror}. The games so far are kept: "
            "make room, and go on with --resume"
        ) from error
