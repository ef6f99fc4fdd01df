"""Picto Race's policy on routes."""

from typing import Any

import numpy as np
import torch

from ludi_agents.networks.policies import ScoringPolicy
from ludi_agents.race.features import ACTION_SIZE, CONTEXT_SIZE, Routes


class RoutePolicy(ScoringPolicy):
    """Picto Race: one small network scores each legal action from the routes that it leaves."""

    game_id = "PictoRace-v0"

    _MEMO_SIZE = 2**16

    def build_layers(self) -> None:
        self.features = Routes(self.game)
        self.actor = self.perceptron(CONTEXT_SIZE + ACTION_SIZE, 1, gain=0.01)
        self.critic = self.perceptron(CONTEXT_SIZE, 1, gain=1)
        # Finding routes costs more than the network does, so an update reuses its rollout's.
        self._memo: dict[bytes, tuple[np.ndarray, ...]] = {}
        self._collecting = False

    def set_training_mode(self, mode: bool) -> None:
        if not mode:
            self._memo.clear()
        super().set_training_mode(mode)

    def forward(self, *arguments: Any, **options: Any) -> Any:
        self._collecting = len(self._memo) < self._MEMO_SIZE
        try:
            return super().forward(*arguments, **options)
        finally:
            self._collecting = False

    def assess(self, observations: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        contexts, counts, actions, features = self._describe(observations)
        rows = np.repeat(np.arange(len(counts)), counts)
        scores = self.actor(self.tensor(np.concatenate([contexts[rows], features], axis=1)))
        logits = scores.new_zeros(len(counts), self.game.n_actions)
        logits[self.tensor(rows), self.tensor(actions)] = scores[:, 0]
        return logits, self.critic(self.tensor(contexts))

    def _describe(self, observations: np.ndarray) -> tuple[np.ndarray, ...]:
        keys = [observation.tobytes() for observation in observations]
        if self.training and all(key in self._memo for key in keys):
            return tuple(map(np.concatenate, zip(*map(self._memo.__getitem__, keys), strict=True)))
        contexts, counts, actions, features = described = self.features.ragged(observations)
        if self._collecting:
            actions, features = actions.copy(), features.copy()  # free the room that was not used
            ends = counts.cumsum().tolist()
            for row, legal in enumerate(map(slice, [0, *ends], ends)):
                own = slice(row, row + 1)
                self._memo[keys[row]] = contexts[own], counts[own], actions[legal], features[legal]
        return described
