"""Castillo and van der Vaart (2012)."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import gammaln, xlogy

from mcframe.shrinkage import checks
from mcframe.shrinkage import family as families
from mcframe.shrinkage.family import Array, Atoms, Global, SizePrior, family
from mcframe.shrinkage.hyperpriors import Beta
from mcframe.shrinkage.priors.laplace import laplace


def _complexity(s: Array, m: int) -> Array:
    return -0.1 * (s * np.log(2 * m) - xlogy(s, s))


def _binomial(s: Array, m: int) -> Array:
    return 0.1 * (gammaln(2 * m - s + 1) - gammaln(m - s + 1))


_SIZES: dict[str, Callable[..., families.Treatment]] = {
    "beta_binomial": lambda m: Beta(m + 1.0),
    "complexity": lambda m: SizePrior(_complexity),
    "binomial": lambda m: SizePrior(_binomial),
}


@family(
    Global("size", "beta_binomial", checks.probability, _SIZES),
    slab=partial(checks.word, words=("laplace", "normal")),
    scale=families.scale,
)
def point_mass(
    u: Array, size: float, slab: Literal["laplace", "normal"] = "laplace", scale: float = 1.0
) -> Atoms:
    """An atom at 0 and a slab of scale · sigma. `size` is the signals' share, or a prior on it."""
    if slab == "normal":
        return Atoms(size, variance=scale**2)
    return Atoms(size, laplace.density(u - 2 * math.log(scale)))
