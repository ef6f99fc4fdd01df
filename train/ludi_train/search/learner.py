"""Self-play by search, then a pass of fitting the value to it, one update at a time."""

import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from ludi_agents.search.value_model import ValueModel, read_value_model, self_play_of
from ludi_agents.specs import parse_spec
from ludi_envs.agent import Agent
from ludi_envs.errors import LudiError
from ludi_envs.io.tensors import Arrays
from ludi_envs.randomness import derive
from ludi_train.config import scheduled
from ludi_train.learner import Learner, as_tensors, optimiser_state, restore_optimiser
from ludi_train.run_folder import Groups
from ludi_train.search.config import SearchConfig
from ludi_train.search.network import ValueNetwork


class Examples(NamedTuple):
    rows: np.ndarray  # by position and seat
    targets: np.ndarray  # by position: each seat's chance of winning, then a draw's

    @classmethod
    def first(cls, count: int, parts: list["Examples"]) -> "Examples":
        """Join the parts, and keep the first `count` positions."""
        return cls(*(np.concatenate(arrays)[:count] for arrays in zip(*parts, strict=True)))


def examples_of(episode: Any, gamma: float, td_lambda: float) -> Examples:
    """Work out the λ-returns. A proof replaces one, and a random move's position has none."""
    targets = np.empty_like(episode.estimates)
    outcomes = np.eye(len(episode.result))
    later, fading = episode.result, (1 - gamma) * outcomes[-1]
    for ply in reversed(range(len(targets))):
        if episode.winners[ply] >= 0:
            later = targets[ply] = outcomes[episode.winners[ply]]
        elif episode.explored[ply]:
            later = episode.estimates[ply]
        else:
            target = targets[ply] = gamma * later + fading
            later = td_lambda * target + (1 - td_lambda) * episode.estimates[ply]
    kept = (episode.winners >= 0) | ~episode.explored
    return Examples(episode.rows[kept], targets[kept])


class SearchLearner(Learner):
    config: SearchConfig

    def __init__(self, config: SearchConfig) -> None:
        super().__init__(config)
        self._games = config.training_games()
        self._self_play = self_play_of(self.game)
        with self.seeded():
            self._network = ValueNetwork(self._self_play.SHAPES)
        self._optimiser = torch.optim.AdamW(
            self._network.parameters(), weight_decay=config.weight_decay, fused=True
        )
        self._replay: dict[int, Examples] = {}  # by the game's place in `_games`, newest first

    def begin(self) -> None:
        if self.config.init_from is None:
            return
        spec = parse_spec(self.config.init_from)
        if spec.path is not None:
            model = read_value_model(spec.path)
            if model.game.id != self.game.id:
                raise LudiError(f"init_from: {spec} is a model of {model.game.title}")
            weights = model.weights
        elif spec.source.lower() == "expert":
            weights = self._self_play.shipped_weights(self.game)
        else:
            raise LudiError(f"init_from must be expert or a run of algo search, not {spec}")
        self._network.load_state_dict(as_tensors(weights))

    def update(self) -> dict[str, float]:
        config, started = self.config, time.perf_counter()
        rate = scheduled(config.learning_rate, self.updates / config.updates)
        self.updates += 1
        with self.seeded() as seed:
            episodes = self._play(seed)
            playing = time.perf_counter() - started
            loss = self._fit(rate)
        if not all(weights.isfinite().all() for weights in self._network.parameters()):
            raise self.diverged()
        seconds = time.perf_counter() - started
        return {
            "rollout/ep_len_mean": float(np.mean([len(game.rows) for game in episodes])),
            "rollout/draw_rate": float(np.mean([game.result[-1] for game in episodes])),
            "train/loss": loss,
            "train/learning_rate": rate,
            "time/fps": config.rollout_size / seconds,
            "time/env_share": playing / seconds,
        }

    def agent(self) -> Agent:
        seed, nodes = self.config.seed, self.config.evaluation_nodes
        return self._self_play.make_player(self.game, seed, self._weights(), nodes, version=1)

    def save_model(self, folder: Path) -> None:
        ValueModel(self.game, self._games, self._weights()).save(folder)

    def state(self) -> Groups:
        replay = {f"replay{index}": kept._asdict() for index, kept in self._replay.items()}
        return {"network": self._weights(), **optimiser_state(self._optimiser), **replay}

    def restore(self, groups: Groups) -> None:
        self._network.load_state_dict(as_tensors(groups["network"]))
        restore_optimiser(self._optimiser, groups)
        self._replay = {i: Examples(**groups[f"replay{i}"]) for i in range(len(self._games))}

    def _play(self, seed: int) -> list[Any]:
        """Add this update's positions to the replay, and return the games that they came from."""
        config, deals, weights, episodes = self.config, self.config.deals, self._weights(), []
        for index, game in enumerate(self._games):
            count = (config.n_positions + index) // len(self._games)
            parts, found = list[Examples](), 0
            while found < count:
                key = derive(derive(seed, index), len(parts))
                deal = int(deals.keys(np.array([key]))[0]) if deals.size else key
                episode = self._self_play.play_episode(
                    game, weights, game.start_deal(deal), key, config.nodes, config.exploration
                )
                episodes.append(episode)
                parts.append(examples_of(episode, config.gamma, config.td_lambda))
                found += len(parts[-1].rows)
            parts = [Examples.first(count, parts)]
            if index in self._replay:
                parts.append(self._replay[index])
            self._replay[index] = Examples.first(count * config.replay, parts)
        return episodes

    def _fit(self, rate: float) -> float:
        """One pass over the replay, each minibatch from one set of rules. Returns the mean loss."""
        batches = []
        for examples in self._replay.values():
            rows = torch.tensor(examples.rows.astype(np.int32))
            targets = torch.tensor(examples.targets)
            chosen = torch.randperm(len(rows)).split(self.config.batch_size)
            batches += [(rows[batch], targets[batch]) for batch in chosen]
        self._optimiser.param_groups[0]["lr"] = rate
        total = 0.0
        for index in torch.randperm(len(batches)).tolist():
            rows, targets = batches[index]
            loss = torch.nn.functional.cross_entropy(self._network(rows), targets)
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
            total += loss.item()
        return total / len(batches)

    def _weights(self) -> Arrays:
        return {name: tensor.numpy().copy() for name, tensor in self._network.state_dict().items()}
