"""Carrying on when an entrant hangs or kills its worker."""

import contextlib
from typing import Any

import numpy as np

from ludi_agents.specs import parse_spec
from ludi_arena.plan import Plan
from ludi_arena.schedule import Job, seating
from ludi_arena.workers import clock
from ludi_arena.workers.bundle import Workspace
from ludi_arena.workers.process import DiedError, WorkerProcess
from ludi_arena.workers.runner import Loaded, Played
from ludi_envs.errors import LudiError

_ATTEMPTS = 3


class Supervisor:
    """One worker, started when first needed and again after each death."""

    def __init__(self, plan: Plan, workspace: Workspace) -> None:
        self._plan, self._workspace = plan, workspace
        self._process: WorkerProcess | None = None
        self._closed = False

    def load(self, entrant: int) -> Loaded:
        try:
            return self._ask("load", entrant)
        except DiedError as death:
            return Loaded(death.fault.reason)

    def play(self, job: Job) -> Played:
        """A user's class forfeits at once if it is caught in the act. All else is tried again."""
        seated = seating(np.array(job.numbers[:1]), len(job.members))[0].tolist()
        specs = (self._workspace.specs[job.members[member]] for member in seated)
        users = [seat for seat, spec in enumerate(specs) if parse_spec(spec).attribute]
        for _ in range(_ATTEMPTS):
            try:
                return self._ask("play", job)
            except DiedError as error:
                death = error
            if death.seat in users or death.fault.kind == "timeout":
                break
        if death.seat != clock.NOBODY and len(job.numbers) > 1:
            singles = (job._replace(numbers=range(n, n + 1)) for n in job.numbers)
            lines, winners = zip(*map(self.play, singles), strict=True)
            return Played([line for (line,) in lines], b"".join(winners))
        with contextlib.suppress(DiedError):
            if death.seat != clock.NOBODY:
                return self._ask("forfeit", job, death.actions, death.seat, death.fault)
            if users and death.last_seat != clock.NOBODY:  # it broke the process it ran in
                seat = death.last_seat if death.last_seat in users else users[0]
                return self._ask("forfeit", job, [], seat, death.fault)
        raise LudiError(f"a worker keeps failing, through no entrant's move: {death.fault.reason}")

    def close(self) -> None:
        """End the worker. Another thread may be waiting for it."""
        self._closed = True
        if process := self._process:
            process.kill()

    def _ask(self, method: str, *arguments: Any) -> Any:
        try:
            if self._process is None and not self._closed:
                self._process = WorkerProcess(self._plan)
                self._process.greet(self._workspace)
            if self._closed or self._process is None:
                raise LudiError("the tournament was stopped")
            return self._process.ask((method, arguments))
        except BaseException:
            if self._process:
                self._process.kill()
            self._process = None
            raise
