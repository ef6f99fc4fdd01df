"""What went wrong in an agent's code, in words that are safe to print and to publish."""

import re
import traceback
from typing import NamedTuple

from ludi_agents.user_code import blame
from ludi_arena.private_paths import without_paths
from ludi_envs.errors import printable

MAX_REASON_LENGTH = 300
MAX_FRAMES = 12  # of each exception
MAX_LINES = 120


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
    cause = one_line(blame.summary(error))
    place = printable(blame.place(error))
    return Fault("error", f"raised {cause}{place}{when}", traceback_of(error))


def traceback_of(error: BaseException) -> str:
    """An error and its causes as Python prints them, from the user's own code on, if any."""
    step = error.__traceback__
    while step and not blame.is_users(step.tb_frame):
        step = step.tb_next
    if not (step or isinstance(error, SyntaxError)):
        return ""
    parts = traceback.format_exception(type(error), error, step, limit=-MAX_FRAMES)
    cut_parts = (part[: 10 * MAX_REASON_LENGTH].splitlines()[: MAX_LINES // 3] for part in parts)
    lines = [line.expandtabs() for part in cut_parts for line in part][-MAX_LINES:]
    return "\n".join(map(_tamed, without_paths("\n".join(lines)).split("\n")))


def one_line(text: str) -> str:
    return _tamed(without_paths(" ".join(text[: 10 * MAX_REASON_LENGTH].split())))


def _tamed(line: str) -> str:
    """A line cut short, with nothing that steers a terminal or differs from one run to the next."""
    line = printable(re.sub(r" at 0x\w+", "", line))
    return line if len(line) <= MAX_REASON_LENGTH else line[: MAX_REASON_LENGTH - 1] + "…"
