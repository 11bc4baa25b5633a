"""Data models for sparse normal means. Each gives `y`, the truth `theta` and `signal`, and `sigma`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.contract import Lazy, batch
from mcframe.jit import jit
from mcframe.shrinkage import checks
from mcframe.shrinkage.oracle import log_odds_slope, squared_threshold
from mcframe.shrinkage.variates import Stream, bits, new_stream, normal, normal_from, spare_byte, uniform

_GROUP_OBSERVATIONS = 1 << 16


@jit
def _draw_mixture(
    stream: Stream, p: float, narrow: float, wide: float, y: NDArray[np.float64], signal: NDArray[np.bool_]
) -> None:
    """Fill `y` with centred normals whose sd is `wide` with probability `p`, and `narrow` otherwise."""
    whole = int(256 * p)
    for i in range(y.size):
        word = bits(stream)
        byte = spare_byte(word)  # the first digit of a uniform in base 256; the rest matter only in a tie
        is_signal = byte < whole
        if byte == whole:
            is_signal = uniform(stream) < 256 * p - whole
        y[i] = normal_from(stream, word) * (narrow + is_signal * (wide - narrow))
        signal[i] = is_signal


@jit
def _draw_means(
    stream: Stream,
    share: float,
    sd: float,
    y: NDArray[np.float64],
    signal: NDArray[np.bool_],
    theta: NDArray[np.float64],
) -> None:
    """Fill `theta` with N(share · y, sd²) at the signals, and 0 elsewhere."""
    for i in range(y.size):
        theta[i] = share * y[i] + sd * normal(stream) if signal[i] else 0.0


def _mixture(stream: Stream, shape: tuple[int, int], p: float, narrow: float, wide: float) -> tuple[Any, Any]:
    y, signal = np.empty(shape), np.empty(shape, dtype=bool)
    _draw_mixture(stream, float(p), float(narrow), float(wide), y.ravel(), signal.ravel())
    return y, signal


def _group(m: int) -> int:
    return max(1, _GROUP_OBSERVATIONS // int(m))


def _memory(m: int) -> float:
    return 17.0 * m


def _check_two_groups(m: int, p: float, psi: float, sigma: float = 1.0) -> None:
    checks.count("m", m)
    checks.probability("p", p)
    checks.positive("psi", psi)
    checks.positive("sigma", sigma)


@batch(group=_group, sequential=True, check=_check_two_groups, memory=_memory, version=1)
def two_groups(
    rng: np.random.Generator, size: int, m: int, p: float, psi: float, sigma: float = 1.0
) -> dict[str, Any]:
    """Each of m means is N(0, psi²) with probability p, and 0 otherwise; y ~ N(theta, sigma²).

    Datta and Ghosh (2013), equations (1) and (2). `y` is drawn from its marginal distribution, and `theta`
    given `y` only if something asks for it. The true log odds of a signal, which `regret` reads, are
    `two_groups_slope` · (y² − `two_groups_cut`).
    """
    for_y, for_theta = new_stream(rng), new_stream(rng)
    wide = math.hypot(psi, sigma)
    y, signal = _mixture(for_y, (size, int(m)), p, sigma, wide)
    y.flags.writeable = signal.flags.writeable = False  # theta is drawn from them later

    def means() -> NDArray[np.float64]:
        theta = np.empty_like(y)
        _draw_means(
            for_theta, (psi / wide) ** 2, sigma * psi / wide, y.ravel(), signal.ravel(), theta.ravel()
        )
        return theta

    return {
        "y": y,
        "theta": Lazy(means),
        "signal": signal,
        "sigma": float(sigma),
        "two_groups_cut": Lazy(lambda: float(squared_threshold(p, psi, sigma))),
        "two_groups_slope": Lazy(lambda: float(log_odds_slope(psi, sigma))),
    }


def _check_spikes(m: int, p: float, a: float, sigma: float = 1.0) -> None:
    checks.count("m", m)
    checks.number("p", p, "a number from 0 to 1", lambda x: 0 <= x <= 1)
    checks.finite("a", a)
    checks.positive("sigma", sigma)


@batch(group=_group, sequential=True, check=_check_spikes, memory=_memory, version=1)
def spikes(
    rng: np.random.Generator, size: int, m: int, p: float, a: float, sigma: float = 1.0
) -> dict[str, Any]:
    """The first round(m · p) of m means equal a, and the rest are 0; y ~ N(theta, sigma²)."""
    y, signal = _mixture(new_stream(rng), (size, int(m)), 0.0, sigma, sigma)
    signals = round(m * p)
    y[:, :signals] += a
    signal[:, :signals] = a != 0
    return {
        "y": y,
        "theta": Lazy(lambda: np.where(signal, float(a), 0.0)),
        "signal": signal,
        "sigma": float(sigma),
    }
