"""Posterior summaries with the global parameter fixed, where each coordinate stands alone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mcframe.errors import InputError
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.hyperpriors import Hyperprior
from mcframe.shrinkage.prior import choose, family_of
from mcframe.shrinkage.quadrature import local
from mcframe.shrinkage.quadrature.likelihood import LARGEST_Z
from mcframe.shrinkage.quadrature.table import table


class Conditional(NamedTuple):
    """Each y's posterior summaries, and its log marginal density."""

    weight: Array
    mean: Array
    sd: Array
    log_marginal: Array


def conditional(y: ArrayLike, prior: Any, **options: Any) -> Conditional:
    """Summarise y ~ N(theta, 1) by direct quadrature. `options` must fix the global parameter."""
    chosen = choose(family_of(prior), options)
    if isinstance(chosen.choice, str):
        raise InputError(f"give {chosen.family.name} a number for {chosen.family.parameter.name}")
    values = np.asarray(y, dtype=float)
    if (np.abs(values) > LARGEST_Z).any():
        raise InputError(f"y must be within {LARGEST_Z:g} of 0")
    out, present = np.full((4, *values.shape), np.nan), ~np.isnan(values)
    out[:, present] = table(chosen.family, chosen.shape, Hyperprior()).exact(chosen.choice, values[present])
    mean, sd = values * out[local.SHRINKAGE], np.sqrt(out[local.VARIANCE])
    return Conditional(out[local.WEIGHT], mean, sd, out[local.LOG_MARGINAL])
