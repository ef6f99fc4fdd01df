"""Loading an entrant, and the process of its own in which a user's agent plays."""

import functools
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ludi_agents.specs import CannotLoadError, Spec
from ludi_agents.user_code import importing
from ludi_agents.user_code.file_log import Use, listen, unwatched
from ludi_agents.user_code.generators import seed_global_generators, seed_own_process
from ludi_agents.user_code.identity import AgentFiles, Identity
from ludi_agents.user_code.paths import users_modules
from ludi_agents.user_code.recipe import maker_of
from ludi_agents.user_code.sources import code_folders
from ludi_arena.faults import Fault, one_line, traceback_of
from ludi_arena.guard import Guard, TimedMove
from ludi_arena.workers.clock import MoveClock
from ludi_arena.workers.private_copy import PrivateCopy
from ludi_envs.errors import LudiWarning
from ludi_envs.protocol import Builder


class Loaded(NamedTuple):
    """How loading an entrant went. A `batched` one plays many games at once."""

    problem: str | None = None
    traceback: str = ""
    identity: Identity | None = None
    batched: bool = False
    warnings: tuple[str, ...] = ()


def attempt(load: Callable[[], Loaded]) -> Loaded:
    """What `load` returns, with Ludi's warnings for the user; or how it failed."""
    said, show = [], warnings.showwarning

    def keep(message: object, category: type[Warning], *place: object) -> None:
        if issubclass(category, LudiWarning):
            said.append(one_line(str(message)))
        else:
            show(message, category, *place)  # type: ignore[arg-type]

    warnings.showwarning = keep  # type: ignore[assignment]
    try:
        return load()._replace(warnings=tuple(said))
    except BaseException as error:
        return failed(error)
    finally:
        warnings.showwarning = show


def failed(error: BaseException) -> Loaded:
    cause = error.cause if isinstance(error, CannotLoadError) else str(error)
    return Loaded(one_line(cause or type(error).__name__), traceback_of(error.__cause__ or error))


class EntrantProgram:
    """Holds one user's agent, for one seat of one game at a time.

    Its process looks like `python agent.py`, run in a private copy of the entry.
    """

    def __init__(self, clock: MoveClock) -> None:
        self._clock = clock
        self._read: set[tuple[str, str]] = set()

    def load(
        self, spec: Spec, game: bytes, earlier: Identity | None, scratch: Path, shared: list[Path]
    ) -> Loaded:
        """Load the agent for a pickled `game`. Its paths may also start at `shared` folders."""
        self._scratch, self._pickled_game = scratch, game
        return attempt(lambda: self._load(spec, earlier, shared))

    def begin(self, seed: int, global_seed: int) -> Fault | None:
        for code in importing.IMPORTS.values():
            code.seed(global_seed)
        seed_own_process(global_seed, self._first_modules)
        return self._guard.begin(seed, global_seed)

    def act(self, observation: bytearray, mask: bytearray) -> TimedMove:
        return self._guard.act(np.frombuffer(observation, np.float32), np.frombuffer(mask, np.int8))

    def identity(self) -> Identity | None:
        """Its identity, if more is known of it than when it was last asked."""
        return self._files.identity() if self._files.has_news else None

    def _load(self, spec: Spec, earlier: Identity | None, shared: list[Path]) -> Loaded:
        self._files = AgentFiles(spec, earlier)
        own = code_folders(spec)
        starts = [*own, *shared] if spec.entry else [*shared, *own]
        if spec.path and not own:  # a model's folder, which may lie on another drive
            starts.append(spec.path.resolve())
        self._copy = PrivateCopy(self._scratch / "copy", starts, self._clock.paused)
        spec = self._copy.bring_agent(spec)
        os.chdir(self._copy.working_folder)
        sys.argv[:] = [spec.source]
        listen(self._on_use)
        seed_own_process(0, [])
        seed_global_generators(0)  # its import may draw from them
        build = self._clock.call(0, self._builder, spec)
        self._guard = self._clock.call(0, Guard, build, self._clock)
        self._first_modules = list(users_modules().values())
        return Loaded(identity=self.identity())

    def _builder(self, spec: Spec) -> Builder:
        if not spec.attribute:  # a model with a network of the user's own
            with self._clock.paused(), unwatched():
                from ludi_agents.factory import builder_of
            return builder_of(spec, self._game())
        code = importing.load(spec, may_move=False)
        code.take_over()
        return maker_of(importing.attribute_of(code.module, spec), spec, self._game)

    def _on_use(self, name: str, use: Use) -> None:
        request = os.path.abspath(name), name  # noqa: PTH100 - quicker
        if use is Use.READ and request in self._read:  # as weights are, again for each game
            return
        if original := self._copy.prepare(name, use):
            self._files.note_copy(original, use)
            if use is Use.READ:
                self._read.add(request)
        elif not Path(name).resolve().is_relative_to(self._scratch):
            self._files.note(name, use)

    @functools.cache  # noqa: B019 - it lives as long as the process
    def _game(self) -> Any:
        """The game. It brings in Numba, so it is made only if asked for, and off the clock."""
        with self._clock.paused(), unwatched():
            return pickle.loads(self._pickled_game)
