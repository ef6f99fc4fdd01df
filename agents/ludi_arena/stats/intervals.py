"""95% intervals that treat the deal, not the game, as the unit.

Shares, rates and mean returns all lie between known bounds, and get Gaffke's interval (2005). Each
end is a quantile of the mean under Dirichlet weights, with one unseen deal added at that bound.
The quantile is that of the beta distribution with the same mean and variance. Where every deal
lies at a bound, this is exactly Clopper and Pearson's interval.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

# The variance of one deal of two even, decisive games. Tests of significance start from it.
PRIOR_VARIANCE = 0.5

_UPPER_QUANTILE = 0.975
_ROUNDING = 1e-9
# Copies of one agent that split every deal can have no lead, so little is allowed for one.
_UNSEEN_DEALS_OF_COPIES = 0.3


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def bounded_mean(sums: np.ndarray, games: np.ndarray, bounds: tuple[float, float]) -> Interval:
    """The mean of a value that lies within `bounds`, from each deal's sum and number of games."""
    mean = float(sums.sum() / games.sum())
    least, most = min(bounds[0], mean), max(bounds[1], mean)
    if least == most:
        return Interval(mean, mean, mean)
    span = most - least
    _, low, high = proportion(moments((sums - least * games) / span, games))
    return Interval(mean, min(least + low * span, mean), max(least + high * span, mean))


def moments(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """What `proportion` needs, from one row a deal. The moments of several parts add up."""
    hits, totals = np.broadcast_arrays(hits, totals)
    terms = hits, totals, hits * hits, hits * totals, totals * totals, totals > 0
    return np.stack([term.sum(axis=0, dtype=float) for term in terms], axis=-1)


def proportion(sums: np.ndarray, of_copies: bool = False) -> Interval:
    """Hits over totals, from their moments. `of_copies` says that one agent met itself."""
    hits, total, *_, deals = sums.tolist()
    if not total:
        return Interval(0.5, 0.0, 1.0)
    mean = hits / total
    scatter = float(_squared_residuals(sums, mean)) * (deals / total) ** 2
    is_mirrored = of_copies and scatter < _ROUNDING * deals and 0 < mean < 1
    unseen = _UNSEEN_DEALS_OF_COPIES if is_mirrored else 1
    low = 1 - _upper_end(1 - mean, scatter, deals, unseen)
    return Interval(mean, low, _upper_end(mean, scatter, deals, unseen))


def surprise(sums: np.ndarray, expected: np.ndarray | float) -> np.ndarray:
    """By how many standard errors the proportions of these moments exceed what is `expected`."""
    excess = sums[..., 0] - expected * sums[..., 1]
    return excess / np.sqrt(_squared_residuals(sums, expected) + PRIOR_VARIANCE)


def mean_interval(values: np.ndarray, bounds: tuple[float, float]) -> Interval:
    """Student's interval, for the scores of two or more seeds. It is only approximate.

    Equal scores have no spread to go by, and get the interval of a value within `bounds`.
    """
    mean = float(values.mean())
    if np.ptp(values) <= _ROUNDING * max(abs(mean), 1):
        unseen = _unseen_share(len(values))
        least, most = min(bounds[0], mean), max(bounds[1], mean)
        return Interval(mean, mean - unseen * (mean - least), mean + unseen * (most - mean))
    reach = student_quantile(len(values)) * float(values.std(ddof=1)) / math.sqrt(len(values))
    return Interval(mean, mean - reach, mean + reach)


def student_quantile(count: int) -> float:
    """How many standard errors a 95% interval reaches each way, after `count` observations."""
    return float(stdtrit(max(count - 1, 1), _UPPER_QUANTILE))


def _squared_residuals(sums: np.ndarray, mean: np.ndarray | float) -> np.ndarray:
    _, _, hits_squared, products, totals_squared, _ = np.moveaxis(sums, -1, 0)
    return np.maximum(hits_squared - 2 * mean * products + mean**2 * totals_squared, 0)


def _upper_end(mean: float, scatter: float, deals: float, unseen: float) -> float:
    """Gaffke's bound for values from 0 to 1, whose squared deviations add up to `scatter`."""
    if mean > 1 - _ROUNDING:
        return 1.0
    count = deals + unseen
    centre = (deals * mean + unseen) / count
    scatter += (1 - mean) ** 2 * deals * unseen / count
    variance = scatter / (count * (count + 1))
    size = centre * (1 - centre) / variance - 1
    end = float(betaincinv(centre * size, (1 - centre) * size, _UPPER_QUANTILE))
    return max(end, _unseen_share(deals))  # the exact bound is never below that of all zeros


def _unseen_share(count: float) -> float:
    """How common a result may be, if none of `count` observations showed it."""
    return 1 - (1 - _UPPER_QUANTILE) ** (1 / count)
