"""Datta and Ghosh (2013), section 2.2."""

from dataclasses import replace

import numpy as np

from mcframe.shrinkage.family import TAU, Array, family


@family(replace(TAU, default="inverse_gamma"))
def laplace(u: Array) -> Array:
    """The double exponential, or Bayesian lasso: theta is Laplace with scale sigma · tau."""
    return u - np.exp(u) / 2
