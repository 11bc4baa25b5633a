"""The Bayes oracle of the two-groups model (Datta and Ghosh, 2013, section 3.1).

A mean is N(0, psi²) with probability p and 0 otherwise, and y ~ N(theta, sigma²). Everything here
broadcasts, over NumPy arrays and labelled ones alike.
"""

from typing import Any

import numpy as np
import scipy


def log_odds_slope(psi: Any, sigma: Any = 1.0) -> Any:
    """Return the growth of a signal's log odds with y²: they are this times (y² − `squared_threshold`)."""
    return _signal_share(psi, sigma) / (2 * np.square(sigma))


def squared_threshold(p: Any, psi: Any, sigma: Any = 1.0) -> Any:
    """Return C², above which y² is rejected. It is negative where the oracle rejects everything."""
    log_odds_against = np.log1p(-p) - np.log(p) + np.log1p(np.square(psi / sigma)) / 2
    return log_odds_against / log_odds_slope(psi, sigma)


def threshold(p: Any, psi: Any, sigma: Any = 1.0) -> Any:
    """Return C, the |y| above which the oracle rejects; 0 where it rejects everything."""
    return np.sqrt(np.maximum(squared_threshold(p, psi, sigma), 0.0))


def inclusion_probability(y: Any, p: Any, psi: Any, sigma: Any = 1.0) -> Any:
    """Return ω, the probability that a mean is not 0, given its y."""
    return scipy.special.expit(log_odds_slope(psi, sigma) * (np.square(y) - squared_threshold(p, psi, sigma)))


def posterior_mean(y: Any, p: Any, psi: Any, sigma: Any = 1.0) -> Any:
    """Return the mean of theta given y."""
    return inclusion_probability(y, p, psi, sigma) * _signal_share(psi, sigma) * y


def posterior_sd(y: Any, p: Any, psi: Any, sigma: Any = 1.0) -> Any:
    """Return the standard deviation of theta given y."""
    weight, share = inclusion_probability(y, p, psi, sigma), _signal_share(psi, sigma)
    return np.sqrt(weight * (share * np.square(sigma) + (1 - weight) * np.square(share * y)))


def posterior_quantile(q: float, y: Any, p: Any, psi: Any, sigma: Any = 1.0) -> Any:
    """Return a quantile of theta given y, whose distribution is an atom at 0 and a normal."""
    weight, share = inclusion_probability(y, p, psi, sigma), _signal_share(psi, sigma)
    centre, sd = share * y, np.sqrt(share) * sigma
    if_negative = centre + sd * scipy.special.ndtri(q / np.maximum(weight, q))
    if_positive = centre - sd * scipy.special.ndtri((1 - q) / np.maximum(weight, 1 - q))
    return np.minimum(if_negative, 0.0) + np.maximum(if_positive, 0.0)


def _signal_share(psi: Any, sigma: Any) -> Any:
    return np.square(psi / np.hypot(psi, sigma))
