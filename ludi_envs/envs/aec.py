"""The PettingZoo environment: every seat is played from outside, turn by turn."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.deals import DEAL_KEYWORDS, deal_next, read_deals
from ludi_envs.drawing import rendering
from ludi_envs.envs.base import SingleGame
from ludi_envs.envs.keywords import is_forfeit
from ludi_envs.errors import LudiError, NotPlayingError, shown, unknown_name
from ludi_envs.jit import interface, kernels
from ludi_envs.jit.compilation import bound, compiled
from ludi_envs.randomness import check_seed, deal_streams
from ludi_envs.registry import game_class

_KEYWORDS = ("illegal_action", "observation", "render_mode", *DEAL_KEYWORDS)
_ILLEGAL, _FINISHED = -1, -2
_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)


@compiled
def _take_turn(rules: Any, state: State, action: int, deal: int) -> tuple[int, float]:
    """The next seat to move (or `_ILLEGAL`, or `_FINISHED`), and a lone player's reward."""
    before = interface.solo_return(rules, state)
    if kernels.play_in_deal(rules, state, action, deal) == kernels.ILLEGAL:
        return _ILLEGAL, 0.0
    reward = interface.solo_return(rules, state) - before if rules.players == 1 else 0.0
    if state[OVER]:
        return _FINISHED, reward
    return state[TO_MOVE], reward


class TurnByTurnEnv(SingleGame, AECEnv):
    """What `make_aec` returns. Seat *i* is the agent `player_i`."""

    def __init__(
        self,
        env_id: str,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        observation: str = "flat",
        deals: int | None = None,
        first_deal: int = 0,
        **options: Any,
    ) -> None:
        game = game_class(env_id)(options, _KEYWORDS)
        super().__init__(game, observation, render_mode)
        self.metadata = rendering.metadata(name=game.id, is_parallelizable=False)
        self._forfeits = is_forfeit(illegal_action)
        self._deal_set = read_deals(deals, first_deal)
        self.possible_agents = [f"player_{seat}" for seat in range(game.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.Discrete(game.n_actions) for agent in self._seats}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self._form.space(),
                action_mask=spaces.Box(0, 1, (game.n_actions,), np.int8),
            )
            for agent in self._seats
        }
        self.agents: list[str] = []
        self.agent_selection = self.possible_agents[0]
        self.np_random = np.random.default_rng()
        self._deal = self._luck = 0  # keys, as in an episode's status
        self._over = True

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if "_luck" not in attributes:  # as releases up to 0.2.0 pickled it
            self._form, self._luck = attributes["game"].form("flat"), attributes["_deal"]
            self.np_random = np.random.default_rng()
            self._dealer = None if attributes["_deal"] is None else self.np_random
        self.__dict__.update(attributes)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        # Other options are ignored, because PettingZoo's own tests make some up.
        position = options.get("position") if options else None
        loaded = None if position is None else self.game.load(position)
        if seed is not None:
            self.np_random = np.random.default_rng(check_seed(seed))
        if self.np_random is not self._dealer:
            self._reseed()
        self._deal, self._luck = self.game.run(deal_next, self._deal_set, self._state, self._deal)
        if loaded is not None:
            self._state = loaded
        self._over = False
        self.agents = agents = self.possible_agents.copy()
        self.agent_selection = agents[self._state[TO_MOVE]]
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(agents, 0.0)
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, False)
        self.infos = {agent: {"illegal_action": False} for agent in agents}
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        # Outside code, such as a wrapper with a time limit, may have ended the mover's game.
        mover = self.agent_selection
        if self._over or self.truncations[mover] or self.terminations[mover]:
            self._retire(action)
            return
        game = self.game
        if type(action) is not int or not 0 <= action < game.n_actions:
            action = game.check_action(action)
        if self.np_random is not self._dealer:
            self._reseed()
        take_turn, _ = self._bound or self._bind()
        seat, reward = take_turn(game.rules, self._state, action, self._luck)
        if seat == _ILLEGAL:
            self._forfeit(mover, action)
        elif seat == _FINISHED:
            self._finish([reward] if game.players == 1 else game.returns(self._state).tolist())
        else:
            self.rewards[mover] = self._cumulative_rewards[mover] = reward
            self.agent_selection = self.possible_agents[seat]
        if self._renderer.mode == "human":
            self.render()

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise NotPlayingError("no agent is playing: call reset first")
        agent = self.agent_selection
        seen = self.observe(agent) if observe else None
        reward = self._cumulative_rewards[agent]
        return seen, reward, self.terminations[agent], self.truncations[agent], self.infos[agent]

    def observe(self, agent: str) -> dict[str, Any]:
        """What `agent` sees. Out of its turn, its mask offers only bank or pass."""
        if agent not in self._seats:
            raise LudiError(unknown_name("agent", agent, self._seats))
        game, state = self.game, self._current()
        observation = np.empty(game.layout.size, _FLOAT32)
        mask = np.empty(game.n_actions, _INT8)
        idle = self._over or agent != self.agent_selection
        _, view = self._bound or self._bind()
        view(game.rules, state, self._seats[agent], idle, observation, mask)
        if self._form.name != "flat":
            observation = self._form.observe_one(state, self._seats[agent])
        return {"observation": observation, "action_mask": mask}

    def _reseed(self) -> None:
        """Take this game's luck, and the deals to come, from a new `np_random`."""
        self._deal = self._luck = int(deal_streams(self.np_random, 1)[0])
        self._dealer = self.np_random

    def _bind(self) -> tuple[Any, Any]:
        rules = self.game.rules
        arrays = np.empty(0, _FLOAT32), np.empty(0, _INT8)
        take_turn = bound(_take_turn, rules, self._state, 0, 0)
        self._bound = take_turn, bound(kernels.view, rules, self._state, 0, False, *arrays)
        return self._bound

    def _forfeit(self, agent: str, action: int) -> None:
        if not self._forfeits:
            raise self.game.illegal_action_error(self._state, action)
        self.infos[agent] = {"illegal_action": True}
        self._finish(self.game.forfeit_result(self._seats[agent])[1].tolist())
        self._note_forfeits(1, 'the observation\'s "action_mask"')

    def _finish(self, rewards: list[float]) -> None:
        self._over = True
        self.rewards = dict(zip(self.agents, rewards, strict=True))
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[0]

    def _retire(self, action: Any) -> None:
        """Take the last step of an agent whose game is over, which removes it from `agents`."""
        if not self.agents:
            raise NotPlayingError.before_step(started=self._dealer is not None)
        if action is not None:
            raise LudiError(f"the game is over, so the only action is None, not {shown(action)}")
        self._over = True
        for agent in self.agents:  # no game goes on without one of its seats
            self.truncations[agent] = self.truncations[agent] or not self.terminations[agent]
        self._was_dead_step(action)
