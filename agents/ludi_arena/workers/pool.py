"""Sharing work among workers, here or on a Ray cluster, and handing it back in order."""

import collections
import contextlib
import os
import queue
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ludi_arena.plan import Plan
from ludi_arena.workers import cluster
from ludi_arena.workers.bundle import Bundle, Workspace
from ludi_arena.workers.supervisor import Supervisor
from ludi_envs.errors import LudiError

MAX_WORKERS = 1024

_AHEAD = 64  # how much work a worker may do beyond the oldest unfinished task
_LOSSES = 5  # how often one task may lose its worker


class Pool:
    """Workers on this machine."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._idle: queue.LifoQueue = queue.LifoQueue()
        self._workers: list[Any] = []
        self._threads = ThreadPoolExecutor(size)

    def start(self, plan: Plan) -> None:
        workspace = Workspace(Path.cwd(), [Path(plan.folder)], [e.resolved for e in plan.entrants])
        self._workers = [Supervisor(plan, workspace) for _ in range(self.size)]
        for worker in self._workers:
            self._idle.put(worker)

    def map(
        self, method: str, tasks: Iterable[Any], weight: Callable[[Any], int] = lambda task: 1
    ) -> Iterator[tuple[Any, Any]]:
        """Each task with what a `Supervisor`'s `method` makes of it, in the order given."""
        pending: collections.deque[tuple[Any, Future]] = collections.deque()
        load = 0
        for task in tasks:
            pending.append((task, self._threads.submit(self._run, method, task)))
            load += weight(task)
            while pending and (load >= _AHEAD * self.size or pending[0][1].done()):
                oldest, future = pending.popleft()
                load -= weight(oldest)
                yield oldest, future.result()
        for oldest, future in pending:
            yield oldest, future.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._end_workers()
        self._threads.shutdown()

    def _run(self, method: str, task: Any) -> Any:
        worker = self._idle.get()
        try:
            return getattr(worker, method)(task)
        finally:
            self._idle.put(worker)

    def _end_workers(self) -> None:
        for worker in self._workers:
            worker.close()


class RayPool(Pool):
    """One actor a worker. A lost one is replaced, and its task goes to the next that is free."""

    def __init__(self, ray: Any, size: int) -> None:
        super().__init__(size)
        self._ray = ray
        self._actor = ray.remote(num_cpus=1, max_concurrency=2)(_Actor)
        self._closing = threading.Event()
        self._hiring = threading.Lock()
        self._ready: list[Any] = []

    def start(self, plan: Plan) -> None:
        bundle = cluster.pack([entrant.resolved for entrant in plan.entrants], [Path(plan.folder)])
        self._arguments = plan, self._ray.put(bundle), version("ludi-envs")
        for _ in range(self.size):
            threading.Thread(target=self._hire, daemon=True).start()

    def _hire(self) -> None:
        """Add a worker, as soon as the cluster has a core for it."""
        for _ in range(_LOSSES):
            with self._hiring:
                if self._closing.is_set():
                    return
                actor = self._actor.remote()
                self._workers.append(actor)
                started = actor.start.remote(*self._arguments)
            try:
                while not self._closing.wait(0.05):
                    with self._hiring:
                        if not self._closing.is_set() and self._ray.wait([started], timeout=0)[0]:
                            self._ray.get(started)
                            self._ready.append(actor)
                            self._idle.put(actor)
                            return
                return
            except self._ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
        self._idle.put(LudiError(f"a Ray worker cannot start; is Ludi installed there? {cause}"))

    def _run(self, method: str, task: Any) -> Any:
        for _ in range(_LOSSES):
            actor = self._idle.get()
            if isinstance(actor, LudiError):
                self._idle.put(actor)
                raise actor
            try:
                answer = self._ray.get(actor.run.remote(method, task))
            except self._ray.exceptions.RayError:
                self._ray.kill(actor)
                threading.Thread(target=self._hire, daemon=True).start()
                continue
            self._idle.put(actor)
            if isinstance(answer, Exception):
                raise answer
            return answer
        raise LudiError(f"the Ray cluster lost {_LOSSES} workers in a row: go on with --resume")

    def _end_workers(self) -> None:
        with self._hiring:
            self._closing.set()
        self._idle.put(LudiError("the tournament was stopped"))
        if closing := [actor.close.remote() for actor in self._ready]:
            self._ray.wait(closing, num_returns=len(closing), timeout=5)
        for actor in self._workers:
            self._ray.kill(actor)


class _Actor:
    """Entrants run in a process of its own making, so that their crashes are not lost workers."""

    def start(self, plan: Plan, bundle: Bundle, release: str) -> None:
        if version("ludi-envs") != release:
            raise LudiError(f"it has Ludi {version('ludi-envs')}, and this machine has {release}")
        self._folder = tempfile.TemporaryDirectory(prefix="ludi-", ignore_cleanup_errors=True)
        self._supervisor = Supervisor(plan, bundle.unpack(Path(self._folder.name)))

    def run(self, method: str, task: Any) -> Any:
        try:
            return getattr(self._supervisor, method)(task)
        except (LudiError, OSError) as error:
            return error

    def close(self) -> None:
        self._supervisor.close()
        self._folder.cleanup()


@contextlib.contextmanager
def open_pool(plan: Plan, workers: int | None, address: str | None) -> Iterator[Pool]:
    """By default, a worker for each core of this machine or of the cluster."""
    with contextlib.ExitStack() as stack:
        if address is None:
            pool = Pool(workers or local_cores())
        else:
            ray = stack.enter_context(cluster.connected(address))
            cores = min(int(ray.cluster_resources().get("CPU", 0)), MAX_WORKERS)
            if not (workers or cores):
                raise LudiError(f"the cluster at {address} has no cores: give --workers to wait")
            pool = RayPool(ray, workers or cores)
        stack.callback(pool.close)
        pool.start(plan)
        yield pool


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
