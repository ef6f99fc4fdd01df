"""A process that serves one object: starting it, asking it, watching its clock, and ending it."""

import contextlib
import math
import os
import pickle
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from ludi_arena.faults import Fault, one_line
from ludi_arena.workers.bundle import Site
from ludi_arena.workers.clock import DEADLINE, MOVES, PAGE_BYTES, Timeouts, open_page
from ludi_arena.workers.lifetime import end_with_descendants, start_python
from ludi_arena.workers.main import CLOCK_FILE, GREETING, INTERRUPT
from ludi_envs.io.cache import cache_folder
from ludi_envs.io.scratch import scratch_folder
from ludi_envs.io.waits import report_wait

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 0.5  # between asking a late entrant to stop, and killing its process
_DEFAULTS = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "MPLBACKEND": "Agg",  # a plot that is shown would wait for ever
}


class DiedError(Exception):
    """The process ended, or was ended."""

    def __init__(self, fault: Fault, returncode: int | None = None) -> None:
        super().__init__(fault.reason)
        self.fault, self.returncode = fault, returncode


class Process:
    """Serves an object of the class `program`, made from a clock. Its `scratch` ends with it."""

    def __init__(
        self,
        program: str,
        timeouts: Timeouts | None,
        site: Site,
        printed: Callable[[bytes], None] | None = None,
        stops_itself: bool = False,
    ) -> None:
        """Start the process. What it prints is passed to `printed`, or else dropped.

        One that `stops_itself` is asked once. It gets SIGTERM at `hang_up`, or if this one dies.
        """
        self._timeouts = timeouts or Timeouts(math.inf, math.inf)
        self._killing, self._ended = threading.Lock(), threading.Event()
        self._is_greeted = self._was_late = False
        self._scratch = scratch_folder()
        self.scratch = Path(self._scratch.name).resolve()
        try:
            (self.scratch / CLOCK_FILE).write_bytes(bytes(PAGE_BYTES))
            self._page = open_page(self.scratch / CLOCK_FILE)
            self._page[DEADLINE] = math.inf
            self._popen = start_python(
                ["ludi_arena.workers.main"],
                self._variables(),
                site.imports,
                cwd=site.folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if printed else subprocess.DEVNULL,
            )
        except OSError as error:
            self._scratch.cleanup()
            error.filename = error.filename or self._scratch.name
            raise
        pickle.dump((program, self._timeouts, self.scratch, stops_itself), self._popen.stdin)
        self.pid: int = self._popen.pid
        self._process = psutil.Process(self.pid)
        self._listener = threading.Thread(target=self._pass_on, args=[printed], daemon=True)
        self._listener.start()
        threading.Thread(target=self._watch_clock, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._popen.poll() is None

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of the served object."""
        message = pickle.dumps((method, arguments))
        answers = self._popen.stdout
        tasks = set()
        self._was_late = False  # if an earlier call has ended the process, this one finds a crash
        try:
            self._popen.stdin.write(message)
            self._popen.stdin.flush()
            while not self._is_greeted:
                self._is_greeted = answers.readline() in (GREETING, b"")
            subject, value = pickle.load(answers)
            while subject == "wait":
                tasks.add(value[0])
                report_wait(*value)
                subject, value = pickle.load(answers)
        except Exception:  # its end, or anything that an entrant wrote into the pipe
            raise DiedError(self._death(), self._popen.returncode) from None
        finally:
            for task in tasks:
                report_wait(task, None)
        if subject == "failure":
            self.kill()
            raise DiedError(Fault("crash", f"its process failed: {one_line(value)}"))
        return value

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._popen.stdin.close()

    def kill(self) -> None:
        """End the process and all that it has started. Another thread may await its answer."""
        with self._killing:
            if self._ended.is_set():
                return
            self._ended.set()
            end_with_descendants(self._process)
            self._popen.wait()
            self._listener.join(_GRACE_SECONDS)
            self.hang_up()
            self._popen.stdout.close()
            self._page = list(self._page)  # Windows keeps a file that is mapped
            self._scratch.cleanup()

    def _variables(self) -> dict[str, str]:
        variables = _DEFAULTS | dict(os.environ)
        variables["PYTHONHASHSEED"] = "0"  # the order of an entrant's sets
        variables["LUDI_CACHE_DIR"] = str(cache_folder().absolute())
        return variables | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.scratch))

    def _death(self) -> Fault:
        with contextlib.suppress(subprocess.TimeoutExpired):  # for its own exit code
            self._popen.wait(_GRACE_SECONDS)
        self.kill()
        if self._was_late:
            return Fault("timeout", self._timeouts.reason(self._page[MOVES]))
        code = self._popen.returncode
        cause = f"signal {-code}" if code < 0 else f"exit code {code}"
        return Fault("crash", f"its process died ({cause})")

    def _watch_clock(self) -> None:
        """Interrupt a call that is late, where the system can, and kill one that still goes on."""
        interrupted = None
        while not self._ended.wait(_POLL_SECONDS):
            deadline = self._page[DEADLINE]
            overdue = time.perf_counter() - deadline
            if overdue > 0 and INTERRUPT and interrupted != deadline:
                interrupted = deadline
                self._popen.send_signal(INTERRUPT)
            elif overdue > _GRACE_SECONDS:
                self._was_late = True
                self.kill()

    def _pass_on(self, printed: Callable[[bytes], None] | None) -> None:
        if printed:
            with self._popen.stderr as pipe:
                while piece := os.read(pipe.fileno(), 65_536):
                    printed(piece)
