"""Which agent is this? It is its code, the modules and data that it loads, and its options.

An identity is plain data, and stays the same when a project is moved. `agent` is the class and
its options. `opened` has a digest of each file that the agent was seen to open. `named` has the
others that its code or options name, which it may open later, or in compiled code that Python
cannot watch.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from ludi_agents.specs import Spec, change_texts, parse_spec, relative_path
from ludi_agents.user_code import importing
from ludi_agents.user_code.entries import locate
from ludi_agents.user_code.file_log import WRITTEN, FileLog, digest, logging_files
from ludi_agents.user_code.generators import global_generators_kept
from ludi_agents.user_code.recipe import Recipe
from ludi_agents.user_code.sources import Sources, code_folders, files_in, named_paths

if TYPE_CHECKING:
    from ludi_envs.game import Game

Identity = dict[str, Any]

_PARTS = ("named", "opened")
_OPENED_BY_COMPILED_CODE = {".safetensors", ".onnx", ".h5", ".hdf5", ".keras", ".so", ".pyd"}


class AgentFiles:
    """Gathers the identity of a located spec. Make it first, then run the agent with `log`."""

    def __init__(self, spec: Spec, earlier: Identity | None = None) -> None:
        """The files of an `earlier` identity are read again, whether or not they are needed yet."""
        self._spec, self._names = spec, dict[Path, str]()
        own, named = _own_and_named_files(spec)
        self._home = own[0].parent if own else Path.cwd()
        for option, text in spec.option_texts():  # known by the option, wherever they lie
            for path in list(named_paths(text, code_folders(spec)))[:1]:
                is_folder = path.is_dir() and Path(text).is_absolute()  # not a word by chance
                for file in files_in(path) if is_folder else [path]:
                    name = f"{option}={file.relative_to(path.parent).as_posix()}"
                    self._names[file.resolve()] = name + "'" * (name in self._names.values())
        known = [name for part in _PARTS for name in (earlier or {}).get(part, ())]
        named += [self._home / name for name in known if name not in self._names.values()]
        self._named = _digests([*self._names, *named])
        self.log: FileLog = _digests(own)

    def identity(self, scratch: Path | None = None) -> Identity:
        """What is known so far. Files under `scratch` are the agent's own making."""
        named = {path: noted for path, noted in self._named.items() if path not in self.log}
        identity: Identity = {"agent": _without_folders(self._spec)}
        for part, log in zip(_PARTS, (named, self.log), strict=True):
            kept = [path for path in list(log) if not (scratch and path.is_relative_to(scratch))]
            for path in kept:
                if path not in self._names:
                    self._names[path] = relative_path(path, self._home)
            identity[part] = dict(sorted((self._names[path], log[path]) for path in kept))
        return identity


def identify(
    spec: str | os.PathLike[str] | Spec, game: "Game | None" = None, earlier: Identity | None = None
) -> Identity:
    """The identity of what `spec` names, to be stored, or compared with an `earlier` one.

    A user's code is imported. Given a `game`, it is also built, and asked for one move.
    """
    spec = locate(parse_spec(spec).relative_to(Path.cwd()))
    files = AgentFiles(spec, earlier)
    if spec.attribute:
        with global_generators_kept(), logging_files(files.log):
            importing.load_class(spec, afresh=True)
            if game:
                agent, start = Recipe(spec).build(lambda: game, 0), game.start_deal(0)
                with contextlib.suppress(Exception, SystemExit):  # real play will report it
                    getattr(agent, "seed_game", int)(0)
                    agent.act(game.observe(start), game.mask(start))
    return files.identity()


def changes(earlier: Identity, now: Identity) -> list[str]:
    """What makes `now` another agent than `earlier`, in words. Nothing, if they are the same."""
    before, after = (identity["named"] | identity["opened"] for identity in (earlier, now))
    found = [] if earlier["agent"] == now["agent"] else [f"it was {earlier['agent']}"]
    for name in before | after:
        old, new = before.get(name), after.get(name)
        if WRITTEN in (old, new) or old == new:
            continue
        if old and new:
            found.append(f"{name} has changed")
        elif name in now["opened"] and new not in before.values():
            found.append(f"{name} is new")
        elif name in earlier["opened"] and old not in after.values():
            found.append(f"{name} is gone")
    return found


def completed(identity: Identity, other: Identity) -> Identity:
    """`identity`, with the files that only `other` has met."""
    files = other["named"] | other["opened"] | identity["named"] | identity["opened"]
    files |= {name: WRITTEN for name, noted in other["opened"].items() if noted == WRITTEN}
    opened = {name: files.pop(name) for name in sorted(identity["opened"] | other["opened"])}
    return {"agent": identity["agent"], "named": dict(sorted(files.items())), "opened": opened}


def _own_and_named_files(spec: Spec) -> tuple[list[Path], list[Path]]:
    if spec.attribute:
        sources = Sources(spec)
        own = spec.path or importing.module_origin(spec)
        return [own.resolve()] if own else [], [*sources.files, *_likely_data(spec, sources)]
    if spec.path and spec.path.is_dir():  # its logs and checkpoint change while the model does not
        folder = spec.path.resolve()
        return [*sorted(folder.glob("model.*")), *files_in(folder / "code")], []
    return [spec.path.resolve()] if spec.path else [], []


def _likely_data(spec: Spec, sources: Sources) -> Iterator[Path]:
    """Files whose paths the code may put together from pieces, and open unseen."""
    texts = (text for text in sources.texts if Path(text).suffix in _OPENED_BY_COMPILED_CODE)
    for text in texts:
        yield from named_paths(text, list(sources.folders))
    if spec.entry and spec.entry.is_dir():
        yield from (p for p in files_in(spec.entry) if p.suffix in _OPENED_BY_COMPILED_CODE)


def _digests(paths: list[Path]) -> FileLog:
    return {path.resolve(): noted for path in paths if (noted := digest(path))}


def _without_folders(spec: Spec) -> str:
    def short(text: str) -> str:
        is_path = Path(text).is_absolute() or re.search(r"\.[A-Za-z]\w*$", text)
        return PurePosixPath(text.replace("\\", "/")).name if is_path else text

    name = spec.source.lower() if spec.is_built_in else spec.attribute or "a model"
    return str(Spec(name, None, change_texts(dict(sorted(spec.options.items())), short)))
