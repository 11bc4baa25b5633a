"""Bhattacharya, Pati, Pillai and Dunson (2015)."""

import math

from mcframe.shrinkage.family import Array, Global, exponent, family
from mcframe.shrinkage.hyperpriors import Beta
from mcframe.shrinkage.laplace_mixture import gamma_mixture


@family(Global("a", "1/m", exponent, {"1/m": lambda m: 1 / m, "uniform": lambda m: Beta(1.0)}))
def dirichlet_laplace(u: Array, a: float) -> Array:
    """The Dirichlet-Laplace: theta / sigma is Laplace, with scales that are Gamma(a, rate 1/2)."""
    return gamma_mixture(u - 2 * math.log(2), max(a, 1e-11), 1.0)  # a smaller a is lost in rounding
