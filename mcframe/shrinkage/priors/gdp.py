"""Armagan, Dunson and Lee (2013)."""

import math

from mcframe.shrinkage.family import Array, exponent, family, scale
from mcframe.shrinkage.laplace_mixture import gamma_mixture


@family(alpha=exponent, eta=scale)
def gdp(u: Array, alpha: float = 1.0, eta: float = 1.0) -> Array:
    """The generalised double Pareto: theta / (sigma · tau) is Laplace with a Gamma(alpha, eta) rate."""
    return gamma_mixture(u - 2 * math.log(eta), alpha, -1.0)
