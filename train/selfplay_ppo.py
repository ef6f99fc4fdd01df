"""Masked self-play PPO in one file, to read from top to bottom and to copy.

    python train/selfplay_ppo.py

One network plays every seat of many games at once. It needs torch and Ludi's public interface,
and nothing else. At the end it is measured against `random` and `heuristic`.
"""

import argparse
import math
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from ludi_arena import evaluate
from ludi_envs import Game, LudiError, make_batch, make_game


def read_settings() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Masked self-play PPO.", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--env", default="PictoRace-v0", help="the game")
    add("--players", type=int, default=2, help="seats in each game")
    add("--seed", type=int, default=0, help="fixes the deals, the weights and the moves")
    add("--steps", type=int, default=400_000, help="plies to train on, over all games")
    add("--num-envs", type=int, default=128, help="games played at once")
    add("--rollout", type=int, default=32, help="plies of each game between two updates")
    add("--epochs", type=int, default=1, help="passes over each rollout")
    add("--minibatch", type=int, default=256, help="plies in a gradient step")
    add("--learning-rate", type=float, default=5e-3, help="Adam's, which falls to 0")
    add("--gamma", type=float, default=0.97, help="the discount for each ply")
    add("--gae-lambda", type=float, default=0.85, help="how far advantages look ahead")
    add("--clip", type=float, default=0.2, help="how far one update may move an action's chance")
    add("--entropy", type=float, default=0.01, help="the bonus for varied play, which falls to 0")
    add("--eval-games", type=int, default=1000, help="games against each opponent at the end")
    add("--save", type=Path, metavar="FILE", help="where to write the network's weights")
    settings = parser.parse_args()
    for name in ("steps", "rollout", "epochs", "minibatch", "eval_games"):
        if getattr(settings, name) < 1:
            parser.error(f"--{name.replace('_', '-')} must be 1 or more")
    if settings.save and (settings.save.is_dir() or not settings.save.parent.is_dir()):
        parser.error("--save must name a file in a folder that exists")
    return settings


class GraphNetwork(nn.Module):
    """For the race. In each round, a cell hears from those that a pawn can reach from it."""

    form = "graph"

    def __init__(self, game: Game, width: int = 16, rounds: int = 4) -> None:
        super().__init__()
        channels = game.form("graph").channels
        self.pawn = channels.span("own_pawn")
        self.embed = nn.Linear(channels.size, width)
        self.rounds = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(rounds))
        self.actor = nn.Linear(width, 5)  # a landing on the cell, and the four slides of its tile
        self.critic = nn.Sequential(
            nn.Linear(2 * width, 64), nn.ReLU(), nn.Linear(64, game.players)
        )
        with torch.no_grad():
            self.actor.weight *= 0.01
            self.actor.bias[1:] = -3  # slides outnumber moves, and are seldom right

    def forward(self, seen: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        nodes, edges = seen["nodes"], seen["edges"].float()
        cells = self.embed(nodes).relu()
        for layer in self.rounds:
            cells = cells + layer(torch.cat([cells, edges @ cells / 3], dim=2)).relu()
        scores = self.actor(cells)
        passing = scores.new_zeros(len(scores), 1)
        logits = torch.cat([scores[..., 0], scores[..., 1:].flatten(1), passing], dim=1)
        summary = torch.cat([(cells * nodes[..., self.pawn]).sum(1), cells.mean(1)], dim=1)
        return logits, self.critic(summary)


class FlatNetwork(nn.Module):
    """For a game without a graph, such as Bistrio."""

    form = "flat"

    def __init__(self, game: Game, width: int = 256) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(game.layout.size, width), nn.LayerNorm(width), nn.ReLU()
        )
        self.actor, self.critic = nn.Linear(width, game.n_actions), nn.Linear(width, game.players)

    def forward(self, seen: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        hidden = self.body(seen["flat"])
        return self.actor(hidden), self.critic(hidden)


def as_tensors(observations: Any) -> dict[str, Tensor]:
    arrays = observations if isinstance(observations, dict) else {"flat": observations}
    return {key: torch.from_numpy(array) for key, array in arrays.items()}


def predict(
    network: nn.Module, seen: dict[str, Tensor], masks: Tensor
) -> tuple[Categorical, Tensor]:
    """The policy over the legal actions, and each seat's value, from the mover's on."""
    logits, values = network(seen)
    return Categorical(logits=logits.masked_fill(~masks, -1e9), validate_args=False), values


def train(settings: argparse.Namespace, game: Game, network: Any) -> None:
    batch = make_batch(game.id, settings.num_envs, observation=network.form, **game.options)
    optimiser = torch.optim.Adam(network.parameters(), eps=1e-5)
    plies = settings.rollout * settings.num_envs
    updates = math.ceil(settings.steps / plies)
    started = time.perf_counter()
    turn = batch.reset(seed=settings.seed)

    for update in range(updates):
        remaining = 1 - update / updates
        optimiser.param_groups[0]["lr"] = settings.learning_rate * remaining

        # Play. Ludi never changes an array that it has returned, so nothing needs to be copied.
        turns, played, log_chances, values = [turn], [], [], []
        with torch.no_grad():
            for ply in range(settings.rollout + 1):
                policy, value = predict(
                    network, as_tensors(turn.observations), torch.tensor(turn.masks)
                )
                values.append(value)
                if ply < settings.rollout:  # of the last turn, only the value is needed
                    played.append(policy.sample())
                    log_chances.append(policy.log_prob(played[-1]))
                    turns.append(turn := batch.step(played[-1].numpy()))

        # Estimate every seat's advantage. Rewards come by seat, and values from the mover's on.
        movers = torch.tensor(np.stack([t.to_move for t in turns]))[..., None]
        seats = torch.arange(game.players)
        by_seat = torch.stack(values).gather(2, (seats - movers) % game.players)
        rewards = torch.tensor(np.stack([t.rewards for t in turns[1:]]), dtype=torch.float32)
        done = torch.tensor(np.stack([t.done for t in turns[1:]]))[..., None]
        advantages = torch.zeros_like(by_seat)
        for ply in reversed(range(settings.rollout)):
            ahead = by_seat[ply + 1] + settings.gae_lambda * advantages[ply + 1]
            advantages[ply] = rewards[ply] + settings.gamma * ~done[ply] * ahead - by_seat[ply]
        from_mover = ((movers + seats) % game.players)[:-1]
        targets = (by_seat + advantages).gather(2, from_mover).flatten(0, 1)
        own = advantages.gather(2, from_mover)[..., 0].flatten()
        own = (own - own.mean()) / (own.std(correction=0) + 1e-8)

        # Learn, by PPO's clipped objective.
        shown = [as_tensors(t.observations) for t in turns[:-1]]
        seen = {key: torch.cat([one[key] for one in shown]) for key in shown[0]}
        masks = torch.tensor(np.concatenate([t.masks for t in turns[:-1]]))
        actions, old_log_chances = torch.cat(played), torch.cat(log_chances)
        for _ in range(settings.epochs):
            for rows in torch.randperm(plies).split(settings.minibatch):
                policy, value = predict(network, {k: v[rows] for k, v in seen.items()}, masks[rows])
                ratio = (policy.log_prob(actions[rows]) - old_log_chances[rows]).exp()
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                policy_loss = -torch.min(ratio * own[rows], clipped * own[rows]).mean()
                value_loss = (value - targets[rows]).square().mean()
                entropy = policy.entropy().mean()
                loss = policy_loss + 0.5 * value_loss - settings.entropy * remaining * entropy
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimiser.step()

        if (update + 1) % 10 == 0 or update + 1 == updates:
            print(
                f"{(update + 1) * plies:>9,} plies  {time.perf_counter() - started:4.0f} s  "
                f"{plies / max(int(done.sum()), 1):5.1f} plies a game  entropy {entropy:.2f}",
                flush=True,
            )


class NetworkAgent:
    """The network as an agent. Agents get flat observations, so it converts them to its form."""

    def __init__(self, game: Game, network: Any) -> None:
        self.game, self.network = game, network

    def act(self, observation: np.ndarray, action_mask: np.ndarray) -> int:
        return int(self.act_batch(observation[None], action_mask[None])[0])

    @torch.no_grad()
    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        states = self.game.from_observations(observations)
        seen = as_tensors(self.game.observe(states, form=self.network.form))
        return predict(self.network, seen, torch.tensor(masks != 0))[0].sample().numpy()


def main() -> None:
    settings = read_settings()
    torch.set_num_threads(1)  # more threads only slow a network as small as this
    torch.manual_seed(settings.seed)
    game = make_game(settings.env, players=settings.players)
    network = GraphNetwork(game) if "graph" in game.forms else FlatNetwork(game)
    train(settings, game, network)
    if settings.save:
        torch.save(network.state_dict(), settings.save)

    agent = NetworkAgent(game, network)
    if game.players == 1:
        result = evaluate(game, agent, settings.eval_games, regret=False)
        print(f"mean return: {result['mean']:.3f} in {result['games']:,} games")
    for opponent in ("heuristic", "random") if game.players > 1 else ():
        result = evaluate(game, agent, settings.eval_games, opponent=opponent, regret=False)
        print(f"share against {opponent}: {result['share']:.1%} in {result['games']:,} games")


if __name__ == "__main__":
    try:
        main()
    except LudiError as error:
        sys.exit(f"error: {error}")
