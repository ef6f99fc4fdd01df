"""Workers on a Ray cluster."""

import contextlib
import copy
import os
import queue
import tempfile
import threading
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ludi_arena.plan import Plan
from ludi_arena.workers.bundle import Bundle, pack
from ludi_arena.workers.pool import Pool
from ludi_arena.workers.supervisor import Supervisor
from ludi_envs.errors import LudiError

_LOSSES = 5  # how often one task may lose its worker


class RayPool(Pool):
    """One actor a worker. A lost one is replaced, and its task goes to the next that is free."""

    def __init__(self, ray: Any, size: int) -> None:
        super().__init__(size)
        self._ray = ray
        self._actor = ray.remote(num_cpus=1, max_concurrency=2)(_Actor)
        self._closing = threading.Event()
        self._hiring = threading.Lock()
        self._idle: queue.LifoQueue = queue.LifoQueue()
        self._workers: list[Any] = []
        self._ready: list[Any] = []

    def start(self, plan: Plan) -> None:
        with contextlib.chdir(plan.folder):
            bundle = pack([entrant.resolved for entrant in plan.entrants])
        # A copy, since the plan may lose its broken entrants before a lost worker is replaced.
        self._arguments = copy.deepcopy(plan), self._ray.put(bundle), version("ludi-envs")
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
                self._ray.kill(actor)  # or it would keep the core that the next one needs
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
    """Entrants run in processes of its own making, so that their crashes are not lost workers."""

    def start(self, plan: Plan, bundle: Bundle, release: str) -> None:
        if version("ludi-envs") != release:
            raise LudiError(f"it has Ludi {version('ludi-envs')}, and this machine has {release}")
        self._folder = tempfile.TemporaryDirectory(prefix="ludi-", ignore_cleanup_errors=True)
        workspace = bundle.unpack(Path(self._folder.name))
        os.chdir(workspace.folder)
        self._supervisor = Supervisor(plan, workspace, size=1)

    def run(self, method: str, task: Any) -> Any:
        try:
            return getattr(self._supervisor, method)(task)
        except (LudiError, OSError) as error:
            return error

    def close(self) -> None:
        self._supervisor.close()
        self._folder.cleanup()
