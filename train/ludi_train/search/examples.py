"""Turning self-play into positions, each with the chances that the value should give it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Examples(NamedTuple):
    rows: np.ndarray  # by position and seat
    targets: np.ndarray  # by position: each seat's chance of winning, then a draw's

    @classmethod
    def first(cls, count: int, parts: list["Examples"]) -> "Examples":
        return cls(*(np.concatenate(arrays)[:count] for arrays in zip(*parts, strict=True)))


def collect(
    play: Callable[[int], Any], count: int, gamma: float, td_lambda: float
) -> tuple[Examples, list[Any]]:
    """`count` examples from the episodes `play(0)`, `play(1)` and so on, and those episodes."""
    episodes: list[Any] = []
    parts, found = [], 0
    while found < count:
        episodes.append(episode := play(len(episodes)))
        parts.append(examples_of(episode, gamma, td_lambda))
        found += len(parts[-1].rows)
    return Examples.first(count, parts), episodes


def examples_of(episode: Any, gamma: float, td_lambda: float) -> Examples:
    """The λ-returns. A proof replaces a return, and a random move leaves its position without."""
    targets, outcomes = np.empty_like(episode.estimates), np.eye(len(episode.result))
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
