"""Picto Race's policies that read the board, and are given no route."""

from typing import Any

import numpy as np
import torch
from torch import nn

from ludi_agents.networks.policies import ScoringPolicy
from ludi_agents.race.architectures import CnnOptions, GraphOptions
from ludi_agents.race.messages import DECAY, LANES, Cells, Collect, Spread, read_graph
from ludi_envs.race.forms import CHANNELS


def _channels(*names: str) -> np.ndarray:
    return np.concatenate([np.arange(CHANNELS.size)[CHANNELS.span(name)] for name in names])


_MARKS = _channels("own_pawn", "rival_pawn", "own_stage", "rival_stage")
_OF_A_CELL = np.concatenate(
    [
        _MARKS,
        _channels("neutral", "rival_landing", "tile", "own_landing"),
        _channels("to_own_stage", "to_rival_stage"),
    ]
)
_ATTRIBUTES = _channels("figure", "colour", "vehicle")
_OF_THE_GAME = _channels("placing", "own_tokens", "rival_tokens", "turns_left")

# Slides outnumber moves seven to one, and most of them waste a token.
_SLIDE_HANDICAP = 3
_SHARPNESS = 3  # speeds the logits' learning


class _BoardPolicy(ScoringPolicy):
    game_id = "PictoRace-v0"
    sizes = ("width", "layers")

    def __init__(self, checked: GraphOptions | CnnOptions, *arguments: Any, **options: Any) -> None:
        self.width, self.layers = checked.width, checked.layers
        if options.get("net_arch") is None:
            options["net_arch"] = checked.net_arch
        super().__init__(*arguments, **options)


class GraphPolicy(_BoardPolicy):
    """Picto Race from the `"graph"` observation alone. Its weights fit every grid.

    Each cell sends learned messages along the edges and against them, which fade at every hop. A
    small network then scores each landing and each slide, from what its cell has heard, what the
    cells in line with it have, and a summary of the pawns and the stages.

    Args:
        width: Features of each action, and of the position's summary.
        layers: Layers of message passing.
    """

    form = "graph"

    # Messages are summed as exponentials, so that a far one is not drowned by the near ones.
    _LOUDEST = 20
    _LOG_UNIT = 6

    def __init__(self, *arguments: Any, width: int = 48, layers: int = 2, **options: Any) -> None:
        super().__init__(GraphOptions(width=width, layers=layers), *arguments, **options)

    def build_layers(self) -> None:
        width, layers = self.width, self.layers
        inputs, messages = len(_OF_A_CELL) + 1, 2 * LANES
        first = nn.Linear(inputs, messages)
        with torch.no_grad():  # each message starts as a copy of one channel
            first.weight.copy_(torch.eye(LANES, inputs).repeat(2, 1))
            first.bias.zero_()
        self.senders = nn.ModuleList([first])
        for layer in range(1, layers):
            hidden = self.linear(inputs + layer * messages, messages, gain=1)
            output = self.linear(messages, messages, gain=0.3)
            self.senders.append(nn.Sequential(hidden, self.activation_fn(), output))
        known = inputs + layers * messages
        self.marked = self.linear(known, 2 * width, gain=1)
        self.summary = self.linear(2 * width + len(_OF_THE_GAME), width, gain=1)
        self.advice = self.linear(width + len(_OF_THE_GAME), width, gain=1)
        self.candidate = self.linear(known + 3 * layers * messages + 1, width, gain=1)
        self.activation = self.activation_fn()
        self.actor = self.perceptron(width, 2, gain=0.01)
        self.critic = self.perceptron(width, 1, gain=0.1)

    def assess(self, observations: dict[str, np.ndarray]) -> tuple[torch.Tensor, torch.Tensor]:
        nodes, size = observations["nodes"], self.game.rules.size
        inputs, cells = read_nodes(nodes, size)
        links, found = read_graph(
            size, self.game.rules.matches_needed, observations["edges"], cells
        )
        known, loudness = self._pass_messages(self.tensor(inputs), links)

        marks = np.flatnonzero(inputs[..., : len(_MARKS)].any(axis=2))
        wanted = np.concatenate([marks, found.game * size**2 + found.cell])
        rows = known.flatten(0, 1).index_select(0, self.tensor(wanted))
        marked, own = rows.split([len(marks), len(found.game)])
        pooled = rows.new_zeros(len(nodes), self.marked.out_features)
        pooled.index_add_(0, self.tensor(marks // size**2), self.activation(self.marked(marked)))
        of_the_game = self.tensor(nodes[:, 0, _OF_THE_GAME]).float()
        summary = self.activation(self.summary(torch.cat([pooled / 2, of_the_game], dim=1)))

        senders = np.column_stack([found.ahead, found.severed, found.joined])
        in_line = self._log(Collect.apply(loudness, found.game, senders).flatten(1) * float(DECAY))
        games, is_slide = self.tensor(found.game), self.tensor(found.action >= size**2)
        hidden = self.candidate(torch.cat([own, in_line, is_slide[:, None].float()], dim=1))
        advice = self.advice(torch.cat([summary, of_the_game], dim=1)).index_select(0, games)
        landing, slide = (_SHARPNESS * self.actor(self.activation(hidden + advice))).unbind(dim=1)
        scores = torch.where(is_slide, slide - _SLIDE_HANDICAP, landing)
        logits = scores.new_full((len(nodes), self.game.n_actions), -20.0)
        logits[games, self.tensor(found.action)] = scores
        # The value includes the best score, so that the critic's errors teach the actor too.
        return logits, self.critic(summary) + logits.amax(dim=1, keepdim=True).clamp(min=-3) / 10

    def _pass_messages(
        self, known: torch.Tensor, links: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each cell's inputs with all that it heard, and what it would pass on."""
        loudness = []
        for sender in self.senders:
            sent = (self._LOUDEST * (6 * sender(known) - 3).sigmoid()).exp()
            heard = Spread.apply(sent, links)
            known = torch.cat([known, self._log(heard)], dim=2)
            loudness.append(sent + heard)
        return known, torch.cat(loudness, dim=2)

    def _log(self, loudness: torch.Tensor) -> torch.Tensor:
        return (loudness + 1).log() / self._LOG_UNIT


def read_nodes(nodes: np.ndarray, size: int) -> tuple[np.ndarray, Cells]:
    """Each cell's inputs, which end with whether a hole lies beside it, and its channels."""

    def channel(name: str) -> np.ndarray:
        return nodes[..., CHANNELS.offsets[name]] > 0

    tile = channel("tile")
    holes = np.pad(~tile.reshape(-1, size, size), ((0, 0), (1, 1), (1, 1)))
    beside = holes[:, :-2, 1:-1] | holes[:, 2:, 1:-1] | holes[:, 1:-1, :-2] | holes[:, 1:-1, 2:]
    loose = tile & beside.reshape(tile.shape)
    inputs = np.concatenate([nodes[..., _OF_A_CELL], loose[..., None]], axis=2, dtype=np.float32)
    attributes = nodes[..., _ATTRIBUTES] @ 2 ** np.arange(len(_ATTRIBUTES), dtype=np.float32)
    slidable = loose & channel("own_tokens") & ~channel("placing")
    return inputs, Cells(tile, channel("own_landing"), slidable, attributes.astype(np.int64))


class CnnPolicy(_BoardPolicy):
    """Picto Race from the `"planes"` observation alone. Its weights fit every grid.

    Each residual layer adds a 3×3 convolution to one along the whole row and column, since a pawn
    travels along those. Each cell gives five logits: its landing and its four slides.

    Args:
        width: Channels of each layer.
        layers: Residual layers.
    """

    form = "planes"

    def __init__(self, *arguments: Any, width: int = 16, layers: int = 2, **options: Any) -> None:
        super().__init__(CnnOptions(width=width, layers=layers), *arguments, **options)

    def build_layers(self) -> None:
        width, layers = self.width, range(self.layers)
        self.activation = self.activation_fn()
        self.entry = self.linear(CHANNELS.size, width, gain=2)
        self.near = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in layers)
        self.in_line = nn.ModuleList(self.linear(width, width, gain=0.5) for _ in layers)
        self.actor = self.linear(width + CHANNELS.size, 5, gain=0.01)
        self.critic = self.perceptron(len(_MARKS) * width + len(_OF_THE_GAME), 1, gain=0.1)

    def assess(self, observations: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = self.tensor(observations).permute(0, 2, 3, 1).contiguous()  # channels last
        cells = self.activation(self.entry(inputs))
        for near, in_line in zip(self.near, self.in_line, strict=True):
            rows, columns = (in_line(cells.mean(axis, keepdim=True)) for axis in (2, 1))
            nearby = near(cells.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            cells = cells + self.activation(nearby + rows + columns)
        inputs, cells = inputs.flatten(1, 2), cells.flatten(1, 2)
        scores = _SHARPNESS * self.actor(torch.cat([cells, inputs], dim=2))
        slides = scores[..., 1:].flatten(1) - _SLIDE_HANDICAP
        logits = torch.cat([scores[..., 0], slides, scores.new_zeros(len(scores), 1)], dim=1)
        marked = inputs[..., _MARKS].transpose(1, 2) @ cells
        return logits, self.critic(torch.cat([marked.flatten(1), inputs[:, 0, _OF_THE_GAME]], 1))
