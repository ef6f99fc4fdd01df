"""Starting a worker process, watching its clock, and ending it."""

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

from ludi_agents.user_code import own_path
from ludi_arena.plan import Plan
from ludi_arena.players import Fault, one_line
from ludi_arena.workers import clock
from ludi_arena.workers.bundle import Workspace
from ludi_arena.workers.main import GREETING, INTERRUPT

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 0.5  # between asking a late entrant to stop, and killing its process
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class DiedError(Exception):
    """The process ended, or was ended, during `seat`'s call and after these actions."""

    def __init__(self, fault: Fault, page: Any, spilled: list[int]) -> None:
        self.fault, self.actions = fault, spilled + clock.noted_actions(page)
        self.seat, self.last_seat = int(page[clock.SEAT]), int(page[clock.LAST_SEAT])


class WorkerProcess:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._messages: queue.SimpleQueue = queue.SimpleQueue()
        self._killing = threading.Lock()
        self._page: Any = None
        threading.Thread(target=self._run, daemon=True).start()
        started = self._messages.get()
        if isinstance(started, Exception):
            raise started
        self._popen: subprocess.Popen = started

    def greet(self, workspace: Workspace) -> None:
        with tempfile.TemporaryDirectory(prefix="ludi-", ignore_cleanup_errors=True) as folder:
            path = Path(folder) / "page"
            path.write_bytes(bytes(8 * clock.SIZE))
            self._page = clock.open_page(path)
            self.ask((self._plan, workspace, path))

    def ask(self, request: tuple) -> Any:
        page, interrupted = self._page, None
        actions: list[int] = []
        clock.clear(page)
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
            now, deadline = time.monotonic(), page[clock.DEADLINE]
            lateness = now - deadline
            if kind == "answer":
                return value
            if kind == "failure":
                raise DiedError(
                    Fault("crash", f"its process failed: {one_line(value)}"), page, actions
                )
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

    def _death(self, actions: list[int], timed_out: bool) -> DiedError:
        if not timed_out:
            with contextlib.suppress(subprocess.TimeoutExpired):  # for its own exit code
                self._popen.wait(_GRACE_SECONDS)
        self.kill()
        page, code = self._page, self._popen.returncode
        if timed_out:
            fault = Fault("timeout", clock.too_slow(self._plan, page[clock.MOVES]))
        else:
            cause = f"signal {-code}" if code < 0 else f"exit code {code}"
            fault = Fault("crash", f"its process died ({cause})")
        return DiedError(fault, page, actions)

    def _run(self) -> None:
        """Start the process and read it. On Linux it dies with the thread that started it."""
        environment = dict.fromkeys(_THREAD_LIMITS, "1") | dict(os.environ)
        environment["PYTHONHASHSEED"] = "0"  # the order of an entrant's sets
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(p).absolute()) for p in own_path())
        try:
            popen = subprocess.Popen(
                [sys.executable, "-P", "-m", "ludi_arena.workers.main"],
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
