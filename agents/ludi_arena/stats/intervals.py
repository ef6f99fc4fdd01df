"""95% intervals that treat the deal, not the game, as the unit."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

# What the prior adds: one drawn game, and the variance of one deal of two even, decisive games.
PRIOR_GAMES = 1.0
PRIOR_VARIANCE = 0.5

_ROUNDING = 1e-9


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def quantile(deals: int) -> float:
    """How many standard errors a 95% interval reaches each way."""
    return float(stdtrit(max(deals - 1, 1), 0.975))


def unbiased(deals: int) -> float:
    """The factor that makes squared residuals an unbiased estimate of the variance."""
    return deals / max(deals - 1, 1)


def mean_interval(values: np.ndarray, bounds: tuple[float, float]) -> Estimate:
    """Student's interval for the mean of two or more deals' values, which lie within `bounds`.

    A constant sample has no spread to go by. Its interval reaches as far as deals at the bounds
    could move the mean, if they were as common as they could be without one being seen.
    """
    mean = float(values.mean())
    if np.ptp(values) <= _ROUNDING * max(abs(mean), 1):
        unseen = 1 - 0.025 ** (1 / len(values))
        low, high = min(bounds[0], mean), max(bounds[1], mean)
        return Estimate(mean, mean - unseen * (mean - low), mean + unseen * (high - mean))
    reach = quantile(len(values)) * float(values.std(ddof=1)) / math.sqrt(len(values))
    return Estimate(mean, mean - reach, mean + reach)


def moments(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """What `proportion` needs, from one row a deal. The moments of several parts add up."""
    hits, totals = np.broadcast_arrays(hits, totals)
    terms = hits, totals, hits * hits, hits * totals, totals * totals, totals > 0
    return np.stack([term.sum(axis=0, dtype=float) for term in terms], axis=-1)


def proportion(sums: np.ndarray) -> Estimate:
    """Hits over totals. The interval is made on the log-odds scale, and is never of zero width."""
    hits, total, hits_squared, products, totals_squared, deals = sums.tolist()
    if not total:
        return Estimate(0.5, 0.0, 1.0)
    mean = hits / total
    residuals = max(hits_squared - 2 * mean * products + mean**2 * totals_squared, 0.0)
    centre = (hits + PRIOR_GAMES / 2) / (total + PRIOR_GAMES)
    information = (total + PRIOR_GAMES) * centre * (1 - centre)
    error = math.sqrt(residuals * unbiased(deals) + PRIOR_VARIANCE) / information
    low, high = expit(logit(centre) + np.array([-1, 1]) * quantile(deals) * error).tolist()
    return Estimate(mean, min(low, mean), max(high, mean))


def surprise(sums: np.ndarray, expected: np.ndarray | float) -> np.ndarray:
    """By how many standard errors the proportions of these moments exceed what is `expected`."""
    hits, total, hits_squared, products, totals_squared, _ = np.moveaxis(sums, -1, 0)
    residuals = hits_squared - 2 * expected * products + expected**2 * totals_squared
    return (hits - expected * total) / np.sqrt(np.maximum(residuals, 0) + PRIOR_VARIANCE)
