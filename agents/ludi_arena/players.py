"""Asking an agent for its moves, and turning its faults into forfeits."""

import contextlib
import random
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ludi_agents import user_code
from ludi_agents.specs import parse_spec
from ludi_envs.agent import ask, is_keyed
from ludi_envs.constants import State
from ludi_envs.errors import LudiError
from ludi_envs.game import Game
from ludi_envs.seating import build_agent, is_spec, seeded

MAX_REASON_LENGTH = 300


class Fault(NamedTuple):
    """Why a game is forfeited. `kind` is error, illegal, malformed, timeout or crash."""

    kind: str
    reason: str


class Overtime(BaseException):
    """A call took too long. Not an `Exception`, so that an agent does not swallow it by chance."""


class Clock:
    """Times agents' calls. This one sets no limit; a tournament's does."""

    interruptions: tuple[type[BaseException], ...] = (KeyboardInterrupt,)
    """What comes from the user, and is no fault of the agent that happened to be thinking."""

    def call(self, seat: int, moves: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run an agent's code for `seat`, to make `moves` moves: none while it is being set up."""
        return function(*arguments)

    def now(self) -> float:
        return time.perf_counter()

    def played(self, actions: np.ndarray) -> None:
        """Note a ply's actions."""


class Player:
    """An agent, from a spec or an object. Unless `keyed`, it holds one seat at a time."""

    def __init__(
        self, game: Game, given: Any, clock: Clock, enter: Callable[[], None] = lambda: None
    ) -> None:
        """`enter` is called before the agent's own code runs."""
        self._game, self._clock, self._enter = game, clock, enter
        enter()
        self._given = given
        is_users_class = is_spec(given) and parse_spec(given).attribute is not None
        if is_users_class:
            seed_global_generators(0)
            user_code.load_class(parse_spec(given))  # only the first import draws from them
            seed_global_generators(0)
        self._agent: Any = build_agent(given, game)
        self.keyed = is_keyed(self._agent, game) and not is_users_class
        self.takes_batches = self.keyed or hasattr(self._agent, "act_batch")
        self._trusted = True

    def warm_up(self) -> None:
        """Have a keyed agent make one move, off the clock."""
        self._agent.choose(self._game.start_deal(0)[np.newaxis], np.zeros(1, np.int64))

    def begin(self, seat: int, seed: int, global_seed: int) -> Fault | None:
        """Seed an agent that has a state of its own for a new game, or build it anew."""
        self._enter()
        recipe = self._given, self._game
        try:
            if hasattr(self._agent, "seed_game") and not self._trusted:
                seed_global_generators(0)  # just as it was first built
                self._agent = self._clock.call(seat, 0, build_agent, *recipe)
            seed_global_generators(global_seed)
            self._agent = self._clock.call(seat, 0, seeded, self._agent, *recipe, seed)
        except self._clock.interruptions:
            raise
        except BaseException as error:
            return self._fault(error.__cause__ or error, " while it was set up for the game")
        self._trusted = True
        return None

    def moves(
        self, seats: np.ndarray, states: State, keys: np.ndarray
    ) -> tuple[np.ndarray, dict[int, Fault]]:
        """An action for each state, and the faults by row."""
        self._enter()
        if len(states) > 1:
            # If the batch fails, asking game by game finds those at fault.
            with contextlib.suppress(Exception, SystemExit, Overtime):
                arguments = self._agent, self._game, states, keys
                return self._clock.call(seats[0], len(states), ask, *arguments), {}
        actions, faults = np.zeros(len(states), np.int64), {}
        for row, seat in enumerate(seats.tolist()):
            move = self._move(seat, states[row : row + 1], keys[row : row + 1])
            if isinstance(move, Fault):
                faults[row] = move
            else:
                actions[row] = move
        return actions, faults

    def _move(self, seat: int, states: State, keys: np.ndarray) -> int | Fault:
        (observation,), (mask,) = self._game.views(states)
        try:
            answer = self._clock.call(seat, 1, self._answer, states, keys, observation, mask.copy())
        except self._clock.interruptions:
            raise
        except BaseException as error:
            return self._fault(error, "")
        if isinstance(answer, Fault) or mask[answer]:
            return answer
        return Fault("illegal", str(self._game.illegal_action_error(states[0], answer)))

    def _answer(
        self, states: State, keys: np.ndarray, observation: np.ndarray, mask: np.ndarray
    ) -> int | Fault:
        if self.keyed:
            answer = self._agent.choose(states.copy(), keys)[0]
        else:
            answer = self._agent.act(observation, mask)
        try:
            return self._game.check_action(answer)
        except LudiError as error:
            return Fault("malformed", one_line(f"malformed action: {error}"))

    def _fault(self, error: BaseException, when: str) -> Fault:
        self._trusted = False  # it stopped half-way through something
        if isinstance(error, Overtime):
            return Fault("timeout", str(error))
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = one_line(" ".join(traceback.format_exception_only(error)))
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        return Fault("error", f"raised {cause} ({place}){when}")


def one_line(text: str) -> str:
    """An agent's words, short, and without the memory addresses that differ from run to run."""
    line = " ".join(re.sub(r" at 0x\w+", "", text[: 10 * MAX_REASON_LENGTH]).split())
    line = line.encode(errors="replace").decode()
    return line if len(line) <= MAX_REASON_LENGTH else line[: MAX_REASON_LENGTH - 1] + "…"


def seed_global_generators(seed: int) -> None:
    """Make an agent repeatable even if it draws from the generators that everyone shares."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@contextlib.contextmanager
def global_generators_kept() -> Iterator[None]:
    """Leave the caller's global generators as they were found."""
    torch = sys.modules.get("torch")
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    torch_state = torch.get_rng_state() if torch else None
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        if torch:
            torch.set_rng_state(torch_state)
