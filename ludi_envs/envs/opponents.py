"""The agents in an environment's other seats."""

from typing import Any

import numpy as np

from ludi_envs.agent import Agent, RandomAgent, ask, is_keyed
from ludi_envs.constants import State
from ludi_envs.envs import episode
from ludi_envs.game import Game
from ludi_envs.options import list_of, one_of, whole_number
from ludi_envs.seating import build_agent, seat_seed, seeded

KEYWORDS = ("opponent", "seat", "illegal_action", "render_mode")


class Opponents:
    """One agent for each seat but the learner's, from the `opponent` keyword."""

    def __init__(self, game: Game, opponent: Any) -> None:
        self._game = game
        count = game.players - 1
        if isinstance(opponent, list | tuple):
            self._given = list_of("opponent", opponent, count, "agents, one for each other seat")
        else:
            self._given = [opponent] * count
        built: dict[int, Agent] = {}
        self._agents: list[Agent] = []
        for given in self._given or [opponent]:  # a lone player's is unused, but still checked
            if id(given) not in built or not is_keyed(built[id(given)], game):
                built[id(given)] = build_agent(given, game)
            self._agents.append(built[id(given)])
        del self._agents[count:]
        self._unkeyed = [i for i, agent in enumerate(self._agents) if not is_keyed(agent, game)]
        self.called = sum(
            1 << index
            for index, agent in enumerate(self._agents)
            if type(agent) is not RandomAgent or index in self._unkeyed
        )

    def settings(
        self, seat: Any, illegal_action: Any, same_step: bool, max_steps: int
    ) -> episode.Settings:
        """The environment's keywords, checked, as compiled code takes them."""
        last_seat = self._game.players - 1
        return episode.Settings(
            seat=episode.ANY_SEAT if seat is None else whole_number("seat", seat, 0, last_seat),
            called=self.called,
            forfeits=one_of("illegal_action", illegal_action, ("forfeit", "raise")) == "forfeit",
            same_step=same_step,
            max_steps=max_steps,
        )

    table = settings

    def seed(self, key: int, rebuild: bool) -> None:
        """Seed the agents that keep a generator of their own; `rebuild` those that need it."""
        for index in self._unkeyed:
            agent, given = self._agents[index], self._given[index]
            self._agents[index] = seeded(agent, given, self._game, seat_seed(key, index), rebuild)

    def reply(self, states: State, ledgers: np.ndarray) -> np.ndarray:
        """An action for each game that waits on an opponent, with one call to each agent."""
        awaited, keys, actions = np.zeros((3, len(states)), np.int64)
        episode.write_turns(states, ledgers, awaited, keys)
        identities = np.array([*map(id, self._agents), 0])[awaited]
        for identity, agent in {id(agent): agent for agent in self._agents}.items():
            rows = np.flatnonzero(identities == identity)
            if len(rows):
                actions[rows] = ask(agent, self._game, states[rows], keys[rows])
        return actions
