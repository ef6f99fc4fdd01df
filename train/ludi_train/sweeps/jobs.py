"""A sweep's training runs, each in a process of its own: on this machine, or on a Ray cluster."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ludi_arena.workers import cluster
from ludi_arena.workers.bundle import Parcel, Site
from ludi_arena.workers.pool import local_cores
from ludi_envs.errors import LudiError
from ludi_train.config import DivergedError, TrainConfig
from ludi_train.run_folder import CONFIG_FILE, write_yaml

_DIVERGED, _REFUSED = 3, 2


class LocalJobs:
    """Runs end with this process however it ends: each watches a pipe from it."""

    def __init__(self) -> None:
        self._lifelines: list[Any] = []
        self._lock, self._closed = threading.Lock(), False

    def run(self, config: TrainConfig, folder: Path, site: Site | None = None) -> None:
        """Train in `folder`, going on from its checkpoint if it has one."""
        variables = dict(os.environ)
        if site:
            paths = [*map(str, site.imports), *filter(None, [variables.get("PYTHONPATH")])]
            variables["PYTHONPATH"] = os.pathsep.join(paths)
        with tempfile.TemporaryFile() as output:
            with self._lock:
                if self._closed:
                    raise LudiError("the sweep was stopped")
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, str(folder.absolute())],
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    cwd=site.folder if site else None,
                    env=variables,
                    start_new_session=True,  # Ctrl-C reaches it once, through the pipe
                )
                assert process.stdin
                self._lifelines.append(process.stdin)
                process.stdin.write(config.model_dump_json().encode() + b"\n")
                process.stdin.flush()
            with process:
                code = process.wait()
            output.seek(0)
            last_line = (output.read().decode(errors="replace").strip().splitlines() or [""])[-1]
        if code:
            kind = DivergedError if code == _DIVERGED else LudiError
            raise kind(f"the run in {folder} failed: {last_line or f'exit status {code}'}")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for lifeline in self._lifelines:
                with contextlib.suppress(OSError):
                    lifeline.close()


class RayJobs:
    """A run's folder comes back whole when it ends. Ray starts a lost run again elsewhere."""

    def __init__(self, ray: Any) -> None:
        self._ray, self._tasks = ray, list[Any]()
        self._remote = ray.remote(max_retries=3)(_train_remotely)

    def run(self, config: TrainConfig, folder: Path) -> None:
        parcel = cluster.pack(config.specs())
        self._tasks.append(
            task := self._remote.options(num_cpus=config.threads).remote(config, parcel)
        )
        try:
            files = self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            raise LudiError(
                f"Ray lost the run in {folder}: {str(error).strip().splitlines()[-1]}"
            ) from None
        finally:
            self._tasks.remove(task)
        if isinstance(files, LudiError):
            raise files
        shutil.rmtree(folder, ignore_errors=True)  # the start of this same run, made locally
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        write_yaml(folder / CONFIG_FILE, config.model_dump())  # with this machine's paths

    def close(self) -> None:
        for task in self._tasks.copy():
            self._ray.cancel(task, force=True)


@contextlib.contextmanager
def open_jobs(address: str | None) -> Iterator[tuple[LocalJobs | RayJobs, int]]:
    """Somewhere to run, and how many cores it has."""
    if address is None:
        yield LocalJobs(), local_cores()
    else:
        with cluster.connected(address) as ray:
            yield RayJobs(ray), int(ray.cluster_resources().get("CPU", 1))


def _train_remotely(config: TrainConfig, parcel: Parcel) -> dict[str, bytes] | LudiError:
    with tempfile.TemporaryDirectory(prefix="ludi-", ignore_cleanup_errors=True) as root:
        site, folder = parcel.unpack(Path(root) / "agents"), Path(root) / "run"
        moved = dict(zip(config.specs(), site.specs, strict=True))
        try:
            LocalJobs().run(config.with_specs(moved.__getitem__), folder, site)
        except LudiError as error:
            return error
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _work(folder: str) -> int:
    config = json.loads(sys.stdin.buffer.readline())

    def stop_when_the_pipe_closes() -> None:
        os.read(sys.stdin.fileno(), 1)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=stop_when_the_pipe_closes, daemon=True).start()
    from ludi_train.training import train

    try:
        train(config, folder, resume=True, progress=False)
    except (LudiError, OSError) as error:
        print(error, file=sys.stderr)
        return _DIVERGED if isinstance(error, DivergedError) else _REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(_work(sys.argv[1]))
