"""Games of the search against itself, as examples for its value to learn from."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ludi_agents.race.engine.alpha_beta import ALL_ACTIONS, Conclusion, Style, search
from ludi_agents.race.engine.distances import board_key
from ludi_agents.race.engine.inputs import SEAT_TABLES, STAGE_TABLES
from ludi_agents.race.engine.scores import PROVED
from ludi_agents.race.engine.value import SHAPES, evaluate
from ludi_agents.race.engine.workspace import ACTIONS, workspace
from ludi_agents.race.expert import Expert as make_player
from ludi_agents.race.expert import shipped_weights
from ludi_envs.constants import OVER, TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.io.tensors import Arrays
from ludi_envs.jit import kernels
from ludi_envs.jit.compilation import compiled
from ludi_envs.jit.structs import Struct
from ludi_envs.race.rules import RaceRules, random_action, share
from ludi_envs.race.state import TURN, UNLIMITED, VISITED

__all__ = ["SHAPES", "make_player", "play_episode", "shipped_weights"]

# A game is stopped, and scored as at the turn limit, after this many plies or visits to a position.
# Endless slides repeat positions from the start, and what tells there is who can punish a slip.
_LONGEST, _REPEATS = 400, 3
_HEAD_STARTS = _LATE_STARTS = 0.2
_MOST_TURNS_IF_LATE = 24
_UNKNOWN = -1


class Episode(NamedTuple):
    """By ply: what the value saw and said, and what the search did."""

    rows: np.ndarray
    estimates: np.ndarray
    winners: np.ndarray  # the seat that the search proved to win, or -1
    explored: np.ndarray  # whether the move was made at random
    result: np.ndarray  # like an estimate


def play_episode(
    game: Game, weights: Arrays, state: State, key: int, nodes: int, exploration: float
) -> Episode:
    """Play a game from the start `state`, which this changes. `key` decides all else."""
    rules, players, work = game.rules, game.players, workspace(weights)
    rng = np.random.default_rng(key)
    rows = np.zeros((_LONGEST, players, SEAT_TABLES + STAGE_TABLES * rules.stages), np.uint16)
    estimates = np.empty((_LONGEST, players + 1), np.float32)
    winners = []
    explored = rng.random(_LONGEST) < exploration
    keys = rng.integers(2**62, size=_LONGEST).tolist()

    def best(key: int) -> Conclusion:
        return game.run(search, work, state, ALL_ACTIONS, np.zeros(ACTIONS), key, nodes, Style())

    for _ in range(players):
        game.run(kernels.play_with_luck, state, best(key).action, 0)
    _vary_start(game, state, rng)
    seen: Counter[bytes] = Counter()
    for ply in range(_LONGEST):
        position = state[:TURN].tobytes()
        seen[position] += 1
        if state[OVER] or (seen[position] == _REPEATS and rules.slides != UNLIMITED):
            break
        action, score, *_ = best(keys[ply])
        winners.append(_proved_winner(score, state[TO_MOVE], players))
        game.run(_note, work, state, rows[ply], estimates[ply])
        if explored[ply]:
            action = game.run(random_action, state, keys[ply])
        game.run(kernels.play_with_luck, state, action, 0)
    shares = [game.run(share, state, seat) for seat in range(players)]
    is_drawn = min(shares) > 0
    result = np.append(np.zeros(players), 1) if is_drawn else np.append(shares, 0)
    plies = len(winners)
    return Episode(rows[:plies], estimates[:plies], np.array(winners), explored[:plies], result)


def _proved_winner(score: int, mover: int, players: int) -> int:
    if score > PROVED:
        return mover
    return 1 - mover if score < -PROVED and players == 2 else _UNKNOWN


@compiled
def _note(
    rules: RaceRules, work: Struct, state: State, rows: np.ndarray, estimate: np.ndarray
) -> None:
    """Write what the value sees of a position, and what it says."""
    evaluate(rules, work.value, state, board_key(rules, state))
    for seat in range(rules.players):
        described = work.value.seats[seat]
        for index in range(described.count):
            rows[seat, index] = described.rows[index]
    for outcome in range(rules.players + 1):
        estimate[outcome] = work.value.chances[outcome]


def _vary_start(game: Game, state: State, rng: np.random.Generator) -> None:
    """Begin some games with stages done or turns gone, so that endings are met from the first."""
    players, rules = game.players, game.rules
    if rng.random() < _HEAD_STARTS:
        state[VISITED : VISITED + players] = rng.integers(2**rules.stages - 1, size=players)
    if rng.random() < _LATE_STARTS:
        state[TURN] = max(rules.max_turns - rng.integers(1, _MOST_TURNS_IF_LATE + 1), 0) * players
