"""What an entrant's process does: hold one user's agent, for one seat of one game at a time."""

import contextlib
import functools
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ludi_agents.specs import Spec
from ludi_agents.user_code import importing
from ludi_agents.user_code.file_log import FileLog, logging_files
from ludi_agents.user_code.generators import seed_module_generators, seed_unseeded_generators
from ludi_agents.user_code.identity import AgentFiles, Identity
from ludi_agents.user_code.sources import code_folders
from ludi_arena.faults import Fault
from ludi_arena.guard import Guard, Move, builder
from ludi_arena.workers.clock import MoveClock
from ludi_arena.workers.loading import Loaded, attempt

_LEVELS = 3  # the working folder, and the two above it


class EntrantProgram:
    def __init__(self, clock: MoveClock, send: Callable[..., None]) -> None:
        self._clock, self._for_good = clock, contextlib.ExitStack()
        self._told: FileLog = {}

    def load(
        self, spec: Spec, game: bytes, earlier: Identity | None, scratch: Path, shared: list[Path]
    ) -> Loaded:
        """`game` is pickled. `shared` are the folders that relative paths may start from."""
        self._scratch, self._pickled_game = scratch, game
        own = code_folders(spec)
        _enter_private_folder(scratch, [*own, *shared] if spec.entry else [*shared, *own])
        return attempt(spec, lambda: self._load(spec, earlier))

    def begin(self, seed: int, global_seed: int) -> Fault | None:
        seed_unseeded_generators(global_seed)
        seed_module_generators(self._modules, global_seed)
        return self._guard.begin(seed, global_seed)

    def act(self, observation: bytearray, mask: bytearray) -> Move:
        return self._guard.act(np.frombuffer(observation, np.float32), np.frombuffer(mask, np.int8))

    def identity(self) -> Identity | None:
        """Its identity, if more is known of it than when it was last told."""
        if self._files.log == self._told:
            return None
        self._told = dict(self._files.log)
        return self._files.identity(self._scratch)

    def _load(self, spec: Spec, earlier: Identity | None) -> Loaded:
        self._files = AgentFiles(spec, earlier)
        self._for_good.enter_context(logging_files(self._files.log))
        sys.argv[:] = [spec.source]
        if spec.attribute:
            self._for_good.enter_context(importing.as_main(importing.module_name(spec)))
        if importing.imports_first(spec):
            sys.path[:0] = map(str, code_folders(spec))
        seed_unseeded_generators(0)
        build = self._clock.call(0, builder, spec, self._game, True)
        self._guard = self._clock.call(0, Guard, build, self._clock)
        self._modules = importing.users_modules()
        return Loaded(identity=self.identity())

    @functools.cache  # noqa: B019 - it lives as long as the process
    def _game(self) -> Any:
        """Made only for an agent that asks for it, since it brings in Numba, and off its clock."""
        with self._clock.paused(), logging_files():
            return pickle.loads(self._pickled_game)


def _enter_private_folder(scratch: Path, folders: list[Path]) -> None:
    """Work in a folder of links to all that `folders` hold, the first that has a name counting.

    So a path may start at any of them, and a new file is seen by no other entrant.
    """
    here = scratch.joinpath("work", *folders[0].parts[1:][-_LEVELS:])
    here.mkdir(parents=True)
    try:
        (scratch / "link").symlink_to(here)
    except OSError:  # Windows lets only some users make links
        os.chdir(folders[0])
        return
    for level, private in enumerate([here, *here.parents][:_LEVELS]):
        for folder in folders if scratch in private.parents else []:
            with contextlib.suppress(OSError, IndexError):
                for path in [folder, *folder.parents][level].iterdir():
                    with contextlib.suppress(FileExistsError):
                        (private / path.name).symlink_to(path, path.is_dir())
    os.chdir(here)
