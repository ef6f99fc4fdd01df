"""Saying what a user's code raised, and where in their files."""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from ludi_agents.specs import CannotLoadError, Spec
from ludi_agents.user_code.paths import is_library
from ludi_envs.errors import LudiError, printable

_MAX_LENGTH = 400  # torch may print a whole tensor


@contextlib.contextmanager
def loading(spec: Spec) -> Iterator[None]:
    """Blame the code of `spec` for whatever the block raises."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise CannotLoadError(spec, _described(error)) from error


@contextlib.contextmanager
def blamed(prefix: str) -> Iterator[None]:
    """Turn whatever the block raises into a `LudiError` of one line, which starts with `prefix`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise LudiError(prefix + _described(error)) from error


@contextlib.contextmanager
def blamed_if_users(classes: str) -> Iterator[None]:
    """The same, for an error that a user's line or their `classes` may have caused."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if place(error):
            raise LudiError(_described(error)) from error
        if classes and not isinstance(error, LudiError | OSError):
            raise LudiError(f"{_described(error)} (while using {printable(classes)})") from error
        raise


def summary(error: BaseException) -> str:
    """An error's type and message."""
    if isinstance(error, SyntaxError):  # its message has its place
        return f"{type(error).__name__}: {error}"
    return " ".join(traceback.format_exception_only(error))


def place(error: BaseException) -> str:
    """The last line of a user's own that led to an error, as ` (agent.py, line 7)`."""
    steps = [step for step in traceback.walk_tb(error.__traceback__) if is_users(step[0])]
    if not steps or isinstance(error, SyntaxError):
        return ""
    frame, line = steps[-1]
    return f" ({Path(frame.f_code.co_filename).name}, line {line})"


def _described(error: BaseException) -> str:
    where = place(error)
    words = " ".join((str(error) if isinstance(error, LudiError) else summary(error)).split())
    if len(words) > _MAX_LENGTH:
        words = words[:_MAX_LENGTH] + "…"
    return printable(words + where)


def is_users(frame: FrameType) -> bool:
    name = frame.f_code.co_filename
    return not (name.startswith("<frozen") or is_library(Path(name)))
