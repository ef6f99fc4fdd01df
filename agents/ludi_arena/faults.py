"""What went wrong in an agent's code, in words that are safe to print and to publish."""

import re
import traceback
from typing import NamedTuple

from ludi_agents.user_code import importing
from ludi_envs.errors import printable

MAX_REASON_LENGTH = 300
MAX_FRAMES = 12
ELIDED = "…/"  # in place of a path's folders

# A drive, or a slash that follows no word. A colour's escape code counts as none.
_ROOT = r"(?:\b[A-Za-z]:[\\/]|file://+|(?:(?<![\w./\\~)\]<…])|(?<=\dm))(?:/(?!/)|\\\\(?=\w+\\+\w)))"
_QUOTED_PATH = re.compile(rf"""(?<=(["'])){_ROOT}[^"'\n(]*[\\/](?=[^"'\n\\/]+[\\/]?(?:\1|\())""")
_PATH = re.compile(rf"""{_ROOT}(?:[^\s"'\\/<>()]+[\\/]+)+(?=[^\s"'\\/])""")


class Fault(NamedTuple):
    """Why a game is forfeited. `kind` is error, illegal, malformed, timeout or crash."""

    kind: str
    reason: str
    traceback: str = ""


class Overtime(BaseException):
    """A call took too long. Not an `Exception`, so that an agent does not swallow it by chance."""


def fault_of(error: BaseException, when: str = "") -> Fault:
    if isinstance(error, Overtime):
        return Fault("timeout", str(error))
    cause = one_line(" ".join(traceback.format_exception_only(error)))
    place = printable(importing.place(error))
    return Fault("error", f"raised {cause}{place}{when}", traceback_of(error))


def traceback_of(error: BaseException) -> str:
    """As Python would print it, from the user's own code on; nothing if that had no part in it."""
    step = error.__traceback__
    while step and not importing.is_users(step.tb_frame):
        step = step.tb_next
    if not (step or isinstance(error, SyntaxError)):
        return ""
    parts = traceback.format_exception(type(error), error, step, limit=-MAX_FRAMES, chain=False)
    lines = "".join(part[: 10 * MAX_REASON_LENGTH] for part in parts).splitlines()
    return "\n".join(_tamed(line.expandtabs()) for line in lines[: 10 * MAX_FRAMES])


def one_line(text: str) -> str:
    return _tamed(" ".join(text[: 10 * MAX_REASON_LENGTH].split()))


def without_paths(text: str) -> str:
    """`text` with each absolute path cut down to its last name."""
    return _PATH.sub(ELIDED, _QUOTED_PATH.sub(ELIDED, text))


def _tamed(line: str) -> str:
    """Short, and with nothing that steers a terminal or differs from one run to the next."""
    line = printable(without_paths(re.sub(r" at 0x\w+", "", line)))
    return line if len(line) <= MAX_REASON_LENGTH else line[: MAX_REASON_LENGTH - 1] + "…"
