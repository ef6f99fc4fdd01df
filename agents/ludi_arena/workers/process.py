"""Starting a worker's or an entrant's process, watching its clock, and ending it."""

import contextlib
import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import IO, Any

from ludi_agents.user_code.importing import own_path
from ludi_arena.faults import Fault, one_line
from ludi_arena.workers.bundle import Workspace
from ludi_arena.workers.clock import DEADLINE, MOVES, PAGE_BYTES, Timeouts, open_page
from ludi_arena.workers.main import GREETING, INTERRUPT
from ludi_envs.io.cache import cache_folder
from ludi_envs.jit.machine_code import announce_compiling

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 0.5  # between asking a late entrant to stop, and killing its process
_DEFAULTS = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "MPLBACKEND": "Agg",  # a plot that is shown would wait for ever
}


class DiedError(Exception):
    """The process ended, or was ended."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.reason)
        self.fault = fault


class Process:
    """Serves an object of the class `program`. `scratch` is a folder that ends with it."""

    def __init__(
        self,
        program: str,
        timeouts: Timeouts,
        workspace: Workspace,
        printed: Callable[[bytes], None] | None = None,
    ) -> None:
        """What it prints is passed to `printed`, or else dropped."""
        self._program, self._timeouts = program, timeouts
        self._scratch = tempfile.TemporaryDirectory(prefix="ludi-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name).resolve()
        self._killing, self._ended = threading.Lock(), threading.Event()
        self._is_greeted = self._was_late = False
        self._page: Any = None
        self._listener: threading.Thread | None = None
        started: Future[subprocess.Popen] = Future()
        arguments = started, workspace, printed
        threading.Thread(target=self._start_and_watch, args=arguments, daemon=True).start()
        try:
            self._popen: Any = started.result()
        except OSError as error:
            self._scratch.cleanup()
            raise OSError(
                error.errno, error.strerror, error.filename or str(self.scratch)
            ) from None

    @property
    def is_alive(self) -> bool:
        return self._popen.poll() is None

    @property
    def is_killed(self) -> bool:
        return self._ended.is_set()

    def ask(self, method: str, *arguments: Any) -> Any:
        if not self._is_greeted:
            self._exchange((self._program, self._timeouts, self.scratch / "clock"))
        return self._exchange((method, arguments))

    def kill(self) -> None:
        """End the process. Another thread may be waiting for its answer."""
        with self._killing:
            if self._ended.is_set():
                return
            self._ended.set()
            if sys.platform != "win32":
                with contextlib.suppress(OSError):  # with any processes that an entrant started
                    os.killpg(self._popen.pid, signal.SIGKILL)
            self._popen.kill()
            self._popen.wait()
            if self._listener:
                self._listener.join(_GRACE_SECONDS)
            for pipe in (self._popen.stdin, self._popen.stdout):
                with contextlib.suppress(OSError):
                    pipe.close()
            self._page = list(self._page)  # Windows keeps a file that is mapped
            self._scratch.cleanup()

    def _exchange(self, request: tuple) -> Any:
        message, answers = pickle.dumps(request), self._popen.stdout
        try:
            self._popen.stdin.write(message)
            self._popen.stdin.flush()
            while not self._is_greeted:
                self._is_greeted = answers.readline() in (GREETING, b"")
            kind, value = pickle.load(answers)
            while kind == "compiling":
                announce_compiling()
                kind, value = pickle.load(answers)
        except Exception:  # its end, or anything that an entrant wrote into the pipe
            raise DiedError(self._death()) from None
        if kind == "failure":
            self.kill()
            raise DiedError(Fault("crash", f"its process failed: {one_line(value)}"))
        return value

    def _death(self) -> Fault:
        with contextlib.suppress(subprocess.TimeoutExpired):  # for its own exit code
            self._popen.wait(_GRACE_SECONDS)
        self.kill()
        if self._was_late:
            return Fault("timeout", self._timeouts.reason(self._page[MOVES]))
        code = self._popen.returncode
        cause = f"signal {-code}" if code < 0 else f"exit code {code}"
        return Fault("crash", f"its process died ({cause})")

    def _start_and_watch(
        self, started: Future, workspace: Workspace, printed: Callable[[bytes], None] | None
    ) -> None:
        """On Linux a process dies with the thread that started it."""
        try:
            popen = self._start(workspace, printed)
        except BaseException as error:
            started.set_exception(error)
            return
        started.set_result(popen)
        interrupted = None
        while not self._ended.wait(_POLL_SECONDS):
            now, deadline = time.monotonic(), self._page[DEADLINE]
            if now > deadline + _GRACE_SECONDS and (interrupted == deadline or not INTERRUPT):
                self._was_late = True
                self.kill()
            elif now > deadline and INTERRUPT and interrupted != deadline:
                interrupted = deadline
                popen.send_signal(INTERRUPT)

    def _start(
        self, workspace: Workspace, printed: Callable[[bytes], None] | None
    ) -> subprocess.Popen:
        (self.scratch / "clock").write_bytes(bytes(PAGE_BYTES))
        self._page = open_page(self.scratch / "clock")
        self._page[DEADLINE] = math.inf
        environment = _DEFAULTS | dict(os.environ)
        environment["PYTHONHASHSEED"] = "0"  # the order of an entrant's sets
        imports = [*map(Path, own_path()), *workspace.imports]
        environment["PYTHONPATH"] = os.pathsep.join(str(path.absolute()) for path in imports)
        environment["LUDI_CACHE_DIR"] = str(cache_folder().absolute())
        environment["TMPDIR"] = str(self.scratch)
        popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "ludi_arena.workers.main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if printed else subprocess.DEVNULL,
            cwd=workspace.folder,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the tournament, not for an entrant's move
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        if printed:
            self._listener = threading.Thread(target=_pass_on, args=(popen.stderr, printed))
            self._listener.daemon = True
            self._listener.start()
        return popen


def _pass_on(pipe: IO[bytes], printed: Callable[[bytes], None]) -> None:
    with pipe:
        while piece := os.read(pipe.fileno(), 65_536):
            printed(piece)
