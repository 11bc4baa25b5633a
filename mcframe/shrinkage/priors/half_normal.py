"""Datta and Ghosh (2013), equation (17)."""

import numpy as np

from mcframe.shrinkage.family import Array, family


@family()
def half_normal(u: Array) -> Array:
    """The "normal" prior of Datta and Ghosh: lambda is standard half-normal."""
    return (u - np.exp(u)) / 2
