"""95% intervals that treat the deal, not the game, as the unit."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtrit

# What the prior adds: one drawn game, and the variance of one deal of two even, decisive games.
PRIOR_GAMES = 1.0
PRIOR_VARIANCE = 0.5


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


def mean_interval(values: np.ndarray) -> Estimate:
    """Student's interval for the mean of two or more deals' values."""
    mean = float(values.mean())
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
