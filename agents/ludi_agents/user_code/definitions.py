"""Telling which definitions in some Python files look like an agent, without running them."""

import ast
import collections
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ludi_agents.specs import Spec
from ludi_agents.user_code.file_log import digest
from ludi_agents.user_code.sources import read_code
from ludi_envs.errors import LudiError

# How surely a definition is meant as the agent.
SURE, POSSIBLE, NO = 2, 1, 0

_USUAL_NAMES = ("act", "agent", "policy")
_OBSERVATION = re.compile(r"obs|state|^_?o?$", re.IGNORECASE)
_MASK = re.compile(r"mask|legal|valid|^m$", re.IGNORECASE)


class Definition(NamedTuple):
    """A name at the top of a file, and the names that its code uses."""

    path: Path
    name: str
    node: ast.stmt
    uses: frozenset[str]


def definitions_in(files: list[Path]) -> list[Definition]:
    """What some files define. One that cannot be parsed is refused if it may hold the agent."""
    found: list[Definition] = []
    for path in files:
        try:
            found += _definitions(path, digest(path))
        except SyntaxError as error:
            is_helper = len(files) > 1 and path.stem != "agent" and digest(path)
            if not is_helper or re.search(rb"def\s+act\b", path.read_bytes()):
                raise LudiError(f"{type(error).__name__}: {error}") from None
    return found


@functools.lru_cache(1000)
def _definitions(path: Path, content: str | None) -> list[Definition]:
    found: dict[str, Definition] = {}
    for node in _statements(read_code(path).body):
        names = [node.name] if isinstance(node, ast.ClassDef | ast.FunctionDef) else _assigned(node)
        uses = frozenset(_global_names(node))
        found |= {name: Definition(path, name, node, uses - {name}) for name in names}
    return list(found.values())


def _global_names(statement: ast.stmt) -> Iterator[str]:
    """The names in some code, both plain and after a module's name."""
    for node in ast.walk(statement):
        match node:
            case ast.Name(id=name):
                yield name
            case ast.Attribute(value=ast.Name(id=owner), attr=name) if owner != "self":
                yield name


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.If | ast.Try | ast.With):
            yield from _statements([*node.body, *getattr(node, "orelse", [])])
        else:
            yield node


def _assigned(node: ast.stmt) -> list[str]:
    match node:
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
    return []


def candidates(definitions: list[Definition], spec: Spec, at_least: int) -> list[Definition]:
    """The surest definitions, less those that another is built on, such as its base class."""
    public = [d for d in definitions if not (d.name.startswith("_") or _is_private(d.path))]
    how_sure = {d: sureness(d, definitions, spec) for d in public}
    needed = max([at_least, *how_sure.values()])
    surest = [d for d in public if how_sure[d] == needed]
    by_name = collections.defaultdict(list)
    for d in definitions:
        by_name[d.name].append(d)
    used = {d: _used_by(d, by_name) for d in surest}

    def is_built_on(whole: Definition, part: Definition) -> bool:
        return part in used[whole] and whole not in used[part]

    return [d for d in surest if not any(is_built_on(other, d) for other in surest)]


def _is_private(path: Path) -> bool:
    return path.name.startswith("_") and path.stem not in ("__init__", "__main__")


def _used_by(user: Definition, by_name: dict[str, list[Definition]]) -> set[Definition]:
    """All that a definition uses, directly or not. A name means its own file's, if that has it."""
    used, pending = {user}, [user]
    while pending:
        last = pending.pop()
        for namesakes in filter(None, map(by_name.get, last.uses)):
            meant = [d for d in namesakes if d.path == last.path] or namesakes
            pending += set(meant) - used
            used.update(meant)
    return used


def sureness(found: Definition, definitions: list[Definition], spec: Spec) -> int:
    node = found.node
    if isinstance(node, ast.FunctionDef):
        names = _takes(node, 2, spec)
        if names is None:
            return NO
        is_usual = _OBSERVATION.search(names[0]) and _MASK.search(names[1])
        return SURE if is_usual or node.name in _USUAL_NAMES else POSSIBLE
    if not isinstance(node, ast.ClassDef):
        return POSSIBLE if found.name.lower() in _USUAL_NAMES else NO
    act = _method(node, "act", definitions)
    constructor = _method(node, "__init__", definitions)
    if act is None:  # it may inherit `act` from a library
        return POSSIBLE if any("Agent" in ast.unparse(base) for base in node.bases) else NO
    fits = not isinstance(act, ast.FunctionDef) or _takes(act, 2 if _is_static(act) else 3, spec)
    builds = not isinstance(constructor, ast.FunctionDef) or _takes(constructor, 1, spec)
    return SURE if fits and builds else POSSIBLE


def _takes(function: ast.FunctionDef, count: int, spec: Spec) -> list[str] | None:
    """The names of its first parameters, if a function needs no more than `count` arguments."""
    names = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
    needed = set(names[count : len(names) - len(function.args.defaults)])
    if function.args.vararg:
        names += ["*"] * count
    fits = len(names) >= count and needed <= {"game", "seed", *spec.options}
    return names[:count] if fits else None


def _is_static(function: ast.FunctionDef) -> bool:
    return "staticmethod" in map(ast.unparse, function.decorator_list)


def _method(node: ast.ClassDef, name: str, definitions: list[Definition]) -> ast.stmt | None:
    """Where a class, or a base class in the same entry, defines `name`."""
    for part in node.body:
        if name in (getattr(part, "name", None), *_assigned(part)):
            return part
    bases = {ast.unparse(base).rpartition(".")[2] for base in node.bases}
    others = [d for d in definitions if d.node is not node]
    parents = (d.node for d in others if d.name in bases and isinstance(d.node, ast.ClassDef))
    return next(filter(None, (_method(parent, name, others) for parent in parents)), None)
