"""Carvalho, Polson and Scott (2010)."""

import numpy as np

from mcframe.shrinkage.family import Array, family


@family()
def horseshoe(u: Array) -> Array:
    """The horseshoe: lambda is standard half-Cauchy."""
    return -np.logaddexp(u / 2, -u / 2)
