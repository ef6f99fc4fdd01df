"""Which agent is this? It is its files and its options.

An identity is plain data, and stays the same when a project is moved.

- `agent` is the class and its options.
- `files` has a digest of every file in the agent's folder or zip, if it is one.
- `opened` has the other files that the agent was seen to open, and `WRITTEN` for its own output.
- `named` has the other files that its options or its code name: it may open them later, or in
  compiled code that Python cannot watch.
- `rule` is 2. An identity without it is from Ludi 0.2, which took every agent for a lone file and
  watched one thread. Whatever is compared with such an identity is made in the same way.
"""

import contextlib
import os
import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from ludi_agents.specs import Spec, change_texts, parse_spec, relative_path, texts_in
from ludi_agents.user_code import importing
from ludi_agents.user_code.entries import locate
from ludi_agents.user_code.file_log import WRITES, WRITTEN, Use, digest, watching
from ludi_agents.user_code.generators import global_generators_kept
from ludi_agents.user_code.module_names import module_origin
from ludi_agents.user_code.paths import files_in, is_users_file
from ludi_agents.user_code.recipe import guest_builder
from ludi_agents.user_code.sources import Sources, code_folders, named_paths

if TYPE_CHECKING:
    from ludi_envs.game import Game

Identity = dict[str, Any]

RULE = 2
_MAX_NEW_OUTPUTS = 100  # an agent may write a file for each game


class AgentFiles:
    """Gathers the identity of a located spec. Make it first, then `note` what the agent opens."""

    def __init__(self, spec: Spec, earlier: Identity | None = None) -> None:
        """Take digests of the agent's files, and of all that an `earlier` identity has."""
        self._spec, self._thread = spec, threading.get_ident()
        self._is_first_rule = earlier is not None and "rule" not in earlier
        own = own_files(spec)
        self._home = own[0].parent if own else Path.cwd()  # where the files' names start
        self._names = _option_files(spec)
        known = earlier["named"] | earlier["opened"] if earlier else {}
        known = {name: noted for name, noted in known.items() if name not in self._names.values()}

        folder = None if self._is_first_rule else own_folder(spec)
        named = [*self._names, *(self._home / name for name in known)]
        if spec.attribute:
            named += _data_outside(spec) if folder else Sources(spec).files_and_data()
        self._files = _digests(files_in(folder)) if folder else {}
        self._named = _digests(path.resolve() for path in named)
        self._opened = _digests(own)
        self._written = {(self._home / name).resolve() for name in known if known[name] == WRITTEN}
        self._read: set[Path] = set()
        self._appended: set[Path] = set()  # of the written: copies that still hold the original
        self._undigested: list[Path] = []
        self.has_news = True

    def note(self, name: str | Path, use: Use) -> None:
        """Note a use of a real file. Its digest is taken later."""
        path = self._watched(name)
        if path and use is Use.READ:
            self._add_input(path)
        elif path and use in WRITES:
            self._add_output(path)

    def note_copy(self, original: Path, use: Use) -> None:
        """Note a use of a private copy. Its original counts if the agent reads what that held."""
        path = self._watched(original)
        if path is None:
            return
        if use in (Use.READ, Use.UPDATE) or (use is Use.NEED and not self._is_first_rule):
            if path in self._appended and not self._is_first_rule:
                self._written.discard(path)
            self._add_input(path)
        elif use in WRITES and not (path in self._read and path.exists()):
            if use is Use.WRITE and path not in self._written:
                self._appended.add(path)
            self._add_output(path)

    def forget_new_data(self, earlier: Identity) -> None:
        """Leave out the folder's data that `earlier` lacks, unless the agent was seen to read it.

        Outside a private copy that may be its output, for no hook hears `torch.save` write.
        """
        known = all_files(earlier)
        for path in self._files.keys() - self._read:
            if path.suffix != ".py" and self._relative(path) not in known:
                del self._files[path]
                self._named.pop(path, None)

    def identity(self) -> Identity:
        """What is known so far."""
        self.has_news = False
        undigested, self._undigested = self._undigested, []
        self._opened |= _digests(set(undigested))
        outputs = dict.fromkeys(self._written.copy(), WRITTEN)
        opened = {path: d for path, d in self._opened.items() if path not in self._files} | outputs
        elsewhere = opened | self._files
        named = {path: d for path, d in self._named.items() if path not in elsewhere}
        identity: Identity = {"agent": _without_folders(self._spec)}
        identity |= {"named": self._by_name(named), "opened": self._by_name(opened)}
        if not self._is_first_rule:
            files = {self._relative(p): d for p, d in self._files.items() if p not in outputs}
            identity |= {"rule": RULE, "files": files}
        return identity

    def _watched(self, name: str | Path) -> Path | None:
        """The file of that name, if it is a user's and this thread's uses count."""
        if self._is_first_rule and threading.get_ident() != self._thread:
            return None
        path = Path(name).resolve()
        return path if is_users_file(path) else None

    def _add_input(self, path: Path) -> None:
        if path not in self._written:
            self._read.add(path)
            if path not in self._files:
                self._undigested.append(path)
                self.has_news = True

    def _add_output(self, path: Path) -> None:
        if path not in self._written and (path.exists() or len(self._written) < _MAX_NEW_OUTPUTS):
            self._written.add(path)
            self.has_news = True

    def _by_name(self, digests: dict[Path, str]) -> dict[str, str]:
        for path in digests.keys() - self._names.keys():
            self._names[path] = self._relative(path)
        return dict(sorted((self._names[path], noted) for path, noted in digests.items()))

    def _relative(self, path: Path) -> str:
        name = relative_path(path, self._home)
        # macOS spells accents in its own way.
        return unicodedata.normalize("NFC", name) if path in self._files else name


def identify(
    spec: str | os.PathLike[str] | Spec, game: "Game | None" = None, earlier: Identity | None = None
) -> Identity:
    """The identity of what `spec` names, to be stored, or compared with an `earlier` one.

    A user's code is imported afresh. Given a `game`, it is also built, and asked for one move.
    """
    spec = locate(parse_spec(spec).relative_to(Path.cwd()))
    files = AgentFiles(spec, earlier)
    if not spec.attribute:
        return files.identity()
    with global_generators_kept(), watching(files.note):
        build = guest_builder(spec, game, afresh=True)
        if game:
            agent, start = build(0), game.start_deal(0)
            with contextlib.suppress(Exception, SystemExit):  # real play will report it
                if hasattr(agent, "seed_game"):
                    agent.seed_game(0)
                agent.act(game.observe(start), game.mask(start))
    if earlier:
        files.forget_new_data(earlier)
    identity = files.identity()
    if not game:  # a callback, even one beside a policy, may write the files that it names
        identity["named"] = {k: v for k, v in identity["named"].items() if k.endswith(".py")}
    return identity


def reidentify(spec: str | os.PathLike[str] | Spec, earlier: Identity) -> Identity:
    """The identity now of an agent that is playing in this process. None of its code is run."""
    spec = locate(parse_spec(spec).relative_to(Path.cwd()))
    files = AgentFiles(spec, earlier)
    code = importing.IMPORTS.get(importing.key_of(spec)) if spec.attribute else None
    for path in code.written.copy() if code else ():
        files.note(path, Use.WRITE)
    files.forget_new_data(earlier)
    return files.identity()


def all_files(identity: Identity) -> dict[str, str]:
    """The digest of every file in an identity, by name."""
    return identity.get("files", {}) | identity["named"] | identity["opened"]


def changes(earlier: Identity, now: Identity) -> list[str]:
    """What makes `now` another agent than `earlier`, in words. Nothing, if they are the same."""
    before, after = all_files(earlier), all_files(now)
    found = [] if earlier["agent"] == now["agent"] else [f"it was {earlier['agent']}"]

    def counts(name: str, identity: Identity, others: dict[str, str]) -> bool:
        """Whether a file that only `identity` has is a part of it, and not one that has moved."""
        if "rule" in earlier and name in identity.get("files", ()):
            return True
        return name in identity["opened"] and identity["opened"][name] not in others.values()

    for name in before | after:
        old, new = before.get(name), after.get(name)
        if WRITTEN in (old, new) or old == new:
            continue
        if old and new:
            found.append(f"{name} has changed")
        elif counts(name, now, before):
            found.append(f"{name} is new")
        elif counts(name, earlier, after):
            found.append(f"{name} is gone")
    return found


def completed(identity: Identity, other: Identity) -> Identity:
    """`identity`, with the files that only `other` was seen to open or to name."""
    files = other["named"] | other["opened"] | identity["named"] | identity["opened"]
    files |= {name: WRITTEN for name, noted in other["opened"].items() if noted == WRITTEN}
    opened = {name: files.pop(name) for name in sorted(identity["opened"] | other["opened"])}
    return identity | {"named": dict(sorted(files.items())), "opened": opened}


def own_folder(spec: Spec) -> Path | None:
    """The folder, or the unpacked zip, that is an agent with code. A lone file has none."""
    return spec.entry if spec.attribute and spec.entry and spec.entry.is_dir() else None


def own_files(spec: Spec) -> list[Path]:
    """The file of an agent's class, or the files of its model."""
    path = spec.path or (module_origin(spec) if spec.attribute else None)
    if path is None:
        return []
    if path.is_dir():  # its logs and checkpoint change while the model does not
        return [*sorted(path.resolve().glob("model.*")), *files_in(path.resolve() / "code")]
    return [path.resolve()]


def _data_outside(spec: Spec) -> Iterator[Path]:
    """The data that an entry's code names, less what a file of its own would hide from it."""
    named = [path for path in Sources(spec).files_and_data() if path.suffix != ".py"]
    for path in named:
        name = relative_path(path, Path.cwd())
        if Path(name).is_absolute() or not any((own / name).exists() for own in code_folders(spec)):
            yield path


def _option_files(spec: Spec) -> dict[Path, str]:
    """The files that options name. Each is known by its option, wherever it lies."""
    names: dict[Path, str] = {}
    texts = ((option, text) for option, value in spec.options.items() for text in texts_in(value))
    for option, text in texts:
        if path := next(named_paths(text, code_folders(spec)), None):
            is_folder = path.is_dir() and Path(text).is_absolute()  # not a word by chance
            for file in files_in(path) if is_folder else [path]:
                name = f"{option}={file.relative_to(path.parent).as_posix()}"
                names[file.resolve()] = f"{name}'" if name in names.values() else name
    return names


def _digests(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: noted for path in paths if (noted := digest(path))}


def _without_folders(spec: Spec) -> str:
    def short(text: str) -> str:
        is_path = Path(text).is_absolute() or re.search(r"\.[A-Za-z]\w*$", text)
        return PurePosixPath(text.replace("\\", "/")).name if is_path else text

    name = spec.source.lower() if spec.is_built_in else spec.attribute or "a model"
    return str(Spec(name, None, change_texts(dict(sorted(spec.options.items())), short)))
