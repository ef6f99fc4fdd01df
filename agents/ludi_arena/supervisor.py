"""Running a worker process, and carrying on when an entrant hangs or kills it."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from ludi_agents.specs import parse_spec
from ludi_arena import journal
from ludi_arena.host import Loaded, Played
from ludi_arena.parcel import Site
from ludi_arena.plan import Plan
from ludi_arena.players import Fault
from ludi_arena.schedule import Job, seating
from ludi_arena.worker import GREETING, INTERRUPT
from ludi_envs.errors import LudiError

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 0.5  # between asking a late entrant to stop, and killing its process
_ATTEMPTS = 3
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class _Died(Exception):
    """The process ended, or was ended, during `seat`'s call and after these actions."""

    def __init__(self, fault: Fault, seat: int, actions: list[int]) -> None:
        self.fault, self.seat, self.actions = fault, seat, actions


class Supervisor:
    """One worker, started when first needed and again after each death."""

    def __init__(self, plan: Plan, site: Site) -> None:
        self._plan, self._site = plan, site
        self._process: _Process | None = None
        self._closed = False

    def load(self, entrant: int) -> Loaded:
        try:
            return self._ask("load", entrant)
        except _Died as death:
            return Loaded(death.fault.reason)

    def play(self, job: Job) -> Played:
        for attempt in range(_ATTEMPTS):
            try:
                try:
                    return self._ask("play", job)
                except _Died as death:
                    if death.seat == journal.NOBODY or not (
                        attempt or self._is_to_blame(job, death)
                    ):
                        raise
                    if len(job.numbers) == 1:
                        return self._ask("forfeit", job, death.actions, death.seat, death.fault)
                singles = (job._replace(numbers=range(n, n + 1)) for n in job.numbers)
                lines, winners = zip(*map(self.play, singles), strict=True)
                return Played([line for (line,) in lines], b"".join(winners))
            except _Died as death:
                reason = death.fault.reason
        raise LudiError(
            f"a worker failed {_ATTEMPTS} times over, through no entrant's move: {reason}"
        )

    def close(self) -> None:
        """End the worker. Another thread may be waiting for it."""
        self._closed = True
        if process := self._process:
            process.kill()

    def _is_to_blame(self, job: Job, death: _Died) -> bool:
        """Ludi's own agents get a second try, since something else must have killed the worker."""
        member = seating(np.array(job.numbers[:1]), len(job.members))[0, death.seat]
        is_users_class = parse_spec(self._site.specs[job.members[member]]).attribute is not None
        return is_users_class or death.fault.kind == "timeout"

    def _ask(self, method: str, *arguments: Any) -> Any:
        try:
            if self._process is None and not self._closed:
                self._process = _Process(self._plan)
                self._process.greet(self._site)
            if self._closed or self._process is None:
                raise LudiError("the tournament was stopped")
            return self._process.ask((method, arguments))
        except BaseException:
            if self._process:
                self._process.kill()
            self._process = None
            raise


class _Process:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._messages: queue.SimpleQueue = queue.SimpleQueue()
        self._killing = threading.Lock()
        self._journal: Any = None
        threading.Thread(target=self._run, daemon=True).start()
        started = self._messages.get()
        if isinstance(started, Exception):
            raise started
        self._popen: subprocess.Popen = started

    def greet(self, site: Site) -> None:
        with tempfile.TemporaryDirectory(prefix="ludi-", ignore_cleanup_errors=True) as folder:
            path = Path(folder) / "journal"
            path.write_bytes(bytes(8 * journal.SIZE))
            self._journal = journal.open_journal(path)
            self.ask((self._plan, site, path))

    def ask(self, request: tuple) -> Any:
        page, actions, interrupted = self._journal, [], None
        journal.clear(page)
        assert self._popen.stdin
        with contextlib.suppress(OSError, ValueError):  # its death is noticed below
            self._popen.stdin.write(pickle.dumps(request))
            self._popen.stdin.flush()
        while True:
            try:
                kind, value = self._messages.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                # A process that an entrant forked can keep the pipe open.
                kind, value = "silence" if self._popen.poll() is None else "end", None
            deadline = page[journal.DEADLINE]
            lateness = time.monotonic() - deadline
            if kind == "answer":
                return value
            if kind == "failure":
                raise LudiError(f"a worker failed: {' '.join(value.split())}")
            if kind == "actions":
                actions += value
            elif kind == "end" or lateness > _GRACE_SECONDS:
                raise self._death(actions, timed_out=lateness > 0)
            elif lateness > 0 and INTERRUPT and interrupted != deadline:
                interrupted = deadline
                self._popen.send_signal(INTERRUPT)

    def kill(self) -> None:
        with self._killing:
            assert self._popen.stdin
            if self._popen.stdin.closed:
                return
            if sys.platform != "win32":
                with contextlib.suppress(OSError):  # with any processes that entrants started
                    os.killpg(self._popen.pid, signal.SIGKILL)
            self._popen.kill()
            self._popen.wait()
            with contextlib.suppress(OSError):
                self._popen.stdin.close()

    def _death(self, actions: list[int], timed_out: bool) -> _Died:
        if not timed_out:
            with contextlib.suppress(subprocess.TimeoutExpired):  # for its own exit code
                self._popen.wait(_GRACE_SECONDS)
        self.kill()
        page, code = self._journal, self._popen.returncode
        if timed_out:
            fault = Fault("timeout", journal.too_slow(self._plan, page[journal.MOVES]))
        else:
            cause = f"signal {-code}" if code < 0 else f"exit code {code}"
            fault = Fault("crash", f"its process died ({cause})")
        return _Died(fault, int(page[journal.SEAT]), actions + journal.noted_actions(page))

    def _run(self) -> None:
        """Start the process and read it. On Linux it dies with the thread that started it."""
        environment = dict.fromkeys(_THREAD_LIMITS, "1") | dict(os.environ)
        environment["PYTHONHASHSEED"] = "0"  # the order of an entrant's sets
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(p).absolute()) for p in sys.path)
        try:
            popen = subprocess.Popen(
                [sys.executable, "-P", "-m", "ludi_arena.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                start_new_session=True,
            )
        except Exception as error:
            self._messages.put(error)
            return
        self._messages.put(popen)
        assert popen.stdout
        with popen.stdout as output, contextlib.suppress(Exception):
            while output.readline() not in (GREETING, b""):
                pass
            while True:
                self._messages.put(pickle.load(output))
        self._messages.put(("end", None))
        popen.wait()
