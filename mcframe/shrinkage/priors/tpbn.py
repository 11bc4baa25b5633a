"""Armagan, Dunson and Clyde (2011)."""

import numpy as np

from mcframe.shrinkage.family import Array, exponent, family


@family(a=exponent, b=exponent)
def tpbn(u: Array, a: float = 0.5, b: float = 0.5) -> Array:
    """The three-parameter beta normal: lambda² is BetaPrime(a, b). Strawderman-Berger has a = 1."""
    return -a * np.logaddexp(0, -u) - b * np.logaddexp(0, u)
