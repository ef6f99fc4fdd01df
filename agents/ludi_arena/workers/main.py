"""The program of a worker process. It reads requests on standard input and answers on its output.

Entrants get neither: what they print is dropped, and what they read is empty.
"""

import contextlib
import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import IO, Any

GREETING = b"ludi worker\n"
INTERRUPT = getattr(signal, "SIGUSR1", None)

_SET_PARENT_DEATH_SIGNAL = 1


def main() -> None:
    if sys.platform == "linux":  # holds even while an entrant never lets another thread run
        with contextlib.suppress(OSError, AttributeError):
            ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    source, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    answers.write(b"\n" + GREETING)

    def send(kind: str, value: Any) -> None:
        answers.write(pickle.dumps((kind, value)))
        answers.flush()

    try:
        _serve(source, send)
    except BaseException as error:
        send("failure", "".join(traceback.format_exception_only(error)).strip())
    os._exit(1)  # without waiting for threads that entrants started


def _serve(source: IO[bytes], send: Any) -> None:
    from ludi_arena.workers.clock import MoveClock, open_page
    from ludi_arena.workers.runner import Runner

    plan, workspace, page_path = pickle.load(source)
    page = open_page(page_path)
    requests: queue.SimpleQueue = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(source, requests), daemon=True).start()
    clock = MoveClock(page, plan, lambda actions: send("actions", actions))
    runner = Runner(plan, workspace, clock)
    if INTERRUPT:
        signal.signal(INTERRUPT, clock.interrupt)
    send("answer", None)
    nowhere = _nowhere()
    while True:
        method, arguments = requests.get()
        os.chdir(workspace.folder)  # an entrant may have wandered off, or closed its output
        if nowhere.closed:
            nowhere = _nowhere()
        sys.stdout = sys.stderr = nowhere
        send("answer", getattr(runner, method)(*arguments))


def _nowhere() -> IO[str]:
    return Path(os.devnull).open("w", encoding="utf-8", errors="replace")


def _listen(source: IO[bytes], requests: queue.SimpleQueue) -> None:
    """Pass requests on, and end the process when the supervisor is gone."""
    with contextlib.suppress(Exception):
        while True:
            requests.put(pickle.load(source))
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # with any processes that entrants started
    os._exit(1)


if __name__ == "__main__":
    main()
