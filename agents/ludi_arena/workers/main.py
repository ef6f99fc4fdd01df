"""The program of a worker's or an entrant's process: it calls one object's methods on request.

Requests come on standard input and answers go to standard output. Agents get neither: what they
read is empty, and what they print goes to standard error. Nothing here imports Numba.
"""

import contextlib
import ctypes
import io
import os
import pickle
import pkgutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import IO, Any

GREETING = b"ludi worker\n"
INTERRUPT = getattr(signal, "SIGUSR1", None)

_SET_PARENT_DEATH_SIGNAL = 1
_ORPHAN_SECONDS = 10  # a supervisor that is alive ends a late process long before


def main() -> None:
    if sys.platform == "linux":  # holds even while an entrant never lets another thread run
        with contextlib.suppress(OSError, AttributeError):
            ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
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
    answers.write(b"\n" + GREETING)

    def send(kind: str, value: Any = None) -> None:
        answers.write(pickle.dumps((kind, value)))
        answers.flush()

    try:
        _serve(requests, send)
    except BaseException as error:
        with contextlib.suppress(OSError):
            send("failure", "".join(traceback.format_exception_only(error)).strip())
    _end()


def _serve(requests: IO[bytes], send: Callable[..., None]) -> None:
    from ludi_arena.workers.clock import MoveClock, open_page

    program, timeouts, page_path = pickle.load(requests)
    page = open_page(page_path)
    threading.Thread(target=_end_if_orphaned, args=(page,), daemon=True).start()
    clock = MoveClock(page, timeouts)
    served = pkgutil.resolve_name(program)(clock, send)
    if INTERRUPT:
        signal.signal(INTERRUPT, clock.interrupt)
    send("answer")
    while True:
        method, arguments = pickle.load(requests)
        send("answer", getattr(served, method)(*arguments))


def _end_if_orphaned(page: Any) -> None:
    from ludi_arena.workers.clock import DEADLINE

    parent = os.getppid()
    while os.getppid() == parent and time.monotonic() < page[DEADLINE] + _ORPHAN_SECONDS:
        time.sleep(1)
    _end()


def _end() -> None:
    """Without waiting for the threads and processes that an entrant started."""
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


if __name__ == "__main__":
    main()
