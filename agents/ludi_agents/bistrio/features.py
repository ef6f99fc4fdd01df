"""What the Bistrio policies are given."""

import functools
from typing import Any

import numpy as np

from ludi_agents.bistrio.odds import FACES, KEEP_INDEX, KEEPS, level_odds, odds_row, score_levels
from ludi_agents.networks.wrappers import FEATURE_LIMIT
from ludi_envs.bistrio.constants import HAND_INDEX, MAX_PLAYERS, N_ACTIONS
from ludi_envs.bistrio.game import Bistrio
from ludi_envs.bistrio.observation import LAYOUT, POINTS_UNIT, ROUNDS_UNIT
from ludi_envs.envs.buffers import Recycler
from ludi_envs.jit.compilation import compiled

# The first columns of a scoreboard. Points count in `POINTS`.
SCORE, LEAD, TO_TARGET = range(3)
SCOREBOARD_SIZE = 13
POINTS = 32

# By kept dice: whether there are at least one, two and three of each face.
KEPT_FACES = np.array(
    [[kept.count(face) > more for face in FACES for more in range(3)] for kept in KEEPS], np.float32
)
# By kept dice: the same dice with each face f turned to 7 − f.
MIRRORED = np.array([KEEPS.index(tuple(7 - face for face in kept[::-1])) for kept in KEEPS])

_ACTIONS = np.arange(N_ACTIONS)


def hands(observations: np.ndarray) -> np.ndarray:
    """The number of each colour's hand."""
    faces = observations[:, LAYOUT.span("dice")].reshape(-1, 3, 3, 6).argmax(axis=3) + 1
    return HAND_INDEX[faces[..., 0], faces[..., 1], faces[..., 2]]


def scoreboard(observations: np.ndarray) -> np.ndarray:
    """The score, the totals and the clock. A lone player's total is left out: it is sunk."""
    score, rolls, rounds_left, target, players, seat = (
        observations[:, LAYOUT.offsets[name]]
        for name in ("score", "rolls", "rounds_left", "target", "players", "seat")
    )
    totals = observations[:, LAYOUT.span("totals")] * (POINTS_UNIT / POINTS)
    target, rounds_left = target * (POINTS_UNIT / POINTS), rounds_left * ROUNDS_UNIT
    own, best_rival = totals[:, 0], totals[:, 1:].max(axis=1)
    columns = [
        score / POINTS,
        np.where(players > 1, own - best_rival, 0),
        np.where(target > 0, target - own, FEATURE_LIMIT),
        np.where(target > 0, (target - best_rival) / FEATURE_LIMIT, 1),
        np.minimum(rounds_left, 16) / 4,
        rounds_left == 1,
        rounds_left == 2,
        seat == players - 1,
        (rounds_left == 1) & (seat == players - 1),
        (players - 1 - seat) / MAX_PLAYERS,
        players / MAX_PLAYERS,
        np.minimum(rolls, 4) / 4,
        rolls == 3,
    ]
    features = np.column_stack(columns).astype(np.float32)
    features[:, TO_TARGET] /= FEATURE_LIMIT
    return features.clip(-FEATURE_LIMIT, FEATURE_LIMIT)


def context(observations: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Which of the possible scores the throw has, one-hot, and then the scoreboard."""
    scores = observations[:, LAYOUT.span("score")]
    return np.concatenate([scores == levels, scoreboard(observations)], axis=1)


class KeptDice:
    """The observation rearranged, and nothing from the rules: the dice that each action keeps."""

    action_size = 3 * KEPT_FACES.shape[1]

    def __init__(self, game: Bistrio) -> None:
        self.levels = score_levels(game)
        self.context_size = len(self.levels) + SCOREBOARD_SIZE

    @functools.cached_property
    def levels(self) -> np.ndarray:
        """Set above, except in an environment that Ludi 0.1 pickled."""
        return score_levels(Bistrio({}))

    def dense(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keeps = KEEP_INDEX[hands(observations)]
        colours = [KEPT_FACES[keeps[:, colour, _ACTIONS >> 3 * colour & 7]] for colour in range(3)]
        return context(observations, self.levels), np.concatenate(colours, axis=2)


class Odds:
    """For each reroll, the chance of each score on the next throw. A lost turn counts as 0.

    The context gains, for each score, the best chance that any one reroll has of it.
    """

    def __init__(self, game: Bistrio) -> None:
        self._game, self.levels = game, score_levels(game)
        self.action_size = len(self.levels)
        self.context_size = 2 * len(self.levels) + SCOREBOARD_SIZE
        self._room = Recycler((0,), np.float32)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_game" not in state:  # pickled by Ludi 0.1
            rules = {"runs": state["_runs"], "must_improve": state["_must_improve"]}
            state["_game"] = Bistrio({"variant": "four_rolls", **rules})
        Odds.__init__(self, state["_game"])

    def dense(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        plain = context(observations, self.levels)
        count = len(self.levels)
        lost = np.zeros(len(observations), np.int64)  # the highest level that brings nothing
        if self._game.options["must_improve"]:
            lost = plain[:, :count].argmax(axis=1)
        if self._room.shape[0] < len(observations):
            self._room = Recycler((len(observations), N_ACTIONS, count), np.float32)
        odds = self._room.empty()[: len(observations)]
        best = np.zeros((len(observations), count), np.float32)
        keeps = KEEP_INDEX[hands(observations)]
        _gather(level_odds(self._game).chances, keeps, lost, odds, best)
        return np.concatenate([plain, best], axis=1), odds


@compiled
def _gather(
    table: np.ndarray, keeps: np.ndarray, lost: np.ndarray, odds: np.ndarray, best: np.ndarray
) -> None:
    count = odds.shape[2]
    for row in range(len(keeps)):
        for level in range(count):
            odds[row, 0, level] = 0
        for action in range(1, N_ACTIONS):
            white, red = keeps[row, 0, action & 7], keeps[row, 1, action >> 3 & 7]
            chances = table[odds_row(white, red, keeps[row, 2, action >> 6])]
            for level in range(count):
                odds[row, action, level] = chances[level]
        for action in range(1, N_ACTIONS):
            for level in range(1, lost[row] + 1):
                odds[row, action, 0] += odds[row, action, level]
                odds[row, action, level] = 0
        for level in range(lost[row] + 1, count):
            most = np.float32(0)
            for action in range(1, N_ACTIONS):
                most = max(most, odds[row, action, level])
            best[row, level] = most
