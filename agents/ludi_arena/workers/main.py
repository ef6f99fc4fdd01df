"""The program of a `Process`: it calls one object's methods on request.

Requests come on standard input and answers go to standard output. Agents get neither: what they
read is empty, and what they print goes to standard error. Nothing here imports Numba.
"""

import contextlib
import io
import os
import pickle
import pkgutil
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import IO, Any

import psutil

from ludi_arena.workers.lifetime import end_with_descendants, keep_descendants

GREETING = b"ludi worker\n"
INTERRUPT = getattr(signal, "SIGUSR1", None)
CLOCK_FILE = "clock"


def main() -> None:
    keep_descendants()
    requests, answers = _take_pipes()
    answers.write(b"\n" + GREETING)

    def send(subject: str, value: Any = None) -> None:
        answers.write(pickle.dumps((subject, value)))
        answers.flush()

    try:
        _serve(requests, send)
    except BaseException as error:
        with contextlib.suppress(OSError):
            send("failure", "".join(traceback.format_exception_only(error)).strip())
    end_with_descendants(psutil.Process())  # it waits for no thread that an entrant started


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Keep standard input and output for requests and answers, and give the program others."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    if sys.platform != "win32":  # a process that an entrant forks must not keep the pipe open
        pipe = answers.fileno()
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, pipe))
    return requests, answers


def _serve(requests: IO[bytes], send: Callable[..., None]) -> None:
    from ludi_arena.workers.clock import MoveClock, open_page
    from ludi_envs.io.waits import forward_waits

    def report_wait(task: str, detail: str | None) -> None:
        clock.pause_for(task, detail is not None)
        with contextlib.suppress(OSError):  # a run may still be saving after its sweep has gone
            send("wait", (task, detail))

    def stop_at_hang_up() -> None:
        os.read(requests.fileno(), 1)
        signal.raise_signal(signal.SIGTERM)

    program, timeouts, scratch, stops_itself = pickle.load(requests)
    clock = MoveClock(open_page(scratch / CLOCK_FILE), timeouts)
    forward_waits(report_wait)
    served = pkgutil.resolve_name(program)(clock)
    if INTERRUPT:
        signal.signal(INTERRUPT, clock.interrupt)
    try:
        while True:
            method, arguments = pickle.load(requests)
            if stops_itself:
                threading.Thread(target=stop_at_hang_up, daemon=True).start()
            send("answer", getattr(served, method)(*arguments))
    except BrokenPipeError:  # its parent is dead
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
