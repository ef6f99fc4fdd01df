"""Having jobs played on one machine, and carrying on when an entrant hangs or dies.

A table of Ludi's own agents is played inside a worker. At any other, the game is run from here,
and each user's agent is asked in a process of its own, so that it can disturb no other.
"""

import pickle
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ludi_agents.specs import Spec, parse_spec
from ludi_agents.user_code.entries import locate, runs_code
from ludi_arena.faults import Fault
from ludi_arena.guard import TimedMove
from ludi_arena.plan import Plan
from ludi_arena.players import Player
from ludi_arena.schedule import Job
from ludi_arena.workers.bundle import Site
from ludi_arena.workers.clock import Timeouts
from ludi_arena.workers.entrant import Loaded, failed
from ludi_arena.workers.process import DiedError, Process
from ludi_arena.workers.process_cache import Owner, ProcessCache
from ludi_arena.workers.runner import Played, Runner
from ludi_envs.errors import LudiError

_ATTEMPTS = 3
_WORKER = "ludi_arena.workers.runner:WorkerProgram"
_ENTRANT = "ludi_arena.workers.entrant:EntrantProgram"


class Supervisor:
    """Loads entrants and plays jobs for up to `size` threads. `printed` gets entrants' output."""

    def __init__(
        self,
        plan: Plan,
        site: Site,
        size: int,
        printed: Callable[[bytes], None] | None = None,
    ) -> None:
        self._site, self._printed = site, printed
        self._runner = Runner(plan.make_game(), plan.seed, plan.stand_ins)
        self._timeouts = Timeouts(plan.move_timeout, plan.load_timeout)
        self._given = dict(zip(plan.names, site.specs, strict=True))
        self._earlier = {entrant.name: entrant.identity for entrant in plan.entrants}
        self._specs: dict[str, Spec] = {}
        self._locating = threading.Lock()
        self._held: weakref.WeakKeyDictionary[Process, set[str]] = weakref.WeakKeyDictionary()
        self._processes = ProcessCache(self._start, spares=size * plan.players)

    def load(self, name: str) -> Loaded:
        try:
            with self._processes.lend([self._owner(name)]) as (process,):
                return self._load(process, name)
        except (LudiError, DiedError) as error:
            return failed(error)

    def play(self, job: Job) -> Played:
        """Play a job. If its process dies, a user's agent forfeits, and a worker starts again."""
        for attempt in range(_ATTEMPTS):
            try:
                return self._play(job, workers_apart=attempt > 0)
            except DiedError as error:
                death = error
        raise LudiError(f"a worker keeps failing, through no entrant's move: {death}")

    def close(self) -> None:
        self._processes.close()

    def _play(self, job: Job, workers_apart: bool) -> Played:
        played = Played()
        owners = [self._owner(name) for name in job.names]
        if not any(owners):
            with self._processes.lend([None]) as (worker,):
                for name in job.names:
                    self._prepare(worker, name, played)
                try:
                    return worker.ask("play", job, played)
                except DiedError as death:
                    if death.fault.kind != "timeout":  # else find, move by move, who is late
                        raise
        # Each member's process is that of its host. Ludi's own agents share one worker, unless
        # one of them has brought it down.
        hosts = list(range(len(owners)))
        if not workers_apart:
            hosts = [member if owners[member] else owners.index(None) for member in hosts]
        distinct = sorted(set(hosts))
        for part in job._replace(together=False).parts():
            with self._processes.lend([owners[host] for host in distinct]) as lent:
                process_of = dict(zip(distinct, lent, strict=True))
                self._play_game(part, [process_of[host] for host in hosts], played)
        return played

    def _play_game(self, job: Job, processes: list[Process], played: Played) -> None:
        guards = []
        for process, name in zip(processes, job.names, strict=True):
            fault = self._prepare(process, name, played)
            guards.append(_RemoteGuard(process, name, not self._owner(name), fault))
        players = [Player(self._runner.game, guard, guard.keyed) for guard in guards]
        self._runner.play(job, players, played)
        for guard in guards:
            identity = None if guard.keyed else guard.ask("identity")
            if isinstance(identity, dict):
                played.identities.append((guard.name, identity))

    def _prepare(self, process: Process, name: str, played: Played) -> Fault | None:
        """Load an entrant that has loaded before, if this process lacks it."""
        if name in self._held.get(process, ()):
            return None
        try:
            loaded = self._load(process, name)
        except DiedError as death:
            if not self._owner(name):
                raise
            loaded = Loaded(death.fault.reason)
        if loaded.identity:
            played.identities.append((name, loaded.identity))
        if not loaded.problem:
            return None
        path = self._specs[name].path
        if not self._owner(name) or (path and not path.exists()):
            raise LudiError(f"cannot load {name} any more: {loaded.problem}")
        return Fault("error", f"could not be loaded: {loaded.problem}", loaded.traceback)

    def _load(self, process: Process, name: str) -> Loaded:
        spec, earlier, started = self._specs[name], self._earlier[name], time.perf_counter()
        if self._owner(name):
            game = pickle.dumps(self._runner.game)
            shared = [self._site.folder, *self._site.imports]
            loaded = process.ask("load", spec, game, earlier, process.scratch, shared)
            self._processes.start_seconds[name] = time.perf_counter() - started
            if loaded.problem:
                process.kill()
        else:
            loaded = process.ask("load", name, spec, self._runner, earlier)
        if not loaded.problem:
            self._held.setdefault(process, set()).add(name)
        return loaded

    def _owner(self, name: str) -> Owner:
        """Whose process an entrant needs: its own, or a worker's."""
        if name not in self._specs:
            with self._locating:
                self._specs[name] = locate(parse_spec(self._given[name]))
        return name if runs_code(self._specs[name]) else None

    def _start(self, owner: Owner) -> Process:
        if owner is None:
            return Process(_WORKER, self._timeouts, self._site)
        return Process(_ENTRANT, self._timeouts, self._site, self._printed)


class _RemoteGuard:
    """An agent in another process: a `keyed` one in a worker, or a user's in its own."""

    def __init__(self, process: Process, name: str, keyed: bool, fault: Fault | None) -> None:
        self._process, self.name, self.keyed, self._fault = process, name, keyed, fault

    def begin(self, seed: int, global_seed: int) -> Fault | None:
        return self.ask("begin", seed, global_seed)

    def act(self, observation: np.ndarray, mask: np.ndarray) -> TimedMove:
        return self._move("act", bytearray(observation.data), bytearray(mask.data))

    def choose(self, states: np.ndarray, keys: np.ndarray, n_actions: int) -> TimedMove:
        return self._move("choose", self.name, states, keys, n_actions)

    def ask(self, method: str, *arguments: Any) -> Any:
        """The answer, or the fault that has ended the process."""
        try:
            return self._fault or self._process.ask(method, *arguments)
        except DiedError as death:
            if self.keyed and death.fault.kind != "timeout":
                raise
            self._fault = death.fault
            return death.fault

    def _move(self, method: str, *arguments: Any) -> TimedMove:
        answer = self.ask(method, *arguments)
        return (answer, 0.0) if isinstance(answer, Fault) else answer
