"""The MaskablePPO policies whose shape fits Bistrio."""

from typing import Any

import numpy as np
import torch

from ludi_agents.bistrio import features as dice_features
from ludi_agents.bistrio.architectures import DiceOptions
from ludi_agents.bistrio.features import KEPT_FACES, LEAD, MIRRORED, POINTS, SCORE, TO_TARGET
from ludi_agents.bistrio.odds import KEEP_INDEX, LEVELS, N_LEVELS
from ludi_agents.bistrio.triple_product import TripleProduct
from ludi_agents.networks.policies import ScoringPolicy
from ludi_agents.networks.wrappers import FEATURE_LIMIT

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
