"""Bradley-Terry ratings, fitted to all games at once, with a covariance that counts by deals.

A seat's expected share of the win is its strength over the sum of the table's strengths, which
for two seats is Elo's formula. Shares enter the likelihood as fractions of a win.
`find_misfit` tells whether one rating for each entrant describes the head-to-head results.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.special import log_softmax, ndtri, softmax

from ludi_arena.stats import intervals
from ludi_arena.stats.scoreboard import Scoreboard
from ludi_arena.stats.sprt import expected_score

ELO = 400 / math.log(10)

# With enough games any difference is significant, so a pair must also be this far off.
_TOLERANCE = 0.05


class Ratings(NamedTuple):
    """On the Elo scale, with a mean of 0."""

    values: np.ndarray
    covariance: np.ndarray
    quantile: float

    def estimate(self, entrant: int, minus: int | None = None) -> intervals.Interval:
        """A rating, or the difference of two."""
        weights = np.zeros(len(self.values))
        weights[entrant] = 1
        if minus is not None:
            weights[minus] = -1
        value = float(weights @ self.values)
        reach = self.quantile * math.sqrt(weights @ self.covariance @ weights)
        return intervals.Interval(value, value - reach, value + reach)


def fit_ratings(board: Scoreboard) -> Ratings:
    tables = np.array(board.schedule.tables)
    entrants = len(board.plan.entrants)
    seats = tables.shape[1]
    # The prior: each entrant has drawn one more game, spread over its tables.
    prior = 1 / min((tables == entrant).any(axis=1).sum() for entrant in range(entrants))
    wins = np.full(tables.shape, prior / seats)
    for deals in board.deals():
        wins += deals.by_member.sum(axis=(0, 2))
    strengths = _most_likely(tables, wins, entrants)
    chances = softmax(strengths[tables], axis=1)

    to_entrants = sum_into(np.arange(tables.size), tables.ravel(), entrants)
    scatter, count = np.zeros((entrants, entrants)), 0
    for deals in board.deals():
        won = deals.by_member.sum(axis=2)
        surprise = won - won.sum(axis=2, keepdims=True) * chances
        residuals = surprise.reshape(len(surprise), -1) @ to_entrants
        scatter += residuals.T @ residuals
        count += int(deals.played.any(axis=(1, 2)).sum())
    # One more deal of even, decisive games: otherwise a clean sweep would look certain.
    even = np.full(tables.shape, 1 / seats)
    padding = _information(tables, even, np.full(len(tables), prior * seats), entrants)
    inverse = _inverse(_information(tables, chances, wins.sum(axis=1), entrants))
    unbiased = count / max(count - 1, 1)
    covariance = inverse @ (scatter * unbiased + padding) @ inverse
    return Ratings(ELO * strengths, ELO**2 * covariance, intervals.student_quantile(count))


def sum_into(sources: np.ndarray, targets: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix that adds each source column into its target column, of `size`."""
    shape = sources.max() + 1, size
    return sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=shape)


def _most_likely(tables: np.ndarray, wins: np.ndarray, entrants: int) -> np.ndarray:
    """Newton's method, with a step that is halved until it gains."""

    def likelihood(strengths: np.ndarray) -> float:
        return float((wins * log_softmax(strengths[tables], axis=1)).sum())

    strengths, games = np.zeros(entrants), wins.sum(axis=1)
    for _ in range(200):
        chances = softmax(strengths[tables], axis=1)
        slope = np.bincount(tables.ravel(), (wins - games[:, None] * chances).ravel(), entrants)
        step = _inverse(_information(tables, chances, games, entrants)) @ slope
        while np.abs(step).max() > 1e-3 and likelihood(strengths + step) < likelihood(strengths):
            step /= 2
        strengths += step
        if np.abs(step).max() < 1e-10:
            break
    return strengths - strengths.mean()


def _information(
    tables: np.ndarray, chances: np.ndarray, games: np.ndarray, entrants: int
) -> np.ndarray:
    products = games[:, None, None] * chances[:, :, None] * chances[:, None, :]
    cells = tables[:, :, None] * entrants + tables[:, None, :]
    together = np.bincount(cells.ravel(), products.ravel(), entrants**2).reshape(entrants, -1)
    return np.diag(together.sum(axis=1)) - together


def _inverse(information: np.ndarray) -> np.ndarray:
    """The inverse among ratings whose mean is 0: games say nothing about their common level."""
    level = 1 / len(information)
    return np.linalg.inv(information + level) - level


class Misfit(NamedTuple):
    """The pair that is furthest from its ratings, and any entrants who each beat the next."""

    entrant: int
    opponent: int
    expected: float
    cycle: list[int]


def find_misfit(pairs: np.ndarray, ratings: np.ndarray) -> Misfit | None:
    """Find where the ratings miss the head-to-head scores, whose moments `pairs` holds.

    Where the ratings do fit, at most one tournament in twenty is said not to.
    """
    hits, totals = pairs[..., 0], pairs[..., 1]
    met = totals > 0
    np.fill_diagonal(met, False)
    if met.sum() <= 2 * (len(ratings) - 1):  # so few pairs can always be fitted
        return None
    threshold = -ndtri(0.05 / met.sum())
    expected = expected_score(ratings[:, None] - ratings)
    errors = np.where(met, intervals.surprise(pairs, expected), 0)
    cycle = _shortest_cycle(met & (intervals.surprise(pairs, 0.5) > threshold))
    if not cycle:
        errors[hits <= (expected + _TOLERANCE) * totals] = 0
        if errors.max() <= threshold:
            return None
    entrant, opponent = divmod(int(errors.argmax()), len(ratings))
    return Misfit(entrant, opponent, float(expected[entrant, opponent]), cycle)


def _shortest_cycle(beats: np.ndarray) -> list[int]:
    steps, before = shortest_path(beats, unweighted=True, return_predecessors=True)
    lengths = np.where(beats.T, steps, np.inf)  # a path whose end beats its start
    if np.isinf(lengths.min()):
        return []
    first, last = divmod(int(lengths.argmin()), len(beats))
    cycle = [last]
    while cycle[0] != first:
        cycle.insert(0, int(before[first, cycle[0]]))
    return cycle
