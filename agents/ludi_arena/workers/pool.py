"""Sharing a tournament's work among workers, and handing it back in order."""

import collections
import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ludi_arena.plan import Plan
from ludi_arena.workers import cluster
from ludi_arena.workers.bundle import Bundle, Site, pack
from ludi_arena.workers.supervisor import Supervisor
from ludi_envs.errors import LudiError
from ludi_envs.io.resources import MAX_WORKERS, usable_cores

_AHEAD = 64  # how much work a worker may do beyond the oldest unfinished task


class Pool:
    """Has up to `size` tasks done at once. `call(method, task)` asks a `Supervisor`."""

    def __init__(
        self, size: int, call: Callable[[str, Any], Any], stop: Callable[[], None]
    ) -> None:
        self._size, self._call, self._stop = size, call, stop
        self._threads = ThreadPoolExecutor(size)

    def map(
        self, method: str, tasks: Iterable[Any], weight: Callable[[Any], int] = lambda task: 1
    ) -> Iterator[tuple[Any, Any]]:
        """Each task with what the supervisor's `method` makes of it, in the order given."""
        pending: collections.deque[tuple[Any, Future]] = collections.deque()
        load = 0
        for task in tasks:
            pending.append((task, self._threads.submit(self._call, method, task)))
            load += weight(task)
            while pending and (load >= _AHEAD * self._size or pending[0][1].done()):
                oldest, future = pending.popleft()
                load -= weight(oldest)
                yield oldest, future.result()
        for oldest, future in pending:
            yield oldest, future.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._stop()
        self._threads.shutdown()


@contextlib.contextmanager
def open_pool(
    plan: Plan, workers: int | None, address: str | None, printed: Callable[[bytes], None] | None
) -> Iterator[Pool]:
    """A pool on this machine or on a Ray cluster, by default with a worker for each core."""
    folder = Path(plan.folder)
    specs = [entrant.resolved for entrant in plan.entrants]
    with contextlib.ExitStack() as stack:
        if address is None:
            size = workers or usable_cores()
            imports = [] if Path.cwd() == folder else [Path.cwd()]
            here = Supervisor(plan, Site(folder, imports, specs), size, printed)
            pool = Pool(size, lambda method, task: getattr(here, method)(task), here.close)
        else:
            ray = stack.enter_context(cluster.connected(address))
            size = workers or min(int(ray.cluster_resources().get("CPU", 0)), MAX_WORKERS)
            if not size:
                raise LudiError(f"the cluster at {address} has no cores: give --workers to wait")
            with contextlib.chdir(folder):
                build = functools.partial(_remote_supervisor, plan, pack(specs))
            remote = cluster.RayWorkers(ray, build, num_cpus=1)
            pool = Pool(size, remote.call, remote.close)
        stack.callback(pool.close)
        yield pool


def _remote_supervisor(plan: Plan, bundle: Bundle, folder: Path) -> Supervisor:
    site = bundle.unpack(folder)
    os.chdir(site.folder)
    return Supervisor(plan, site, size=1)
