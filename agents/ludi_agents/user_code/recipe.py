"""Building agents from a user's class or function, with the options that a spec gives."""

import copy
import functools
import inspect
import pickle
import sys
from collections.abc import Callable, Collection
from typing import Any

from ludi_agents.specs import CannotLoadError, Spec
from ludi_agents.user_code import importing
from ludi_agents.user_code.blame import loading
from ludi_envs.errors import unknown_name
from ludi_envs.protocol import Agent, FunctionAgent

Maker = Callable[[int | None], Agent]
"""Makes an agent from a seed, or from none."""

_CALLS = ("act", "act_batch", "choose", "seed_game")


def guest_builder(spec: Spec, game: Any, afresh: bool = False) -> Maker:
    """How to build a spec's agents for the caller's process. A seed also seeds their modules."""
    code = importing.load(spec, afresh)
    make = maker_of(importing.attribute_of(code.module, spec), spec, lambda: game)

    def build(seed: int | None) -> Agent:
        code.seed(seed)
        return Guest(code.call(make, seed), code)

    return build


def own_agent(spec: Spec, game: Any, seed: int | None) -> Agent:
    """The user's very object, unless it needs a folder or a module's name that is not free."""
    code = importing.load(spec)
    make = maker_of(importing.attribute_of(code.module, spec), spec, lambda: game)
    agent = code.call(make, seed)
    if not code.can_be_published():
        return Guest(agent, code)
    code.publish()
    return Guest(agent, code) if code.working_folder else agent


class Guest:
    """Stands for a user's agent in the caller's process, and calls it among its own modules."""

    def __init__(self, agent: Any, code: importing.Import) -> None:
        calls = [name for name in _CALLS if hasattr(agent, name)]
        vars(self).update(_agent=agent, _code=code)
        vars(self).update({name: functools.partial(self._call, name) for name in calls})

    def _call(self, name: str, *arguments: Any, **options: Any) -> Any:
        if name == "seed_game" and arguments:
            self._code.seed(arguments[0])
        return self._code.call(getattr(self._agent, name), *arguments, **options)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._agent)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._agent, name)
        return functools.partial(self._call, name) if inspect.ismethod(value) else value

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._code.call(self._agent, *arguments, **options)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._agent, name, value)

    def __deepcopy__(self, copies: dict[int, Any]) -> "Guest":
        return Guest(self._code.call(copy.deepcopy, self._agent, copies), self._code)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._code, self._code.call(pickle.dumps, self._agent))


def _unpickled(code: importing.Import, agent: bytes) -> Guest:
    return Guest(code.call(pickle.loads, agent), code)


def maker_of(target: Any, spec: Spec, game: Callable[[], Any]) -> Maker:
    """How to make agents from a class, an object or a function. `game` is called if needed."""
    parameters = parameters_of(target)
    check_options(parameters, spec, hidden=["game"])
    named = parameters or {}

    def make(seed: int | None) -> Agent:
        offered = {"game": game() if "game" in named else None, "seed": seed}
        arguments = {name: value for name, value in offered.items() if name in named} | spec.options
        with loading(spec):
            agent = _make(target, named.values(), arguments)
        if not callable(getattr(agent, "act", None)):
            raise CannotLoadError(spec, "it has no act(observation, action_mask) method")
        return agent

    return make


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
            raise CannotLoadError(spec, cause)


def _make(target: Any, parameters: Collection[inspect.Parameter], arguments: dict[str, Any]) -> Any:
    if isinstance(target, type):
        return target(**arguments)
    if hasattr(target, "act") or not callable(target):
        return target
    lacking = [p for p in parameters if p.default is p.empty and p.name not in arguments]
    if any(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in lacking):
        return FunctionAgent(functools.partial(target, **arguments) if arguments else target)
    made = target(**arguments)  # a function that makes the agent
    return FunctionAgent(made) if callable(made) and not hasattr(made, "act") else made
