"""`DicePolicy`'s inner loop, compiled: in torch it would take most of a training run.

For each game, with `white`, `red` and `blue` the 8 vectors of what each colour may keep:

    logit[64·b + 8·r + w] = Σ weights · blue[b] · red[r] · white[w]
"""

import functools
from typing import Any

import numpy as np
import torch

from ludi_agents.networks.policies import as_array
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.vectors import filled, load, store

_LANES = 16


class TripleProduct(torch.autograd.Function):
    """`apply(vectors, weights, keeps)`, of shapes (84, rank), (games, rank) and (games, 3, 8).

    The rank must be a multiple of 16.
    """

    @staticmethod
    def forward(ctx: Any, vectors: torch.Tensor, weights: torch.Tensor, keeps: np.ndarray) -> Any:
        ctx.save_for_backward(vectors, weights)
        ctx.keeps = keeps
        logits = np.zeros((len(keeps), 512), np.float32)
        room = np.empty(64, np.float32)
        _forward(as_array(vectors), as_array(weights), keeps, logits, room)
        return torch.as_tensor(logits, device=vectors.device)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        if torch.is_grad_enabled():  # a second derivative is wanted, so torch must see this work
            in_torch = functools.partial(_in_torch, keeps=ctx.keeps)
            return *torch.func.vjp(in_torch, *ctx.saved_tensors)[1](gradients[0]), None
        vectors, weights = map(as_array, ctx.saved_tensors)
        slopes = np.zeros_like(vectors), np.zeros_like(weights)
        _backward(vectors, weights, ctx.keeps, as_array(gradients[0]), *slopes)
        return *(torch.as_tensor(slope, device=gradients[0].device) for slope in slopes), None


def _in_torch(vectors: torch.Tensor, weights: torch.Tensor, keeps: np.ndarray) -> Any:
    white, red, blue = vectors[torch.as_tensor(keeps, device=vectors.device)].unbind(dim=1)
    return torch.einsum("gt,gwt,grt,gbt->gbrw", weights, white, red, blue).flatten(1)


@compiled
def _forward(
    vectors: np.ndarray,
    weights: np.ndarray,
    keeps: np.ndarray,
    logits: np.ndarray,
    pairs: np.ndarray,
) -> None:
    for game in range(len(keeps)):
        for term in range(vectors.shape[1]):
            for w in range(8):
                pairs[w] = vectors[keeps[game, 0, w], term] * weights[game, term]
            white = load(pairs, 0, 8)
            for r in range(8):
                store(pairs, 8 * r, white * vectors[keeps[game, 1, r], term])
            for b in range(8):
                blue = vectors[keeps[game, 2, b], term]
                start = 512 * game + 64 * b
                store(logits, start, load(logits, start, 64) + load(pairs, 0, 64) * blue)


@compiled
def _backward(
    vectors: np.ndarray,
    weights: np.ndarray,
    keeps: np.ndarray,
    gradient: np.ndarray,
    vector_slopes: np.ndarray,
    weight_slopes: np.ndarray,
) -> None:
    rank = vectors.shape[1]
    for game in range(len(keeps)):
        for first in range(0, rank, _LANES):
            weight = load(weights, game * rank + first, _LANES)
            for b_and_r in range(64):
                blue_at = keeps[game, 2, b_and_r // 8] * rank + first
                red_at = keeps[game, 1, b_and_r % 8] * rank + first
                blue, red = load(vectors, blue_at, _LANES), load(vectors, red_at, _LANES)
                whites = filled(np.float32(0), _LANES)  # each weighted by its action's gradient
                for w in range(8):
                    white_at = keeps[game, 0, w] * rank + first
                    pull = gradient[game, 8 * b_and_r + w]
                    _add(vector_slopes, white_at, blue * red * weight * pull)
                    whites = whites + load(vectors, white_at, _LANES) * pull
                _add(vector_slopes, red_at, blue * whites * weight)
                _add(vector_slopes, blue_at, red * whites * weight)
                _add(weight_slopes, game * rank + first, blue * red * whites)


@inlined
def _add(array: np.ndarray, start: int, vector: Any) -> None:
    store(array, start, load(array, start, _LANES) + vector)
