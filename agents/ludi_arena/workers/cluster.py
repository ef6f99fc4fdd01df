"""Connecting to a Ray cluster and working on it, for tournaments and sweeps alike."""

import contextlib
import logging
import os
import queue
import socket
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ludi_envs.errors import LudiError, require_extra, shown
from ludi_envs.io.scratch import scratch_folder
from ludi_envs.io.waits import current_wait, report_wait

_CONNECT_SECONDS = 5
_LOSSES = 5  # how often one call may lose its worker
_PREPARING = "preparing the cluster's workers"
_FORMS = "HOST:PORT on one of its machines, ray://HOST:PORT from outside it, or auto"


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """The `ray` module, connected to a running cluster. A caller's own connection is kept."""
    require_extra("cluster", "--ray")
    if address != "auto":
        _check_reachable(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    if ray.is_initialized():
        yield ray
        return
    try:
        with warnings.catch_warnings():  # of changes to features that Ludi does not use
            warnings.simplefilter("ignore", FutureWarning)
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:  # Ray raises many kinds
        cause = " ".join(str(error).split())[:300]
        raise LudiError(f"cannot join the Ray cluster at {address}: {cause}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Refuse an address at which nothing listens. Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(address if address.startswith("ray://") else f"//{address}")
        host, port = parts.hostname, parts.port
    except (ValueError, AttributeError):
        host = port = None
    if not host or not port:
        raise LudiError(f"a Ray cluster's address is {_FORMS}, not {shown(address)}")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise LudiError(
            f"no Ray cluster answers at {address} ({getattr(error, 'strerror', None) or error}): "
            "start one with ray start --head"
        ) from None


class RayWorkers:
    """Has methods called by Ray's actors, each of which holds what `build(empty_folder)` gives.

    There is an actor for each call in progress, as far as the cluster has the `resources`. A lost
    one is replaced, and its call goes to the next that is free.
    """

    def __init__(self, ray: Any, build: Callable[[Path], Any], **resources: int) -> None:
        self._ray, self._build = ray, ray.put(build)  # sent once, and as it is now
        self._actor = ray.remote(max_concurrency=3, **resources)(_Actor)
        self._lock, self._is_closed = threading.Lock(), False
        self._callers: set[int] = set()
        self._idle: queue.LifoQueue = queue.LifoQueue()
        self._starts: dict[Any, Future] = {}  # by actor

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method on a free worker. Each thread that calls brings one more worker."""
        if threading.get_ident() not in self._callers:
            self._callers.add(threading.get_ident())
            self._add_worker()
        for _ in range(_LOSSES):
            actor = self._idle.get()
            if self._is_closed:
                self._idle.put(None)  # to wake the next thread
                raise LudiError("the work was stopped")
            try:
                answer = self._await(actor, actor.call.remote(method, arguments))
            except self._ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                self._ray.kill(actor)  # or it would keep the core that the next one needs
                self._add_worker()
                continue
            self._idle.put(actor)
            if isinstance(answer, Exception):
                raise answer
            return answer
        if self._starts[actor].exception():
            raise LudiError(f"a Ray worker cannot start; is Ludi installed there? {cause}")
        raise LudiError(f"the Ray cluster lost {_LOSSES} workers in a row: go on with --resume")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._idle.put(None)
        if closing := [actor.close.remote() for actor, s in self._starts.items() if s.done()]:
            self._ray.wait(closing, num_returns=len(closing), timeout=5)
        for actor in self._starts:
            self._ray.kill(actor)

    def _await(self, actor: Any, answer: Any) -> Any:
        """The actor's answer. Meanwhile, show what it compiles or solves."""
        try:
            while not self._ray.wait([answer], timeout=1)[0]:
                report_wait(_PREPARING, self._ray.get(actor.current_wait.remote()) or None)
            return self._ray.get(answer)
        finally:
            report_wait(_PREPARING, None)

    def _add_worker(self) -> None:
        """Ask for an actor. It is idle once the cluster has had room to start it, or has failed."""
        with self._lock:
            if not self._is_closed:
                actor = self._actor.remote(self._build, version("ludi-envs"))
                self._starts[actor] = actor.current_wait.remote().future()
                self._starts[actor].add_done_callback(lambda _: self._idle.put(actor))


class _Actor:
    """Holds a worker on Ray. Users' code runs in that worker's processes, so a crash spares it."""

    def __init__(self, build: Callable[[Path], Any], release: str) -> None:
        if version("ludi-envs") != release:
            raise LudiError(f"it has Ludi {version('ludi-envs')}, and this machine has {release}")
        self._folder = scratch_folder()
        self._worker = build(Path(self._folder.name))

    def call(self, method: str, arguments: tuple) -> Any:
        try:
            return getattr(self._worker, method)(*arguments)
        except (LudiError, OSError) as error:
            return error

    def current_wait(self) -> str:
        return current_wait()

    def close(self) -> None:
        self._worker.close()
        self._folder.cleanup()
