"""A game being played by people and agents."""

import threading
from collections.abc import Mapping

import numpy as np

from ludi_agents.user_code.blame import blamed
from ludi_cli.play.advice import Hint, explain
from ludi_cli.play.history import History, Mover
from ludi_cli.play.names import HUMAN, short_name
from ludi_envs.agent import Agent, ask
from ludi_envs.constants import State
from ludi_envs.errors import LudiError
from ludi_envs.jit import kernels
from ludi_envs.randomness import agent_key
from ludi_envs.seating import build_agent, seat_seed, seeded


class LiveGame:
    """A game in progress. One thread may move while another asks for a hint."""

    def __init__(self, history: History, deal: int, resolved: Mapping[str, str]) -> None:
        """Build the agents. `resolved` has each user's spec with absolute paths."""
        self.history, self.game = history, history.game
        self._deal, self._resolved = deal, resolved
        self.moves_saved: int | None = None
        self.replay_command = ""
        self.moving = threading.Lock()
        self._advising = threading.Lock()
        self._agents = {
            seat: self._build(spec, seat)
            for seat, spec in enumerate(history.seats)
            if spec != HUMAN
        }
        # Advisers are agents of their own, so that a hint changes nothing in the game.
        self._advisers: dict[str, Agent] = {}

    @property
    def turn(self) -> Mover:
        return self.history.turn_at(self.history.state)

    def play(self, action: object) -> None:
        """Play a person's move."""
        self._require_turn("human")
        self._apply(self.game.check_action(action))

    def let_agent_move(self) -> None:
        self._require_turn("agent")
        agent, spec = self._agents[self._seat], self.history.seats[self._seat]
        self._apply(self._ask(agent, spec, self.history.state, len(self.history.actions)))

    def hint(self, spec: str) -> Hint:
        state, ply = self.history.state, len(self.history.actions)
        self._require_turn("human")
        with self._advising:
            if spec not in self._advisers:
                self._advisers[spec] = self._build(spec, self._seat)
            action = self._ask(self._advisers[spec], spec, state, ply)
            return explain(self.history, state, spec, action)

    @property
    def _seat(self) -> int:
        return self.game.to_move(self.history.state)

    def _require_turn(self, wanted: Mover) -> None:
        if self.turn == "over":
            raise LudiError("the game is over")
        if self.turn != wanted:
            raise LudiError(f"it is the turn of {self.history.names[self._seat]}")

    def _apply(self, action: int) -> None:
        after = self.history.state.copy()
        luck_used = kernels.play_in_deal(self.game.rules, after, action, self._deal)
        if luck_used == kernels.ILLEGAL:
            raise self.game.illegal_action_error(after, action)
        self.history.add(action, luck_used, after)

    def _ask(self, agent: Agent, spec: str, state: State, ply: int) -> int:
        keys = np.array([agent_key(self._deal, self.game.to_move(state), ply)])
        with blamed(f"{short_name(spec)} could not move: "):
            return int(ask(agent, self.game, state[np.newaxis].copy(), keys)[0])

    def _build(self, spec: str, seat: int) -> Agent:
        seed = seat_seed(self._deal, seat)
        agent = build_agent(self._resolved.get(spec, spec), self.game, seed)
        with blamed(f"{short_name(spec)} could not move: "):
            return seeded(agent, spec, self.game, seed, rebuild=False)
