"""Finding the one agent in a Python file, a folder or a zip, without running any of it."""

import ast
import collections
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ludi_agents.specs import Spec, relative_path
from ludi_agents.user_code import archives
from ludi_agents.user_code.file_log import digest
from ludi_agents.user_code.sources import Sources, files_in, is_litter, read_code
from ludi_envs.errors import LudiError, printable, unknown_name

_MAX_NESTING = 2  # of zips in zips
_SHOWN = 8
_SAVED_MODEL = {"data", "policy.pth"}  # what a zip of Stable-Baselines3 holds
_USUAL_NAMES = ("act", "agent", "policy")
_OBSERVATION = re.compile(r"obs|state|^_?o?$", re.IGNORECASE)
_MASK = re.compile(r"mask|legal|valid|^m$", re.IGNORECASE)

# How surely a definition is meant as the agent. Only the surest of an entry are candidates.
_SURE, _POSSIBLE = 2, 1


class _Definition(NamedTuple):
    """A name at the top of a file, and the names that its code uses."""

    path: Path
    name: str
    node: ast.stmt
    uses: frozenset[str]


def locate(spec: Spec) -> Spec:
    """The spec of the very class, function or model that `spec` means."""
    spec.check_exists()
    path = spec.path
    if path is None or spec.entry or (spec.attribute and _is_code(path)):
        return spec
    if not spec.attribute and not _is_code(path) and _is_model(path):
        return spec
    try:
        found = _find(spec, path.resolve(), _MAX_NESTING)
    except LudiError as error:
        raise LudiError(printable(f"cannot load {spec}: {error}")) from None
    return found.relative_to(Path.cwd())  # it may run in its own folder


def runs_code(spec: Spec) -> bool:
    """Whether a located spec runs a user's code."""
    return bool(spec.attribute or spec.options.get("trust_code"))


def _find(spec: Spec, entry: Path, nesting: int) -> Spec:
    if entry.is_file() and not _is_code(entry):
        entry = archives.unpacked(entry)
    for _ in range(archives.MAX_FILES):  # down through folders that only hold one other
        inside = [p for p in entry.iterdir() if not is_litter(p.name)] if entry.is_dir() else []
        if len(inside) != 1 or not inside[0].is_dir() or inside[0].is_symlink():
            break
        entry = inside[0]
    files = list(files_in(entry)) if entry.is_dir() else [entry]
    runs = [p.parent for p in files if p.name == "model.json" and _is_model(p.parent)]
    files = [path for path in files if not any(map(path.is_relative_to, runs))]
    zips = [path for path in files if path.suffix.lower() == ".zip"]
    models = [run for run in runs if not any(map(run.parents.__contains__, runs))]
    models += [path for path in zips if _SAVED_MODEL.issubset(archives.names_in(path))]
    definitions = _definitions_in([path for path in files if _is_code(path)])

    def label(path: Path, name: str = "") -> str:
        inside = path.relative_to(entry).as_posix() if entry.is_dir() else path.name
        return f"{inside}:{name}" if name else inside

    def as_spec(found: _Definition) -> Spec:
        return Spec(str(found.path), found.name, spec.options, entry)

    if spec.attribute:
        dotted = {d: "." + label(d.path)[:-3].replace("/", ".") + f".{d.name}" for d in definitions}
        found = [d for d in definitions if dotted[d].endswith(f".{spec.attribute}")]
        if not (found := [d for d in found if _sureness(d, definitions, spec)] or found):
            raise LudiError(unknown_name("name", spec.attribute, [d.name for d in definitions]))
        models = []
    else:
        found = _candidates(definitions, spec, at_least=_SURE if models else _POSSIBLE)
        texts = {Path(text).stem for d in found if models for text in _texts(as_spec(d))}
        if any(texts & {model.stem, model.parent.name, ".zip", "*"} for model in models):
            models = []  # they are the code's data
    if len(found) + len(models) == 1:
        return as_spec(found[0]) if found else Spec(str(models[0]), None, spec.options, entry)
    if found or models:
        labels = [*(label(d.path, d.name) for d in found), *map(label, models)]
        raise LudiError(_several(spec, labels))
    if len(zips) == 1 and nesting and not _is_model(zips[0]):
        return _find(spec, zips[0], nesting - 1)
    has_notebook = any(path.suffix == ".ipynb" for path in files)
    advice = "; export the notebook's agent to a .py file" if has_notebook else ""
    raise LudiError(
        "it holds no agent: no class with act(observation, action_mask), no such function, "
        f"no run folder's model.json and no Stable-Baselines3 zip{advice}"
    )


def _several(spec: Spec, labels: list[str]) -> str:
    more = f" and {len(labels) - _SHOWN} more" if len(labels) > _SHOWN else ""
    source, first = Path(spec.source), labels[0]
    typed = relative_path(source.absolute(), Path.cwd())
    file, _, name = first.rpartition(":")
    if source.is_dir() and (source / (file or name)).exists():
        choice = f"{typed}/{first}"
    elif file:
        choice = f"{typed}:" + (name if _is_code(source) else f"{Path(file).stem}.{name}")
    else:
        choice = "the path of that model"
    return (
        f"it holds {len(labels)} agents: {', '.join(labels[:_SHOWN])}{more}. Choose one with a "
        f"spec such as {choice}, or remove the others, or begin their names with _"
    )


def _texts(spec: Spec) -> set[str]:
    return {*Sources(spec).texts, *(text for _, text in spec.option_texts())}


def _is_code(path: Path) -> bool:
    return path.suffix.lower() == ".py" and not path.is_dir()


def _is_model(path: Path) -> bool:
    """Whether a path is for the loader of trained models, which says what is wrong with it."""
    if not path.is_dir():
        names = archives.names_in(path)
        holds_more = (
            name.lower().endswith((".py", ".ipynb", ".zip", "model.json")) for name in names
        )
        return _SAVED_MODEL.issubset(names) or not any(holds_more)
    if all(os.path.lexists(path / name) for name in ("config.yaml", "checkpoint.safetensors")):
        return True
    description = path / "model.json"
    if not description.is_file():
        return False
    with description.open("rb") as file:
        start = file.read(100_000)
    is_ludis = all(key in start for key in (b'"format"', b'"game"', b'"rules"'))
    return is_ludis or not any(map(_is_code, path.iterdir()))


def _definitions_in(files: list[Path]) -> list[_Definition]:
    found: list[_Definition] = []
    for path in files:
        try:
            found += _definitions(path, digest(path))
        except SyntaxError as error:
            may_be_agent = re.search(rb"def\s+act\b", path.read_bytes()) if digest(path) else True
            if may_be_agent or len(files) == 1 or path.stem == "agent":
                raise LudiError(f"{type(error).__name__}: {error}") from None
    return found


@functools.lru_cache(1000)
def _definitions(path: Path, content: str | None) -> list[_Definition]:
    found: dict[str, _Definition] = {}
    for node in _statements(read_code(path).body):
        names = [node.name] if isinstance(node, ast.ClassDef | ast.FunctionDef) else _assigned(node)
        parts = (part for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute))
        uses = frozenset(filter(None, map(_global_name, parts)))
        found |= {name: _Definition(path, name, node, uses - {name}) for name in names}
    return list(found.values())


def _global_name(node: ast.Name | ast.Attribute) -> str | None:
    if isinstance(node, ast.Name):
        return node.id
    return node.attr if getattr(node.value, "id", "self") != "self" else None  # of a module


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.If | ast.Try | ast.With):
            yield from _statements([*node.body, *getattr(node, "orelse", [])])
        else:
            yield node


def _assigned(node: ast.stmt) -> list[str]:
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
    is_assignment = isinstance(node, ast.Assign | ast.AnnAssign)
    return [target.id for target in targets if isinstance(target, ast.Name) and is_assignment]


def _candidates(definitions: list[_Definition], spec: Spec, at_least: int) -> list[_Definition]:
    """The surest, less those that another is built on: its base class, network or helper."""
    public = [d for d in definitions if not (d.name.startswith("_") or _is_private(d.path))]
    sureness = {d: _sureness(d, definitions, spec) for d in public}
    surest = [d for d in public if sureness[d] == max(at_least, *sureness.values())]
    by_name = collections.defaultdict(list)
    for d in definitions:
        by_name[d.name].append(d)
    used = {d: _used_by(d, by_name) for d in surest}
    return [d for d in surest if not any(d in used[o] and o not in used[d] for o in surest)]


def _is_private(path: Path) -> bool:
    return path.name.startswith("_") and path.stem not in ("__init__", "__main__")


def _used_by(user: _Definition, by_name: dict[str, list[_Definition]]) -> set[_Definition]:
    used, pending = {user}, [user]
    while pending:
        last = pending.pop()
        for namesakes in filter(None, map(by_name.get, last.uses)):
            meant = [d for d in namesakes if d.path == last.path] or namesakes
            pending += set(meant) - used
            used.update(meant)
    return used


def _sureness(found: _Definition, definitions: list[_Definition], spec: Spec) -> int:
    node = found.node
    if isinstance(node, ast.FunctionDef):
        names = _takes(node, 2, spec)
        if names is None:
            return 0
        is_usual = _OBSERVATION.search(names[0]) and _MASK.search(names[1])
        return _SURE if is_usual or node.name in _USUAL_NAMES else _POSSIBLE
    if not isinstance(node, ast.ClassDef):
        return _POSSIBLE * (found.name.lower() in _USUAL_NAMES)
    act, constructor = (_method(node, name, definitions) for name in ("act", "__init__"))
    if act is None:  # it may inherit `act` from a library
        return _POSSIBLE * any("Agent" in ast.unparse(base) for base in node.bases)
    fits = not isinstance(act, ast.FunctionDef) or _takes(act, 3 - _is_static(act), spec)
    builds = not isinstance(constructor, ast.FunctionDef) or _takes(constructor, 1, spec)
    return _SURE if fits and builds else _POSSIBLE


def _takes(function: ast.FunctionDef, count: int, spec: Spec) -> list[str] | None:
    """The names of its first parameters, if a function needs no more than `count` arguments."""
    names = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
    needed = set(names[count : len(names) - len(function.args.defaults)])
    names += ["*"] * count * bool(function.args.vararg)
    fits = len(names) >= count and needed <= {"game", "seed", *spec.options}
    return names[:count] if fits else None


def _is_static(function: ast.FunctionDef) -> bool:
    return "staticmethod" in map(ast.unparse, function.decorator_list)


def _method(node: ast.ClassDef, name: str, definitions: list[_Definition]) -> ast.stmt | None:
    """Where a class, or a base class in the same entry, defines `name`."""
    for part in node.body:
        if name in (getattr(part, "name", None), *_assigned(part)):
            return part
    bases = {ast.unparse(base).rpartition(".")[2] for base in node.bases}
    others = [d for d in definitions if d.node is not node]
    parents = (d.node for d in others if d.name in bases and isinstance(d.node, ast.ClassDef))
    return next(filter(None, (_method(parent, name, others) for parent in parents)), None)
