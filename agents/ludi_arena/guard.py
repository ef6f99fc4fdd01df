"""Calling an agent in this process, so that whatever goes wrong comes back as a fault."""

import contextlib
import operator
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ludi_agents.specs import Spec
from ludi_agents.user_code.entries import runs_code
from ludi_agents.user_code.generators import seed_global_generators
from ludi_agents.user_code.recipe import Recipe
from ludi_arena.faults import Fault, fault_of, one_line
from ludi_envs.errors import LudiError, shown
from ludi_envs.protocol import plain_action

Move = tuple[int | Fault, float]
"""An action within the action space or a fault, and the seconds that it took."""


class Clock:
    """Times agents' calls. This one sets no limit; a tournament's does."""

    interruptions: tuple[type[BaseException], ...] = (KeyboardInterrupt,)
    """What comes from the user, and is no fault of the agent that happened to be thinking."""

    def call(self, moves: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run an agent's code, to make `moves` moves: none while it is being set up."""
        return function(*arguments)

    def now(self) -> float:
        return time.perf_counter()


class Guard:
    """One agent, which holds one seat at a time unless it keeps no state."""

    def __init__(self, build: Callable[[int], Any], clock: Clock) -> None:
        """`build` makes the agent from a seed."""
        self._build, self.clock = build, clock
        self.agent, self._is_sound = self._first_agent(), True

    def begin(self, seed: int, global_seed: int) -> Fault | None:
        """Seed the agent for a new game, or build it anew."""
        try:
            if hasattr(self.agent, "seed_game") and not self._is_sound:
                self.agent = self.clock.call(0, self._first_agent)
            seed_global_generators(global_seed)
            if hasattr(self.agent, "seed_game"):
                self.clock.call(0, self.agent.seed_game, seed)
            else:
                self.agent = self.clock.call(0, self._build, seed)
        except self.clock.interruptions:
            raise
        except BaseException as error:
            cause = error.__cause__ if isinstance(error, LudiError) else None
            return self._fault(cause or error, " while it was set up for the game")
        self._is_sound = True
        return None

    def act(self, observation: np.ndarray, mask: np.ndarray) -> Move:
        return self._move(len(mask), lambda: self.agent.act(observation, mask))

    def choose(self, states: np.ndarray, keys: np.ndarray, n_actions: int) -> Move:
        """A keyed agent's move in the one row of `states`."""
        return self._move(n_actions, lambda: self.agent.choose(states.copy(), keys)[0])

    def _first_agent(self) -> Any:
        seed_global_generators(0)
        return self._build(0)

    def _move(self, n_actions: int, answer: Callable[[], Any]) -> Move:
        started = self.clock.now()
        try:
            move = self.clock.call(1, lambda: _action(answer(), n_actions))
        except self.clock.interruptions:
            raise
        except BaseException as error:
            move = self._fault(error)
        return move, self.clock.now() - started

    def _fault(self, error: BaseException, when: str = "") -> Fault:
        self._is_sound = False  # it stopped half-way through something
        return fault_of(error, when)


def builder(spec: Spec, game: Callable[[], Any], stays: bool = False) -> Callable[[int], Any]:
    """How to build, from a seed, the agent of a located spec. A user's code is imported once."""
    if runs_code(spec):
        seed_global_generators(0)  # its import may draw from them
    if spec.attribute:
        recipe = Recipe(spec, stays)
        return lambda seed: recipe.build(game, seed)
    from ludi_agents import make_agent

    return lambda seed: make_agent(spec, game(), seed)


def _action(answer: Any, n_actions: int) -> int | Fault:
    action = plain_action(answer)
    with contextlib.suppress(TypeError):
        if not isinstance(action, bool | np.bool_) and 0 <= operator.index(action) < n_actions:
            return operator.index(action)
    rule = f"an action is a whole number from 0 to {n_actions - 1}"
    return Fault("malformed", one_line(f"malformed action: {rule}, not {shown(answer)}"))
