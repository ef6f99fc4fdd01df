"""Building agents from a user's class or function, with the options that a spec gives."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from ludi_agents.specs import Spec
from ludi_agents.user_code import importing
from ludi_agents.user_code.sources import Sources, code_folders
from ludi_envs.errors import LudiError, unknown_name
from ludi_envs.protocol import Agent, FunctionAgent


class Recipe:
    """Builds any number of agents from code that is imported once."""

    def __init__(self, given: Spec | type, stays: bool = False) -> None:
        """An entry runs in its own folder, where its weights are, unless it `stays` in this one."""
        self._spec = spec = given if isinstance(given, Spec) else Spec(given.__name__, None, {})
        self._home, self._opens_files = (None, False) if stays else _home(spec)
        if isinstance(given, Spec):
            with contextlib.chdir(self._home) if self._home else contextlib.nullcontext():
                self._target = importing.load_class(spec)
            self._module = importing.module_name(spec)
        else:
            self._target, self._module = given, given.__module__
        self._parameters = parameters_of(self._target)
        check_options(self._parameters, spec, hidden=["game"])

    def build(self, game: Callable[[], Any], seed: int | None) -> Agent:
        """`game` is called only for an agent that asks for the game."""
        named, spec = self._parameters or {}, self._spec
        offered = {"game": game() if "game" in named else None, "seed": seed}
        arguments = {name: value for name, value in offered.items() if name in named} | spec.options
        try:
            with _surroundings(self._home, self._module):
                agent = self._make(arguments)
        except (Exception, SystemExit) as error:
            raise importing.failure(spec, error) from error
        if not callable(getattr(agent, "act", None)):
            raise LudiError(f"cannot load {spec}: it has no act(observation, action_mask) method")
        return _AtHome(agent, self._home, self._module) if self._opens_files else agent

    def _make(self, arguments: dict[str, Any]) -> Any:
        target = self._target
        if isinstance(target, type):
            return target(**arguments)
        if hasattr(target, "act") or not callable(target):
            return target
        named = (self._parameters or {}).values()
        lacking = [p for p in named if p.default is p.empty and p.name not in arguments]
        if any(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in lacking):
            return FunctionAgent(functools.partial(target, **arguments) if arguments else target)
        made = target(**arguments)  # a function that makes the agent
        return FunctionAgent(made) if callable(made) and not hasattr(made, "act") else made


def parameters_of(builder: Any) -> dict[str, inspect.Parameter] | None:
    """What a class or function takes, or `None` if it does not say."""
    how: dict[str, Any] = {}
    if sys.version_info >= (3, 14):  # an annotation may name what only a type checker imports
        import annotationlib

        how["annotation_format"] = annotationlib.Format.FORWARDREF
    try:
        return dict(inspect.signature(builder, **how).parameters)
    except ValueError:  # a class that inherits a built-in type's constructor
        return None
    except TypeError:  # an agent that is built already
        return {}


def check_options(
    parameters: dict[str, inspect.Parameter] | None, spec: Spec, hidden: Collection[str]
) -> None:
    """Refuse an option that is not among `parameters`, or is one of the `hidden` ones."""
    if parameters is None or any(p.kind == p.VAR_KEYWORD for p in parameters.values()):
        return
    named = (name for name, p in parameters.items() if p.kind != p.VAR_POSITIONAL)
    allowed = [name for name in named if name not in hidden]
    for option in spec.options:
        if option not in allowed:
            cause = unknown_name("option", option, allowed) if allowed else "it takes no options"
            raise LudiError(f"cannot load {spec}: {cause}")


def _home(spec: Spec) -> tuple[Path | None, bool]:
    """The folder for an entry to run in, and whether its code names any file there."""
    if spec.entry is None:
        return None, False
    folders, texts = [*code_folders(spec), Path.cwd()], Sources(spec).texts - {""}

    def files_named(folder: Path) -> int:
        with contextlib.suppress(OSError):
            tops = {path.name for path in folder.iterdir()}
            return sum(
                text.replace("\\", "/").removeprefix("./").split("/")[0] in tops for text in texts
            )
        return 0

    home = max(folders, key=files_named)
    return home, home != Path.cwd() and files_named(home) > 0


@contextlib.contextmanager
def _surroundings(home: Path | None, module: str) -> Iterator[None]:
    with contextlib.chdir(home) if home else contextlib.nullcontext(), importing.as_main(module):
        yield


class _AtHome:
    """An entry that may open its files as late as its first move."""

    def __init__(self, agent: Agent, home: Path | None, module: str) -> None:
        self._agent, self._place = agent, (home, module)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        part = getattr(self._agent, name)
        is_called = name in ("act", "act_batch", "seed_game")
        return _surroundings(*self._place)(part) if is_called else part
