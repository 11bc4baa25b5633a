"""Rules on two-sided p-values: Bonferroni's, and Benjamini and Hochberg's (1995). Rows are data sets."""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np
import scipy
from numpy.typing import NDArray

from mcframe.jit import jit
from mcframe.shrinkage.arrays import kernel_input

_ROUNDING = 1e-12  # a p-value that equals its bound, but for the rounding of y, meets it
_MARGIN = 1e-9  # a bin this close to a bound is settled value by value
_MOST_BINS = 4096


def p_values(z: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the two-sided p-values of z-scores."""
    return scipy.special.erfc(np.abs(z) / math.sqrt(2))


def critical_value(p_value: float) -> float:
    """Return the least |z| whose two-sided p-value is at most `p_value`."""
    return max(0.0, -NormalDist().inv_cdf(max(p_value * (1 + _ROUNDING) / 2, math.ulp(0.0))))


def bh_adjusted(p: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the least level at which Benjamini and Hochberg's rule rejects each p-value."""
    return scipy.stats.false_discovery_control(p, axis=-1).reshape(p.shape)


def bh_reject(y: NDArray[np.float64], alpha: float, sigma: float = 1.0) -> NDArray[np.bool_]:
    """Apply Benjamini and Hochberg's step-up rule to each row of finite values, in O(m) time.

    A histogram of |y| settles all but the few values next to the threshold. Only those get a p-value.
    """
    width, ranks = _bins(y.shape[1], float(alpha))
    reject = np.empty(y.shape, dtype=bool)
    _step_up(kernel_input(y), float(sigma), y.shape[1] / (alpha * (1 + _ROUNDING)), width, ranks, reject)
    return reject


@lru_cache(maxsize=64)
def _bins(m: int, alpha: float) -> tuple[float, NDArray[np.float64]]:
    """Return the bins' width in |z|, and the rank that a value at each edge needs in order to be rejected."""
    bins = min(_MOST_BINS, 4 * math.isqrt(m))
    width = (critical_value(alpha / m) + 1) / bins
    edges = [math.erfc(edge * width / math.sqrt(2)) for edge in range(bins + 1)]
    return width, np.array([*edges, 0.0]) * m / alpha


@jit(inline=True)
def _bin(value: float, per_unit: float, last: int) -> np.uint64:
    return np.uint64(np.int64(min(abs(value) * per_unit, float(last))))


@jit
def _step_up(
    y: NDArray[np.float64],
    sigma: float,
    rank_per_p: float,
    width: float,
    ranks: NDArray[np.float64],
    reject: NDArray[np.bool_],
) -> None:
    m, last, per_unit = y.shape[1], ranks.size - 2, 1 / (width * sigma)
    counts = np.empty(last + 1, np.int64)
    for row in range(y.shape[0]):
        for b in range(last + 1):
            counts[b] = 0
        for i in range(m):
            counts[_bin(y[row, i], per_unit, last)] += 1

        # Bins from `high` up are rejected, those below `low` are not, and those between are in doubt.
        low = high = last + 1
        seen = certain = possible = 0
        for b in range(last, -1, -1):
            seen += counts[b]
            if seen >= ranks[b] * (1 + _MARGIN):
                low, high, certain, possible = b, b, seen, seen
            elif counts[b] and seen >= ranks[b + 1] * (1 - _MARGIN):
                low, possible = b, seen
        for i in range(m):
            reject[row, i] = min(abs(y[row, i]) * per_unit, float(last)) >= high
        doubtful = possible - certain
        if not doubtful:
            continue

        # Tally the doubtful values by the rank that each needs, counted from the certain ones.
        places, needs = np.empty(doubtful, np.int64), np.empty(doubtful, np.int64)
        tally = np.empty(doubtful + 2, np.int64)
        for k in range(doubtful + 2):
            tally[k] = 0
        n = 0
        for i in range(m):
            if _bin(y[row, i], per_unit, last) - np.uint64(low) < np.uint64(high - low):
                rank = math.erfc(abs(y[row, i]) / sigma / math.sqrt(2)) * rank_per_p
                places[n], needs[n] = i, math.ceil(min(max(rank - certain, 1.0), doubtful + 1.0))
                tally[needs[n]] += 1
                n += 1
        seen = reached = 0
        for k in range(1, doubtful + 1):
            seen += tally[k]
            if seen >= k:
                reached = k
        for k in range(doubtful):
            reject[row, places[k]] = needs[k] <= reached
