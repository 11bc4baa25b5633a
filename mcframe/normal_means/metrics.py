"""Metrics that score decisions, estimates and intervals against the truth.

Each field has a leading axis of replicates, with one number or an array for each; a scalar holds for all.
A replicate with a NaN in what is scored gets NaN.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcframe.contract import batch
from mcframe.errors import InputError
from mcframe.normal_means.tallies import count_outcomes, sum_regret
from mcframe.shrinkage.arrays import kernel_input

Scores = NDArray[np.float64]

_TILE = 1 << 16  # coordinates scored at once, which bounds the temporary arrays
_SHARE, _SIZE = (0.0, 1.0), (0.0, math.inf)


def _rows(**fields: ArrayLike) -> tuple[tuple[int, ...], list[NDArray[Any]]]:
    """Return the shape of a score, and the fields broadcast to (replicates, coordinates)."""
    arrays = [np.asarray(field) for field in fields.values()]
    rows = [array.reshape(len(array) if array.ndim else 1, -1) for array in arrays]
    if len({row.shape[1] for row in rows} - {1}) > 1:
        sizes = " and ".join(f"{name} has {row.shape[1]}" for name, row in zip(fields, rows, strict=True))
        raise InputError(f"cannot match the values of one replicate: {sizes}")
    return max(array.shape[:1] for array in arrays), list(np.broadcast_arrays(*rows))


def _decisions(name: str, values: NDArray[Any]) -> tuple[NDArray[np.uint8], Any]:
    """Return true-or-false values as bytes, and what to add to each replicate's score: NaN or 0."""
    gaps: Any = 0.0
    if values.dtype != bool:
        values = values.astype(float)
        missing = np.isnan(values)
        if (other := ~(missing | (values == 0) | (values == 1))).any():
            raise InputError(f"{name} must be true or false, not {values[other][0]}")
        values, gaps = values == 1, np.where(missing.any(axis=1), np.nan, 0.0)
    return kernel_input(values.view(np.uint8), np.uint8), gaps


def _outcomes(reject: ArrayLike, signal: ArrayLike) -> tuple[Scores, Scores, Scores, int]:
    """Count each replicate's false rejections, rejections and signals; the last item is m."""
    shape, (reject, signal) = _rows(reject=reject, signal=signal)
    (rejected, no_decision), (true, no_truth) = _decisions("reject", reject), _decisions("signal", signal)
    counts = np.zeros((3, len(rejected)))
    count_outcomes(rejected, true, counts)
    false, rejections, signals = (counts + (no_decision + no_truth)).reshape(3, *shape)
    return false, rejections, signals, rejected.shape[1]


def _total(term: Callable[..., NDArray[Any]], **fields: ArrayLike) -> tuple[Scores, int]:
    """Sum `term` of the fields over each replicate's coordinates; the last item is their number."""
    shape, rows = _rows(**fields)
    total, m = np.zeros(len(rows[0])), rows[0].shape[1]
    for start in range(0, m, _TILE):
        tiles = (row[:, start : start + _TILE].astype(float, copy=False) for row in rows)
        total += np.ascontiguousarray(term(*tiles)).sum(axis=1)  # the layout sets the order of addition
    return total.reshape(shape), m


@batch(version=1)
def signal(theta: ArrayLike) -> NDArray[Any]:
    """Whether each true value differs from 0."""
    theta = np.asarray(theta, dtype=float)
    missing = np.isnan(theta)
    return np.where(missing, np.nan, theta != 0) if missing.any() else theta != 0


@batch(version=1, bounds=_SHARE)
def mp(reject: ArrayLike, signal: ArrayLike) -> Scores:
    """Misclassification probability: the share of decisions that are wrong."""
    false, rejections, signals, m = _outcomes(reject, signal)
    return (false + signals - (rejections - false)) / m


@batch(version=1, bounds=_SHARE)
def fdp(reject: ArrayLike, signal: ArrayLike) -> Scores:
    """False discovery proportion: the share of rejections that are wrong, or 0 if there are none."""
    false, rejections, _, _ = _outcomes(reject, signal)
    return false / np.maximum(rejections, 1)


@batch(version=1, bounds=_SHARE, pooled=True)
def type1(reject: ArrayLike, signal: ArrayLike) -> tuple[Scores, Scores]:
    """Type I error rate: rejected nulls over nulls, pooled over replicates."""
    false, _, signals, m = _outcomes(reject, signal)
    return false, m - signals


@batch(version=1, bounds=_SHARE, pooled=True)
def type2(reject: ArrayLike, signal: ArrayLike) -> tuple[Scores, Scores]:
    """Type II error rate: missed signals over signals, pooled over replicates."""
    false, rejections, signals, _ = _outcomes(reject, signal)
    return signals - (rejections - false), signals


@batch(version=1, bounds=_SHARE)
def regret(reject: ArrayLike, y: ArrayLike, two_groups_cut: float, two_groups_slope: float) -> Scores:
    """Misclassification probability less the oracle's, with far less noise than mp; two_groups only.

    It is the mean of |2ω − 1| · [the decision differs from the oracle's], where ω is the true probability
    of a signal given y: the expected difference in loss, given the data.
    """
    shape, (reject, y) = _rows(reject=reject, y=y)
    rejected, gaps = _decisions("reject", reject)
    total = np.zeros(len(y))
    sum_regret(rejected, kernel_input(y), float(two_groups_cut), float(two_groups_slope), total)
    return (total / y.shape[1] + gaps).reshape(shape)


@batch(version=1, bounds=_SIZE)
def squared_error(estimate: ArrayLike, theta: ArrayLike) -> Scores:
    """Squared error of the estimates, summed over coordinates."""
    return _total(lambda estimate, theta: np.square(estimate - theta), estimate=estimate, theta=theta)[0]


def _covered(lower: Scores, upper: Scores, theta: Scores) -> Scores:
    missing = np.isnan(lower) | np.isnan(upper) | np.isnan(theta)
    return np.where(missing, np.nan, (lower <= theta) & (theta <= upper))


@batch(version=1, bounds=_SHARE)
def coverage(lower: ArrayLike, upper: ArrayLike, theta: ArrayLike) -> Scores:
    """Share of intervals that hold the truth, ends included."""
    covered, m = _total(_covered, lower=lower, upper=upper, theta=theta)
    return covered / m


@batch(version=1, bounds=_SIZE)
def width(lower: ArrayLike, upper: ArrayLike) -> Scores:
    """Mean width of the intervals."""
    total, m = _total(np.subtract, upper=upper, lower=lower)
    return total / m


@batch(version=1)
def tau(tau: ArrayLike) -> Scores:
    """The method's estimate of its global parameter."""
    return np.asarray(tau, dtype=float)
