"""Three MaskablePPO policies whose shape fits their game."""

from typing import Any

import numpy as np
import torch

from ludi_agents.bistrio import features as dice_features
from ludi_agents.bistrio.features import KEPT_FACES, LEAD, MIRRORED, POINTS, SCORE, TO_TARGET
from ludi_agents.bistrio.odds import KEEP_INDEX, LEVELS, N_LEVELS
from ludi_agents.bistrio.triple_product import TripleProduct
from ludi_agents.networks.architectures import DiceOptions
from ludi_agents.networks.scoring_policy import ScoringPolicy
from ludi_agents.networks.wrappers import FEATURE_LIMIT
from ludi_agents.race import features as route_features

# A lone player's returns are points, which are far larger than a fresh network's outputs.
_SOLO_VALUE_SCALE = 16
# One bank competes with 511 rerolls.
_BANK_HEAD_START = 5


class DicePolicy(ScoringPolicy):
    """Bistrio from the observation alone.

    Each colour's kept dice get a learned vector, and a reroll's logit is a weighted sum of the
    three vectors' products. That is blind to the colours' order, and taking every product for the
    faces turned over as well makes it blind to f → 7 − f.
    """

    game_id = "Bistrio-v0"

    def __init__(self, *arguments: Any, rank: int = 32, **options: Any) -> None:
        self.rank = DiceOptions(rank=rank).rank
        super().__init__(*arguments, **options)

    def build_layers(self) -> None:
        self.keep_net = self.perceptron(KEPT_FACES.shape[1], self.rank, gain=1)
        self.actor = self.perceptron(dice_features.CONTEXT_SIZE, self.rank + 1, gain=0.01)
        self.critic = self.perceptron(dice_features.CONTEXT_SIZE + 1, 1, gain=1)

    def assess(self, observations: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        context = self.tensor(dice_features.context(observations))
        keeps = KEEP_INDEX[dice_features.hands(observations)]
        vectors = self.keep_net(self.tensor(KEPT_FACES)).tanh()  # unbounded, a product can blow up
        vectors = torch.cat([vectors, vectors[self.tensor(MIRRORED)]], dim=1)
        bank, weights = self.actor(context).split([1, self.rank], dim=1)
        rerolls = TripleProduct.apply(vectors, weights.repeat(1, 2), keeps)[:, 1:]
        # The critic learns what the dice are worth from how much the actor likes its best reroll.
        promise = (rerolls.amax(dim=1, keepdim=True) - rerolls.mean(dim=1, keepdim=True)).detach()
        value = self.critic(torch.cat([context, promise / 8], dim=1))
        logits = torch.cat([bank + _BANK_HEAD_START, rerolls], dim=1)
        return logits, value * (_SOLO_VALUE_SCALE if self.game.players == 1 else 1)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "rank": self.rank}


class OddsPolicy(ScoringPolicy):
    """Bistrio with the odds of each reroll.

    A network says what each score would be worth on this scoreboard, and what banking is worth.
    A reroll's logit is that worth averaged over the reroll's odds.
    """

    game_id = "Bistrio-v0"

    # Good rerolls differ by a few points of chance, which must still part their logits.
    _SHARPNESS = 16

    def build_layers(self) -> None:
        self.features = dice_features.Odds(self.game)
        self.actor = self.perceptron(dice_features.CONTEXT_SIZE - N_LEVELS + 7, 1, gain=0.01)
        self.critic = self.perceptron(self.features.context_size, 1, gain=1)

    def assess(self, observations: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        context, odds = self.features.dense(observations)
        worth = self.actor(self.tensor(self._outcomes(context)))[..., 0] * self._SHARPNESS
        rerolls = torch.bmm(worth[:, None, 1:], self.tensor(odds).transpose(1, 2))[:, 0, 1:]
        value = self.critic(self.tensor(context))
        logits = torch.cat([worth[:, :1] + _BANK_HEAD_START, rerolls], dim=1)
        return logits, value * (_SOLO_VALUE_SCALE if self.game.players == 1 else 1)

    def _outcomes(self, context: np.ndarray) -> np.ndarray:
        """Banking, then each score: the context, and where those points would leave the player."""
        shared = context[:, np.newaxis, N_LEVELS : dice_features.CONTEXT_SIZE]
        points = np.empty((len(context), 1 + N_LEVELS), np.float32)
        points[:, 0], points[:, 1:] = context[:, SCORE], LEVELS / POINTS
        lead = context[:, [LEAD]] + points
        short_of_target = context[:, [TO_TARGET]] * FEATURE_LIMIT - points
        is_bank = np.broadcast_to(np.arange(1 + N_LEVELS) == 0, points.shape)
        own = [
            points,
            points == 0,
            lead,
            np.tanh(2 * lead),
            np.sign(lead),
            short_of_target <= 0,
            is_bank,
        ]
        return np.concatenate([shared.repeat(1 + N_LEVELS, axis=1), np.stack(own, axis=2)], axis=2)


class RoutePolicy(ScoringPolicy):
    """Picto Race: one small network scores each legal action from the routes that it leaves."""

    game_id = "PictoRace-v0"

    _MEMO_SIZE = 2**16

    def build_layers(self) -> None:
        self.features = route_features.Routes(self.game)
        self.actor = self.perceptron(
            route_features.CONTEXT_SIZE + route_features.ACTION_SIZE, 1, 0.01
        )
        self.critic = self.perceptron(route_features.CONTEXT_SIZE, 1, gain=1)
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
