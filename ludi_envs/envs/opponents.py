"""The agents in an environment's other seats."""

import functools
from collections import Counter
from typing import Any

import numpy as np

from ludi_envs.agent import Agent, RandomAgent, ask, is_keyed
from ludi_envs.constants import State
from ludi_envs.envs import episode
from ludi_envs.game import Game
from ludi_envs.options import list_of
from ludi_envs.seating import build_agent, seat_seed, seeded


class Opponents:
    """One agent for each seat but the learner's, from the `opponent` keyword."""

    def __init__(self, game: Game, opponent: Any) -> None:
        self._game, self.given = game, opponent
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
        # The environment plays `random` itself, in compiled code.
        called = (i for i, agent in enumerate(self._agents) if type(agent) is not RandomAgent)
        self.called = sum(1 << index for index in {*called, *self._unkeyed})

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update({"given": attributes["_given"] or "random", **attributes})

    def seed(self, key: int, rebuild: bool) -> None:
        """Seed the agents that keep a generator of their own; `rebuild` those that need it."""
        for index in self._unkeyed:
            agent, given = self._agents[index], self._given[index]
            self._agents[index] = seeded(agent, given, self._game, seat_seed(key, index), rebuild)

    def reply(self, states: State, statuses: np.ndarray, actions: np.ndarray) -> None:
        """Write an action for each game that waits on an opponent, with one call to each agent."""
        for index, held in self._places_by_agent.items():
            rows, keys = np.empty(len(states), np.int64), np.empty(len(states), np.int64)
            if count := episode.find_waiting(states, statuses, held, rows, keys):
                agent, rows = self._agents[index], rows[:count]
                actions[rows] = ask(agent, self._game, states.take(rows, axis=0), keys[:count])

    @functools.cached_property
    def _places_by_agent(self) -> dict[int, int]:
        """By each agent's first index: all the indexes that it holds, as a set of bits."""
        ids = [id(agent) for agent in self._agents]
        places: Counter[int] = Counter()
        for index, own in enumerate(ids):
            places[ids.index(own)] |= 1 << index
        return places

    def reply_one(self, index: int, state: State, key: int) -> int:
        agent: Any = self._agents[index]
        if "choose_one" in vars(type(agent)) and index not in self._unkeyed:
            return agent.choose_one(state, key)
        return int(ask(agent, self._game, state[np.newaxis].copy(), np.array([key]))[0])
