"""Asking an agent for its moves, wherever it runs."""

from typing import Any

import numpy as np

from ludi_agents.factory import builder_of
from ludi_agents.specs import Spec, parse_spec
from ludi_agents.user_code.entries import locate, runs_code
from ludi_agents.user_code.generators import seed_global_generators
from ludi_arena.faults import Fault, Overtime, fault_of
from ludi_arena.guard import Clock, Guard, TimedMove
from ludi_envs.agent import ask, is_keyed
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit import kernels
from ludi_envs.seating import is_spec

Moves = tuple[np.ndarray, dict[int, Fault], float]
"""An action for each row, the faults by row, and the seconds that a row took."""


class Player:
    """An agent that is asked game by game. A `keyed` one gets states, and others observations."""

    def __init__(self, game: Game, guard: Any, keyed: bool) -> None:
        """Ask through a `Guard`, or through what stands for one in another process."""
        self.game, self.guard, self.keyed = game, guard, keyed

    def moves(self, states: State, keys: np.ndarray) -> Moves:
        actions = np.zeros(len(states), np.int64)
        faults = {}
        seconds = 0.0
        for row in range(len(states)):
            move, taken = self.move(states[row], keys[row])
            seconds += taken
            if isinstance(move, Fault):
                faults[row] = move
            else:
                actions[row] = move
        return actions, faults, seconds / len(states)

    def move(self, state: State, key: int) -> TimedMove:
        game = self.game
        observation = np.empty(game.layout.size, np.float32)
        mask = np.empty(game.n_actions, np.int8)
        kernels.view(game.rules, state, state[TO_MOVE], False, observation, mask)
        if self.keyed:
            move, seconds = self.guard.choose(state[np.newaxis], np.array([key]), game.n_actions)
        else:
            move, seconds = self.guard.act(observation, mask.copy())
        if not (isinstance(move, Fault) or mask[move]):
            move = Fault("illegal", str(game.illegal_action_error(state, move)))
        return move, seconds


class LocalPlayer(Player):
    """An agent in this process, from a spec or an object. It may play many games at once."""

    guard: Guard

    def __init__(self, game: Game, given: Any, clock: Clock) -> None:
        is_named = is_spec(given) or isinstance(given, Spec)
        spec = locate(parse_spec(given)) if is_named else None
        seed_global_generators(0)  # a user's import may draw from them
        guard = Guard(builder_of(spec or given, game), clock)
        is_trusted = spec is None or not runs_code(spec)
        super().__init__(game, guard, keyed=is_trusted and is_keyed(guard.agent, game))
        self.takes_batches = self.keyed or hasattr(guard.agent, "act_batch")
        self.batch_fault: Fault | None = None
        """How its `act_batch` first failed."""

    def moves(self, states: State, keys: np.ndarray) -> Moves:
        """Ask for all the moves at once. If that fails, ask game by game to find the faults."""
        if (self.keyed or len(states) > 1) and not self.batch_fault:
            clock, started = self.guard.clock, self.guard.clock.now()
            try:
                actions = clock.call(len(states), ask, self.guard.agent, self.game, states, keys)
                return actions, {}, (clock.now() - started) / len(states)
            except (Exception, SystemExit, Overtime) as error:
                self.batch_fault = None if self.keyed else fault_of(error)
        return super().moves(states, keys)
