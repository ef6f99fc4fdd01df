"""A sweep's training runs, each in a process of its own: on this machine, or on a Ray cluster."""

import contextlib
import itertools
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ludi_arena.workers import cluster
from ludi_arena.workers.bundle import Bundle, Site, pack
from ludi_arena.workers.process import DiedError, Process
from ludi_envs.errors import LudiError, LudiWarning
from ludi_envs.io.resources import usable_cores
from ludi_envs.io.scratch import scratch_folder
from ludi_envs.io.storage import atomic_write
from ludi_envs.io.work_folder import LOCK_FILE
from ludi_train.config import DivergedError, RunConfig, warn
from ludi_train.run_folder import CHECKPOINT_FILE, CONFIG_FILE, write_config

_KILLED = -9

Files = dict[str, bytes]
Ending = tuple[list[str], LudiError | None]
"""A run's warnings, and its failure if it had one."""


class LocalJobs:
    """Runs on this machine. However this process ends, each writes a checkpoint and stops."""

    def __init__(self) -> None:
        self._running: dict[int, Process] = {}  # by slot
        self._lock, self._closed = threading.Lock(), False

    def run(self, config: RunConfig, folder: Path) -> None:
        """Train in `folder`, going on from its checkpoint if it has one."""
        _pass_on(self._train(config, folder, Site(Path.cwd(), [], [])), folder)

    def run_packed(self, config: RunConfig, bundle: Bundle, begun: Files) -> tuple[Files, Ending]:
        """Train for another machine, and give the run folder's files if they have changed."""
        with scratch_folder() as root:
            site = bundle.unpack(Path(root) / "agents")
            folder = Path(root) / "run"
            moved = dict(zip(config.specs(), site.specs, strict=True))
            _write_files(folder, begun)
            config = config.with_specs(lambda _, keys: moved[keys])
            said, failure = self._train(config, folder, site)
            files = _files_in(folder)
        if failure:  # the other machine knows the folder by its own path
            failure.args = (str(failure).replace(str(folder), "its folder"),)
        return {} if files == begun else files, (said, failure)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._running.values():
                process.hang_up()

    def _train(self, config: RunConfig, folder: Path, site: Site) -> Ending:
        with self._lock:
            if self._closed:
                raise LudiError("the sweep was stopped")
            slot = next(slot for slot in itertools.count() if slot not in self._running)
            process = Process(f"{__name__}:RunProgram", None, site, stops_itself=True)
            self._running[slot] = process
        try:
            return process.ask("train", config, folder.absolute(), slot)
        except DiedError as death:
            cause = str(death)
            if death.returncode == _KILLED:
                cause += f", as when memory runs out: lower --workers, {config.memory_keys}"
            return [], LudiError(cause)
        finally:
            process.kill()
            with self._lock:
                del self._running[slot]


class RayJobs:
    """Runs on a cluster. A run's folder comes back whole when it ends."""

    def __init__(self, ray: Any, **resources: int) -> None:
        self._workers = cluster.RayWorkers(ray, lambda _: LocalJobs(), **resources)

    def run(self, config: RunConfig, folder: Path) -> None:
        bundle = pack(config.specs().values())
        files, ending = self._workers.call("run_packed", config, bundle, _files_in(folder))
        if files.pop(CONFIG_FILE, None):
            folder.mkdir(parents=True, exist_ok=True)
            write_config(folder, config)  # with this machine's paths
            _write_files(folder, files)
        _pass_on(ending, folder)

    def close(self) -> None:
        self._workers.close()


class RunProgram:
    """What a run's process does."""

    def __init__(self, clock: object) -> None:
        """A run has no time limit."""

    def train(self, config: RunConfig, folder: Path, slot: int) -> Ending:
        """Train one run. Those that go at once have different slots, which share out the GPUs."""
        import torch

        from ludi_train.training import train

        if config.device != "cpu" and torch.cuda.is_available():
            torch.cuda.set_device(slot % torch.cuda.device_count())
        failure: LudiError | None = None
        with warnings.catch_warnings(record=True) as said:
            try:
                train(config.model_dump(mode="json"), folder, resume=True, progress=False)
            except DivergedError as error:
                failure = error
            except (LudiError, OSError, KeyboardInterrupt) as error:
                failure = LudiError(str(error))
        return [str(each.message) for each in said if each.category is LudiWarning], failure


@contextlib.contextmanager
def open_jobs(address: str | None, config: RunConfig) -> Iterator[tuple[LocalJobs | RayJobs, int]]:
    """Somewhere to run, and how many cores it has."""
    if address is None:
        yield LocalJobs(), usable_cores()
        return
    with cluster.connected(address) as ray:
        # Ray would wait for ever for a machine that is not there.
        machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        machines = [machine for machine in machines if machine.get("CPU", 0) >= config.threads]
        lack = f"but no machine of the cluster at {address} has {config.threads} CPU"
        if not machines:
            raise LudiError(f"threads is {config.threads}, {lack}")
        has_gpus = any(machine.get("GPU", 0) >= 1 for machine in machines)
        if config.device == "cuda" and not has_gpus:
            raise LudiError(f"device is cuda, {lack} and 1 GPU")
        # Ray spreads only the runs that reserve a GPU. Any others would all take the first.
        gpus = 1 if has_gpus and config.device != "cpu" else 0
        jobs = RayJobs(ray, num_cpus=config.threads, num_gpus=gpus)
        yield jobs, int(ray.cluster_resources()["CPU"])


def _pass_on(ending: Ending, folder: Path) -> None:
    said, failure = ending
    for message in said:
        warn(message)
    if failure:
        raise type(failure)(f"the run in {folder} failed: {failure}")


def _files_in(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != LOCK_FILE)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write_files(folder: Path, files: Files) -> None:
    for name in sorted(files, key=lambda name: name != CHECKPOINT_FILE):  # the rest follow from it
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(folder / name) as file:
            file.write(files[name])
