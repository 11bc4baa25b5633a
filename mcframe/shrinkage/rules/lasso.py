"""The lasso for normal means, which is soft thresholding. Rows are data sets; penalties are in units of σ."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def soft_threshold(y: Array, threshold: Array | float) -> Array:
    """Move each value toward 0 by `threshold`, stopping at 0."""
    return y - np.clip(y, -threshold, threshold)


def sure_penalty(y: Array, sigma: Array | float) -> Array:
    """Return the penalty with the least unbiased estimate of risk (Donoho and Johnstone, 1995, equation 11).

    The estimate rises between one |y| / σ and the next, so its least value is at one of them, or at 0.
    """
    knots, variance = _by_size(y / sigma, np.square(sigma))
    risk = _up_to(variance * (knots**2 - 2)) + knots**2 * _beyond(variance)
    return _minimiser(risk, knots)


def oracle_penalty(y: Array, sigma: Array | float, theta: Array) -> Array:
    """Return the penalty with the least squared error, which is quadratic from one |y| / σ to the next."""
    knots, variance, pull, noise, lost = _by_size(
        y / sigma, np.square(sigma), (y - theta) * np.sign(y) * sigma, np.square(y - theta), np.square(theta)
    )
    variance, pull = _beyond(variance), _beyond(pull)
    vertex = np.divide(pull, variance, out=np.zeros_like(pull), where=variance > 0)
    penalty = np.clip(vertex, knots, np.concatenate([knots[:, 1:], knots[:, -1:]], axis=1))
    return _minimiser(_up_to(lost) + _beyond(noise) + penalty * (penalty * variance - 2 * pull), penalty)


def _by_size(z: Array, *others: Array | float) -> list[Array]:
    """Sort |z| and the other terms by |z|, each after a leading 0 that stands for no penalty."""
    size = np.abs(z)
    order = np.argsort(size, axis=1)
    terms = [np.zeros((len(z), z.shape[1] + 1)) for _ in range(1 + len(others))]
    for term, values in zip(terms, (size, *others), strict=True):
        term[:, 1:] = (
            np.take_along_axis(np.broadcast_to(values, z.shape), order, 1) if np.ndim(values) else values
        )
    return terms


def _up_to(terms: Array) -> Array:
    return np.cumsum(terms, axis=1)


def _beyond(terms: Array) -> Array:
    sums = np.zeros_like(terms)
    sums[:, :-1] = np.cumsum(terms[:, :0:-1], axis=1)[:, ::-1]
    return sums


def _minimiser(loss: Array, penalty: Array) -> Array:
    return np.take_along_axis(penalty, loss.argmin(axis=1, keepdims=True), axis=1)
