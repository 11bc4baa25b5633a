"""Polson and Scott's hypergeometric inverted beta, as in Datta and Ghosh (2013), section 2.1."""

import math

import numpy as np

from mcframe.shrinkage.family import Array, exponent, family


@family(a=exponent, b=exponent)
def hib(u: Array, tau: float, a: float = 0.5, b: float = 0.5, s: float = 0.0) -> Array:
    """The hypergeometric inverted beta: κ^(a−1) (1−κ)^(b−1) exp(−sκ) / (1 − (1−tau²) κ)."""
    log_kappa, log_rest = -np.logaddexp(0, u), -np.logaddexp(0, -u)
    tilt = -abs(s) * np.exp(log_kappa if s > 0 else log_rest)  # 0 where the mass is, however large s
    return (a - 1) * log_kappa + b * log_rest + tilt - np.logaddexp(u, 2 * math.log(tau))
