"""Starting a Python process apart from this one, and ending it with all that it has started."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import psutil

_WAIT_SECONDS = 0.5
_SET_CHILD_SUBREAPER = 36
# Windows' JOBOBJECT_EXTENDED_LIMIT_INFORMATION, in words of 32 bits.
_JOB_LIMITS, _JOB_WORDS, _JOB_FLAGS, _KILL_ON_JOB_CLOSE = 9, 36, 4, 0x2000


def start_python(
    arguments: list[str], variables: Mapping[str, str], imports: Iterable[Path] = (), **options: Any
) -> Any:
    """Run a module, with this process's path and a pipe to its input. Ctrl-C does not reach it."""
    from ludi_agents.user_code.paths import callers_path  # the janitor is spared its imports

    path = os.pathsep.join([*callers_path(), *(str(folder.absolute()) for folder in imports)])
    return subprocess.Popen(
        [sys.executable, "-P", "-m", *arguments],
        stdin=subprocess.PIPE,
        env={**variables, "PYTHONPATH": path},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **options,
    )


def keep_descendants() -> None:
    """Let no process that this one starts outlast it, even if its own parent has gone."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
    elif sys.platform == "win32":
        system = ctypes.WinDLL("kernel32")
        system.CreateJobObjectW.restype = system.GetCurrentProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(system.CreateJobObjectW(0, 0))
        limits = (ctypes.c_uint32 * _JOB_WORDS)()
        limits[_JOB_FLAGS] = _KILL_ON_JOB_CLOSE
        system.SetInformationJobObject(job, _JOB_LIMITS, limits, ctypes.sizeof(limits))
        system.AssignProcessToJobObject(job, ctypes.c_void_p(system.GetCurrentProcess()))


def end_with_descendants(process: psutil.Process) -> None:
    """Kill a process of `start_python`'s, and all that it has started. It may have ended."""
    doomed = []
    with contextlib.suppress(psutil.Error):
        doomed = process.children(recursive=True) if process.is_running() else []
    trackers = []  # multiprocessing's: each frees shared memory and locks once its users are gone
    for child in doomed:
        with contextlib.suppress(psutil.Error):
            if "multiprocessing.resource_tracker" in " ".join(child.cmdline()):
                trackers.append(child)
            else:
                child.kill()
    if trackers and process.pid != os.getpid():
        with contextlib.suppress(psutil.Error):
            process.kill()
        psutil.wait_procs(trackers, _WAIT_SECONDS)
    is_id_reused = not process.is_running() and psutil.pid_exists(process.pid)
    with contextlib.suppress(psutil.Error, OSError):
        if sys.platform == "win32":
            process.kill()
            psutil.wait_procs([process, *doomed], _WAIT_SECONDS)  # they hold their files till then
        elif not is_id_reused:
            os.killpg(process.pid, signal.SIGKILL)


class Janitor:
    """A small process that clears up if this one is terminated or killed.

    It waits for a pipe to close. So it needs no signal handler in the caller's process, and no
    help from an entrant that hangs.
    """

    def __init__(self, prefix: Path) -> None:
        """Start it. It will remove the folders whose paths begin with `prefix`."""
        arguments, nowhere = [__name__, prefix.name], subprocess.DEVNULL
        self._popen = start_python(
            arguments, os.environ, cwd=prefix.parent, stdout=nowhere, stderr=nowhere, bufsize=0
        )
        self._process = psutil.Process(self._popen.pid)

    def watch(self, pid: int) -> None:
        """Name a process that is to end if this one does."""
        with contextlib.suppress(OSError):  # if someone has ended it, the games still go on
            self._popen.stdin.write(b"%d\n" % pid)

    def dismiss(self) -> None:
        with self._popen:
            end_with_descendants(self._process)


def _clear_up(prefix: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a job's manager sends it to every process
    watched: list[psutil.Process] = []
    for line in sys.stdin:
        with contextlib.suppress(psutil.Error):
            watched = [*filter(psutil.Process.is_running, watched), psutil.Process(int(line))]
    for process in watched:
        end_with_descendants(process)
    for folder in Path().glob(f"{prefix}*"):
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clear_up(sys.argv[1])
