"""The MaskablePPO policies whose shape fits Bistrio."""

from typing import Any

import numpy as np
import torch
from torch import nn

from ludi_agents.bistrio import features
from ludi_agents.bistrio.architectures import DiceOptions
from ludi_agents.bistrio.features import (
    KEPT_FACES,
    LEAD,
    MIRRORED,
    POINTS,
    SCORE,
    SCOREBOARD_SIZE,
    TO_TARGET,
)
from ludi_agents.bistrio.odds import KEEP_INDEX, score_levels
from ludi_agents.bistrio.triple_product import TripleProduct
from ludi_agents.networks.distribution import QuickCategorical
from ludi_agents.networks.policies import ScoringPolicy
from ludi_agents.networks.wrappers import FEATURE_LIMIT
from ludi_envs.bistrio.constants import BANK
from ludi_envs.bistrio.game import Bistrio

# One bank competes with 511 rerolls.
_BANK_HEAD_START = 5


def _value_scale(policy: ScoringPolicy) -> int:
    """What a critic's output is multiplied by. A lone player's returns are points, and large."""
    return 16 if policy.values_solo_play else 1


class DicePolicy(ScoringPolicy):
    """Bistrio from the observation alone.

    Each colour's kept dice get a learned vector, and a reroll's logit is a weighted sum of the
    three vectors' products. That is blind to the colours' order, and taking every product for the
    faces turned over as well makes it blind to f → 7 − f.

    Args:
        rank: How many products make up a reroll's logit; a multiple of 8.
    """

    game: Bistrio
    game_id = "Bistrio-v0"
    sizes = ("rank",)

    def __init__(self, *arguments: Any, rank: int = 32, **options: Any) -> None:
        self.rank = DiceOptions(rank=rank).rank
        super().__init__(*arguments, **options)

    def build_layers(self) -> None:
        inputs = features.KeptDice(self.game).context_size
        self.keep_net = self.perceptron(KEPT_FACES.shape[1], self.rank, gain=1)
        self.actor: nn.Module = self.perceptron(inputs, self.rank + 1, gain=0.01)
        self.critic = self.perceptron(inputs + 1, 1, gain=1)

    def assess(self, observations: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        seen = self.tensor(features.context(observations, score_levels(self.game)))
        bank, weights = self.actor(seen).split([1, self.rank], dim=1)
        rerolls = self.products(observations, weights)[:, 1:]
        # The critic learns what the dice are worth from how much the actor likes its best reroll.
        promise = (rerolls.amax(dim=1, keepdim=True) - rerolls.mean(dim=1, keepdim=True)).detach()
        value = self.critic(torch.cat([seen, promise / 8], dim=1))
        logits = torch.cat([bank + _BANK_HEAD_START, rerolls], dim=1)
        return logits, value * _value_scale(self)

    def products(self, observations: np.ndarray, weights: torch.Tensor) -> torch.Tensor:
        """For each action, the weighted products of the vectors of the dice that it keeps."""
        vectors = self.keep_net(self.tensor(KEPT_FACES)).tanh()  # unbounded, a product can blow up
        vectors = torch.cat([vectors, vectors[self.tensor(MIRRORED)]], dim=1)
        keeps = KEEP_INDEX[features.hands(observations)]
        return TripleProduct.apply(vectors, weights.repeat(1, 2), keeps)


class KeepPolicy(DicePolicy):
    """Bistrio from the observation alone, by the points that each action is expected to bring.

    Banking brings the score, and a reroll a sum of `DicePolicy`'s products. The logits are those
    points times a learned sharpness, and the value is their mean under the policy, so the actor
    and the critic train the same estimate. It plays for points, and ignores the scoreboard.

    Args:
        rank: How many products make up a reroll's logit; a multiple of 8.
    """

    _TURN_SIZE = 5

    def build_layers(self) -> None:
        self.unit = float(score_levels(self.game)[-1]) / 12  # of points, whatever the house rules
        self.keep_net = self.perceptron(KEPT_FACES.shape[1], self.rank, gain=1)
        self.actor = nn.Linear(self._TURN_SIZE, self.rank + 1)
        self.init_weights(self.actor, gain=0.01)
        self.log_sharpness = nn.Parameter(torch.zeros(1))
        self.critic = self.perceptron(SCOREBOARD_SIZE + 1, 1, gain=0.1)

    def assess(self, observations: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        game = self.game
        base, weights = self.actor(self.tensor(self._turn(observations))).split([1, self.rank], 1)
        base = base + 2.5  # hopeful at first, so that it tries the rerolls
        worth = self.products(observations, weights)  # above `base`, in units
        score = self.tensor(game.layout.read(observations, "score"))
        worth[:, BANK] = score / self.unit - base[:, 0]
        logits = worth * self.log_sharpness.exp()
        masks = game.views(game.from_observations(observations))[1]
        chances = QuickCategorical(logits.detach(), masks).probs
        chances = nn.functional.threshold(chances, 1e-9, 0)  # denormal gradients are slow
        points = ((chances * worth).sum(dim=1, keepdim=True) + base) * self.unit
        return logits, self._value(observations, points)

    def _turn(self, observations: np.ndarray) -> np.ndarray:
        """What else a reroll's worth depends on: the score to beat, and the throws left."""
        rules, layout = self.game.rules, self.game.layout
        score, rolls = layout.read(observations, "score"), layout.read(observations, "rolls")
        to_beat = score * rules.must_improve / (8 * self.unit)
        left = [rules.max_rolls - rolls == count for count in (1, 2, 3)]
        return np.column_stack([to_beat, to_beat**2, *left]).astype(np.float32)

    def _value(self, observations: np.ndarray, points: torch.Tensor) -> torch.Tensor:
        seen = self.tensor(features.scoreboard(observations))
        if not self.values_solo_play:
            return self.critic(torch.cat([seen, points / POINTS], dim=1))
        later_turns = self.game.layout.read(observations, "rounds_left")[:, np.newaxis] - 1
        if not later_turns.any():
            return points
        each = self.critic(torch.cat([seen, torch.zeros_like(points)], dim=1)) * self.unit
        return points + each * self.tensor(later_turns)


class OddsPolicy(ScoringPolicy):
    """Bistrio with the odds of each reroll.

    A network says what each score would be worth on this scoreboard, and what banking is worth.
    A reroll's logit is that worth averaged over the reroll's odds.
    """

    game: Bistrio
    game_id = "Bistrio-v0"

    # Good rerolls differ by a few points of chance, which must still part their logits.
    _SHARPNESS = 16
    _OUTCOME_SIZE = 7

    def build_layers(self) -> None:
        self.features = features.Odds(self.game)
        self.actor = self.perceptron(SCOREBOARD_SIZE + self._OUTCOME_SIZE, 1, gain=0.01)
        self.critic = self.perceptron(self.features.context_size, 1, gain=1)

    def assess(self, observations: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        seen, odds = self.features.dense(observations)
        outcomes = self._outcomes(features.scoreboard(observations))
        worth = self.actor(self.tensor(outcomes))[..., 0] * self._SHARPNESS
        rerolls = torch.bmm(worth[:, None, 1:], self.tensor(odds).transpose(1, 2))[:, 0, 1:]
        value = self.critic(self.tensor(seen))
        logits = torch.cat([worth[:, :1] + _BANK_HEAD_START, rerolls], dim=1)
        return logits, value * _value_scale(self)

    def _outcomes(self, now: np.ndarray) -> np.ndarray:
        """For banking, then each score: the scoreboard, and where those points leave the mover."""
        count = 1 + len(self.features.levels)
        points = np.empty((len(now), count), np.float32)
        points[:, 0], points[:, 1:] = now[:, SCORE], self.features.levels / POINTS
        lead = now[:, [LEAD]] + points
        short_of_target = now[:, [TO_TARGET]] * FEATURE_LIMIT - points
        is_bank = np.broadcast_to(np.arange(count) == 0, points.shape)
        own = [
            points,
            points == 0,
            lead,
            np.tanh(2 * lead),
            np.sign(lead),
            short_of_target <= 0,
            is_bank,
        ]
        return np.concatenate(
            [now[:, np.newaxis].repeat(count, axis=1), np.stack(own, axis=2)], axis=2
        )
