"""Finding the one agent in a Python file, a folder or a zip, without running any of it."""

import os
from pathlib import Path

from ludi_agents.model_files import DESCRIPTION_FILE, has_description
from ludi_agents.specs import CannotLoadError, Spec, relative_path, texts_in
from ludi_agents.user_code import definitions
from ludi_agents.user_code.paths import files_in, is_litter
from ludi_agents.user_code.sources import Sources
from ludi_agents.user_code.zips import names_in, unpacked
from ludi_envs.errors import LudiError, unknown_name

_MAX_NESTING = 2  # of zips in zips
_SHOWN = 8
_SAVED_MODEL = {"data", "policy.pth"}  # what a zip of Stable-Baselines3 holds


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
        raise CannotLoadError(spec, str(error)) from None
    return found.relative_to(Path.cwd())  # it may run in its own folder


def runs_code(spec: Spec) -> bool:
    """Whether a located spec runs a user's code."""
    return bool(spec.attribute or spec.options.get("trust_code"))


def _find(spec: Spec, entry: Path, nesting: int) -> Spec:
    """The one agent in an entry. If it holds only a zip, look in that, up to `nesting` deep."""
    entry = _unwrapped(entry)
    files = list(files_in(entry)) if entry.is_dir() else [entry]
    runs = [p.parent for p in files if p.name == DESCRIPTION_FILE and _is_model(p.parent)]
    files = [path for path in files if not any(map(path.is_relative_to, runs))]
    zips = [path for path in files if path.suffix.lower() == ".zip"]
    models = [run for run in runs if not any(other in run.parents for other in runs)]
    models += [path for path in zips if _SAVED_MODEL.issubset(names_in(path))]

    found = _agents_in(spec, entry, [path for path in files if _is_code(path)], models)
    if len(found) == 1:
        return found[0]
    if found:
        raise LudiError(_several(spec, found, entry))
    if len(zips) == 1 and nesting and not _is_model(zips[0]):
        return _find(spec, zips[0], nesting - 1)
    has_notebook = any(path.suffix == ".ipynb" for path in files)
    advice = "; export the notebook's agent to a .py file" if has_notebook else ""
    raise LudiError(
        "it holds no agent: no class with act(observation, action_mask), no such function, "
        f"no run folder's model.json and no Stable-Baselines3 zip{advice}"
    )


def _agents_in(spec: Spec, entry: Path, code: list[Path], models: list[Path]) -> list[Spec]:
    """The definitions in an entry's `code`, and its `models`, that `spec` may mean."""
    defined = definitions.definitions_in(code)
    if spec.attribute:
        named = [d for d in defined if _dotted(d, entry).endswith(f".{spec.attribute}")]
        if not named:
            raise LudiError(unknown_name("name", spec.attribute, [d.name for d in defined]))
        chosen = [d for d in named if definitions.sureness(d, defined, spec)] or named
    else:
        at_least = definitions.SURE if models else definitions.POSSIBLE
        chosen = definitions.candidates(defined, spec, at_least)
    agents = [Spec(str(d.path), d.name, spec.options, entry) for d in chosen]
    if spec.attribute or any(_may_load(agent, models) for agent in agents):
        return agents
    return agents + [Spec(str(model), None, spec.options, entry) for model in models]


def _unwrapped(entry: Path) -> Path:
    """An entry unpacked, and without the folders around it that hold only one other."""
    if entry.is_file() and not _is_code(entry):
        entry = unpacked(entry)
    while entry.is_dir():
        inside = [path for path in entry.iterdir() if not is_litter(path.name)]
        if len(inside) != 1 or not inside[0].is_dir() or inside[0].is_symlink():
            break
        entry = inside[0]
    return entry


def _may_load(agent: Spec, models: list[Path]) -> bool:
    """Whether the models beside an agent are its data: it names one, its folder, or a pattern."""
    if not models:
        return False
    texts = {*Sources(agent).texts, *texts_in(agent.options)}
    names = {".zip", "*", *(name for model in models for name in (model.stem, model.parent.name))}
    return any(Path(text).stem in names for text in texts)


def _inside(path: Path, entry: Path) -> str:
    return path.relative_to(entry).as_posix() if entry.is_dir() else path.name


def _dotted(found: definitions.Definition, entry: Path) -> str:
    """`.folder.module.Name`, of which a spec may give any tail."""
    return ".".join(["", *Path(_inside(found.path, entry)).with_suffix("").parts, found.name])


def _several(spec: Spec, found: list[Spec], entry: Path) -> str:
    """The message for an entry that holds several agents, with a spec that picks the first."""
    labels = [str(Spec(_inside(Path(each.source), entry), each.attribute, {})) for each in found]
    more = f" and {len(labels) - _SHOWN} more" if len(labels) > _SHOWN else ""
    source = Path(spec.source)
    file = Path(found[0].source)
    name = found[0].attribute
    typed = relative_path(source.absolute(), Path.cwd())
    if source.is_dir() and (source / _inside(file, entry)).exists():
        choice = f"{typed}/{labels[0]}"
    elif name:
        choice = f"{typed}:{name}" if _is_code(source) else f"{typed}:{file.stem}.{name}"
    else:
        choice = "the path of that model"
    return (
        f"it holds {len(labels)} agents: {', '.join(labels[:_SHOWN])}{more}. Choose one with a "
        f"spec such as {choice}, or remove the others, or begin their names with _"
    )


def _is_code(path: Path) -> bool:
    return path.suffix.lower() == ".py" and not path.is_dir()


def _is_model(path: Path) -> bool:
    """Whether a path is for the loader of trained models, which says what is wrong with it."""
    if not path.is_dir():
        names = names_in(path)
        endings = ".py", ".ipynb", ".zip", DESCRIPTION_FILE
        return _SAVED_MODEL.issubset(names) or not any(n.lower().endswith(endings) for n in names)
    if all(os.path.lexists(path / name) for name in ("config.yaml", "checkpoint.safetensors")):
        return True
    if not has_description(path):
        return False
    with (path / DESCRIPTION_FILE).open("rb") as file:  # it may be damaged, or another tool's
        start = file.read(100_000)
    is_ludis = all(key in start for key in (b'"format"', b'"game"', b'"rules"'))
    return is_ludis or not any(map(_is_code, path.iterdir()))
