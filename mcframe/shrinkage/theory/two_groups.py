"""The Bayes oracle of the two-groups model, and the errors of any rule that thresholds |y|.

θ is 0 with probability 1 − p and N(0, ψ²) otherwise, and y ~ N(θ, σ²). Risks are per test.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import erf, erfc

from mcframe.errors import InputError
from mcframe.shrinkage import oracle

Floats = NDArray[np.float64]


def between(name: str, value: ArrayLike, low: float, high: float) -> Floats:
    """Return `value` as floats, refusing any that is not strictly between the limits. NaN passes."""
    try:
        values = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or an array of numbers, not {value!r}") from None
    if (outside := values[(values <= low) | (values >= high)]).size:
        raise InputError(f"{name} must lie in ({low:g}, {high:g}), not {outside[0]:g}")
    return values


def standardised(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike) -> tuple[Floats, Floats]:
    """Check the model's parameters, and return p and ψ/σ."""
    return between("p", p, 0, 1), between("psi", psi, 0, np.inf) / between("sigma", sigma, 0, np.inf)


def threshold_type1(threshold: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return the type I error of rejecting where |y| exceeds `threshold`."""
    return erfc(np.divide(threshold, np.sqrt(2) * between("sigma", sigma, 0, np.inf)))


def threshold_type2(threshold: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return the type II error of rejecting where |y| exceeds `threshold`."""
    spread = np.hypot(between("psi", psi, 0, np.inf), between("sigma", sigma, 0, np.inf))
    return erf(np.divide(threshold, np.sqrt(2) * spread))


def threshold_risk(threshold: ArrayLike, p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return the misclassification probability (1 − p) t₁ + p t₂: Datta and Ghosh (2013), section 3.1."""
    p = between("p", p, 0, 1)
    return (1 - p) * threshold_type1(threshold, sigma) + p * threshold_type2(threshold, psi, sigma)


def oracle_threshold(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return the |y| above which the oracle rejects: Datta and Ghosh (2013), section 3.1.

    It is 0 where signals are so common that the oracle rejects everything.
    """
    return np.multiply(sigma, oracle.threshold(*standardised(p, psi, sigma)))


def inclusion_probability(y: ArrayLike, p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return ω = P(θ ≠ 0 | y) in the two-groups model: Datta and Ghosh (2013), section 4."""
    p, psi = standardised(p, psi, sigma)
    return oracle.inclusion_probability(np.divide(y, sigma), p, psi)


def oracle_type1(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return the oracle's exact type I error."""
    return threshold_type1(oracle_threshold(p, psi, sigma), sigma)


def oracle_type2(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return the oracle's exact type II error."""
    return threshold_type2(oracle_threshold(p, psi, sigma), psi, sigma)


def oracle_risk(p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1) -> Floats:
    """Return the oracle's exact misclassification probability, which no rule can beat.

    Parameters
    ----------
    p
        The probability of a signal.
    psi
        The standard deviation of a signal.
    sigma
        The standard deviation of the noise.
    """
    return threshold_risk(oracle_threshold(p, psi, sigma), p, psi, sigma)
