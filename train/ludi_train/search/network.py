"""The value network in torch. The search runs the same network, compiled, without it."""

from collections.abc import Mapping

import torch
from torch.nn.functional import embedding_bag, pad


class ValueNetwork(torch.nn.Module):
    """Values each seat from the sum of its rows, and from the maximum of its rivals' sums."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().__init__()
        self.rows = torch.nn.Parameter(0.02 * torch.randn(shapes["rows"]))
        self.own = torch.nn.Parameter(0.15 * torch.randn(shapes["own"]))
        self.rivals = torch.nn.Parameter(0.15 * torch.randn(shapes["rivals"]))
        self.bias = torch.nn.Parameter(torch.zeros(shapes["bias"]))
        self.output = torch.nn.Parameter(0.1 * torch.randn(shapes["output"]))
        self.rows.data[0] = 0  # the padding

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        """From rows by position and seat, the logits of each seat's win and then of a draw."""
        positions, seats, _ = rows.shape
        hidden = embedding_bag(rows.flatten(0, 1), self.rows, mode="sum", padding_idx=0)
        hidden = hidden.relu().view(positions, seats, -1)
        strongest = hidden.roll(1, 1)
        for shift in range(2, seats):
            strongest = strongest.maximum(hidden.roll(shift, 1))
        second = (hidden @ self.own + strongest @ self.rivals + self.bias).relu()
        return pad(second @ self.output, (0, 1))
