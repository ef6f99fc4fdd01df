"""Quicker masked distributions. sb3-contrib's costs as much as a small network does.

That one normalises and checks the logits twice, and draws a random number for every action.
"""

import functools
from typing import Any, NamedTuple, Self

import torch
from sb3_contrib.common.maskable.distributions import (
    MaskableCategorical,
    MaskableCategoricalDistribution,
)
from torch.distributions import Distribution

_MASKED = -1e30  # a logit whose chance is exactly 0, and whose product with 0 is still a number
_LOWEST_LOGIT = -60  # far below it, chances are denormal, which makes every operation slow


class QuickCategorical(MaskableCategorical):
    """A `MaskableCategorical` that works out only what it is asked for, and checks nothing."""

    def __init__(self, scores: torch.Tensor, masks: Any = None) -> None:
        Distribution.__init__(self, scores.shape[:-1], validate_args=False)
        self._param, self._num_events = scores, scores.shape[-1]
        self.apply_masking(masks)

    def apply_masking(self, masks: Any) -> None:
        if masks is not None:
            masks = torch.as_tensor(masks, device=self._param.device).bool()
            masks = masks.reshape(self._param.shape)
        self.masks = masks
        for worked_out in ("logits", "probs"):
            vars(self).pop(worked_out, None)

    @functools.cached_property
    def logits(self) -> torch.Tensor:
        if self.masks is None:
            return self._param.log_softmax(dim=-1)
        return torch.where(self.masks, self._param, _MASKED).log_softmax(dim=-1)

    @functools.cached_property
    def probs(self) -> torch.Tensor:
        return self.logits.softmax(dim=-1)  # exp is many times slower where it underflows

    @property
    def mode(self) -> torch.Tensor:
        return self._legal_chances().argmax(dim=-1)

    def sample(self, sample_shape: Any = ()) -> torch.Tensor:
        if sample_shape:
            return super().sample(sample_shape)
        running = self._legal_chances().cumsum(dim=-1)
        total = running[..., -1:]
        draws = torch.rand_like(total) * (1 - 1e-6) * total  # rounding must not reach the total
        return torch.searchsorted(running, draws, right=True)[..., 0]

    def log_prob(self, value: torch.Tensor) -> torch.Tensor:
        if value.shape != self.batch_shape:
            return super().log_prob(value)
        return self.logits.gather(-1, value.long()[..., None])[..., 0]

    def entropy(self) -> torch.Tensor:
        if self.masks is None:
            return super().entropy()
        return -torch.linalg.vecdot(self.probs, self.logits)

    def _legal_chances(self) -> torch.Tensor:
        """A network that has diverged still plays legally, until the end of its update stops it."""
        chances = self.probs.detach()
        if not chances[..., 0].isnan().any():
            return chances
        return chances.nan_to_num(1) if self.masks is None else chances.nan_to_num(1) * self.masks


class _Softmax(NamedTuple):
    chances: torch.Tensor
    log_chances: torch.Tensor
    entropy: torch.Tensor


class FusedCategorical(QuickCategorical):
    """Works out the log-chance and the entropy together, with their gradient written by hand.

    Autograd would pass over the table of all actions a dozen times, each time into a new one.
    """

    def apply_masking(self, masks: Any) -> None:
        super().apply_masking(masks)
        vars(self).pop("_softmax", None)
        self._entropy: torch.Tensor | None = None

    @functools.cached_property
    def probs(self) -> torch.Tensor:
        return super().probs if self._param.requires_grad else self._softmax.chances

    def log_prob(self, value: torch.Tensor) -> torch.Tensor:
        if value.shape != self.batch_shape:
            return super().log_prob(value)
        actions = value.long()[:, None]
        log_chance, self._entropy = _LogChanceAndEntropy.apply(self._param, actions, self._softmax)
        return log_chance

    def entropy(self) -> torch.Tensor:
        return super().entropy() if self._entropy is None else self._entropy

    @functools.cached_property
    def _softmax(self) -> _Softmax:
        scores = self._param.detach()
        legal = torch.ones_like(scores) if self.masks is None else self.masks.view(torch.uint8)
        legal = legal.to(scores.dtype)
        logits = (1 - legal).mul_(_MASKED).add_(scores)
        logits.sub_(logits.amax(dim=1, keepdim=True)).clamp_(min=_LOWEST_LOGIT)
        weights = logits.exp().mul_(legal)
        total = weights.sum(dim=1, keepdim=True)
        chances = weights.mul_(1 / total)
        log_chances = logits.sub_(total.log())
        return _Softmax(chances, log_chances, -torch.linalg.vecdot(chances, log_chances))


class _LogChanceAndEntropy(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: torch.Tensor, actions: torch.Tensor, softmax: Any) -> Any:
        context.actions, context.softmax = actions, softmax
        return softmax.log_chances.gather(1, actions)[:, 0], softmax.entropy.clone()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, by_log_chance: torch.Tensor, by_entropy: torch.Tensor) -> Any:
        """By score j, log p(a) changes by [j = a] - p(j), and H by -p(j) (log p(j) + H)."""
        chances, log_chances, entropy = context.softmax
        gradient = log_chances * -by_entropy[:, None]
        gradient.sub_((by_log_chance + by_entropy * entropy)[:, None]).mul_(chances)
        return gradient.scatter_add_(1, context.actions, by_log_chance[:, None]), None, None


class _QuickDistribution(MaskableCategoricalDistribution):
    categorical: type[QuickCategorical]

    def proba_distribution(self, action_logits: torch.Tensor) -> Self:
        self.distribution = self.categorical(action_logits.view(-1, self.action_dim))
        return self

    def mode(self) -> torch.Tensor:
        return self.distribution.mode


def use_quick_distribution(policy: Any, kind: type[QuickCategorical] = QuickCategorical) -> None:
    """Replace sb3-contrib's own. A saved zip holds no distribution, so it stays as it was."""
    distribution = getattr(policy, "action_dist", None)
    if type(distribution) is MaskableCategoricalDistribution:
        policy.action_dist = _QuickDistribution(distribution.action_dim)
        policy.action_dist.categorical = kind
