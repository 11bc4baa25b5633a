"""Bhadra, Datta, Polson and Willard (2017)."""

import numpy as np
from scipy.special import exprel

from mcframe.shrinkage.family import Array, family


@family()
def horseshoe_plus(u: Array) -> Array:
    """The horseshoe+: lambda is half-Cauchy with a scale that is half-Cauchy too."""
    return -np.abs(u) / 2 - np.log(exprel(-np.abs(u)))  # u / sinh(u / 2)
