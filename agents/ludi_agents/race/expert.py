"""Picto Race's `expert`: alpha-beta on a value learned by self-play.

That search expects rivals to block. At a table of three or more they may only race instead, so
playouts among such rivals are weighed beside it.
"""

import functools
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ludi_agents.race.engine.alpha_beta import ALL_ACTIONS, Conclusion, Style, search
from ludi_agents.race.engine.scores import PROVED, WHOLE, last_turn
from ludi_agents.race.engine.workspace import ACTIONS, workspace
from ludi_agents.race.optimal import FewestTurns
from ludi_agents.race.playouts import shares_among_racers
from ludi_agents.search.value_model import read_value_model
from ludi_agents.solver import Move
from ludi_envs.agent import KeyedAgent
from ludi_envs.constants import State
from ludi_envs.game import Game
from ludi_envs.io.tensors import Arrays
from ludi_envs.options import whole_number
from ludi_envs.race.state import PAWNS, TURN, UNLIMITED, UNPLACED

NODES = 20_000
MAX_NODES = 100_000_000
NEWEST_VERSION = 2

MODELS = Path(__file__).parent / "models"

# In play it presses on, and varies its moves, so that a rival has chances to go wrong.
_BOLD = Style(contempt=0.5, hope=1.0, haste=0.1, landing=0.03, variety=0.02)
# With unlimited slides no pawn race shows which risks are safe, and the bold style loses games.
_CAREFUL = Style(contempt=0.1)

# A move's share among racers has a weight beside the search's score, and a tolerance: it is no
# worse for being that near the best. Both trust playouts less where pawns block and tokens run out.
# There a token that is spent early is sorely missed, and the search alone copes with most racers.
_TRUSTING, _WARY = (1.0, 0.05), (0.12, 0.2)
_PLAYOUT_PLIES = 1.5  # for each node, over one more than the stages: about half the search's time
_LEAST_WEIGHT = 0.02  # below this, playouts are not worth their time


class Finding(NamedTuple):
    move: Move  # its value is the mover's share of the win
    is_proved: bool


class Expert(KeyedAgent):
    _weighs_racers = False  # as in the environments that Ludi 0.2 pickled

    def __init__(
        self,
        game: Game,
        seed: int | None,
        weights: Arrays,
        nodes: int | None,
        version: int = NEWEST_VERSION,
    ) -> None:
        super().__init__(game, seed)
        self._weights = weights
        self._style = _CAREFUL if game.rules.slides == UNLIMITED else _BOLD
        self.nodes = whole_number("nodes", NODES if nodes is None else nodes, 1, MAX_NODES)
        version = whole_number("version", version, 1, NEWEST_VERSION)
        # In the standard race the search alone beats racers, and playouts lose games to blockers.
        is_standard = _changed_rules(game) <= {"players"}
        self._weighs_racers = version > 1 and game.players > 2 and not is_standard
        self._search(game.start_deal(0), ALL_ACTIONS, 0, 1, self._style)  # compiles it now

    def choose(self, states: State, keys: np.ndarray) -> np.ndarray:
        rows = zip(self.game.check_states(states), keys.tolist(), strict=True)
        nodes, style = self.nodes, self._style
        found = (self._search(state, ALL_ACTIONS, key, nodes, style) for state, key in rows)
        return np.array([conclusion.action for conclusion, _ in found], np.int64)

    def best_of(self, state: State, actions: list[int]) -> Finding:
        """Find the best of some legal actions, and say what it leads to."""
        found, share = self._search(state, np.array(actions, np.int64), 0, self.nodes, Style())
        action, score, seat = found.action, found.score, self.game.to_move(state)
        if score > PROVED:
            bound = "" if found.is_quickest else "at most "
            words = f"wins in {bound}{self._turns(state, seat, score)}"
            return Finding(Move(action, 1.0, words), True)
        if score < -PROVED and self.game.players == 2:  # among more, a loss needs all to conspire
            words = f"loses within {self._turns(state, 1 - seat, score)}"
            return Finding(Move(action, 0.0, words), True)
        if found.is_drawn:
            return Finding(Move(action, 0.5, "draws"), True)
        share = min(max(share, 0.01), 0.99)  # only a proof is certain
        return Finding(Move(action, share, f"about {share:.0%} of the win"), False)

    def _search(
        self, state: State, actions: np.ndarray, key: int, nodes: int, style: Style
    ) -> tuple[Conclusion, float]:
        """Search with each move's loss among racers as a penalty. Returns the mean share too."""
        game, rules, work = self.game, self.game.rules, workspace(self._weights)
        bonuses, shares = np.zeros(ACTIONS), np.zeros(ACTIONS)
        weight, tolerance = _TRUSTING if rules.share_tiles or rules.slides == UNLIMITED else _WARY
        half_life = 2 * (rules.stages + 1) * rules.players  # a long race has rivals who block
        weight *= 0.5 ** (int(state[TURN]) / half_life)
        if self._weighs_racers and weight >= _LEAST_WEIGHT:
            tried = actions if len(actions) else np.flatnonzero(game.mask(state))
            budget = int(_PLAYOUT_PLIES * nodes / (rules.stages + 1))
            shares[tried] = shares_among_racers(game, state, tried, key, budget)
            bonuses[tried] = weight * np.minimum(shares[tried] - shares.max() + tolerance, 0)
            style = style._replace(doubts_losses=True)
        else:
            weight = 0
        found = game.run(search, work, state, actions, bonuses, key, nodes, style)
        return found, float(found.score / WHOLE + weight * shares[found.action]) / (1 + weight)

    def _turns(self, state: State, seat: int, score: int) -> str:
        """Say how many turns of its own `seat` has until the end that a proved score names."""
        players, first = self.game.players, self.game.to_move(state)
        wait = seat if state[PAWNS] == UNPLACED else (seat - first) % players
        turns = math.ceil((last_turn(score) - state[TURN] - wait) / players)
        return f"{turns} turns" if turns > 1 else "1 turn"


def make_expert(
    game: Game, seed: int | None = None, nodes: int = NODES, version: int = NEWEST_VERSION
) -> KeyedAgent:
    """Build the expert. Alone, it plays as `optimal` does, whatever its options."""
    nodes = whole_number("nodes", nodes, 1, MAX_NODES)
    version = whole_number("version", version, 1, NEWEST_VERSION)
    if game.players == 1:
        return FewestTurns(game, seed)
    return Expert(game, seed, shipped_weights(game), nodes, version)


def shipped_weights(game: Game) -> Arrays:
    """The weights for the default game, or those for any other."""
    return _weights("race-expert-mixed" if _changed_rules(game) else "race-expert")


def _changed_rules(game: Game) -> set[str]:
    """The options that differ from their defaults, apart from the turn limit and the tiles."""
    return game.differences(type(game)({}).options).keys() - {"max_turns", "tiles"}


@functools.cache
def _weights(name: str) -> Arrays:
    return read_value_model(MODELS / name).weights
