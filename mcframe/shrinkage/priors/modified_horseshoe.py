"""Datta and Ghosh (2013), section 2.1."""

from mcframe.shrinkage import checks
from mcframe.shrinkage.family import Array, Global, family
from mcframe.shrinkage.hyperpriors import NegativeHalfCauchy
from mcframe.shrinkage.priors.hib import hib


@family(Global("s", "half_cauchy", checks.finite, {"half_cauchy": lambda m: NegativeHalfCauchy()}))
def modified_horseshoe(u: Array, s: float) -> Array:
    """The horseshoe at tau = 1, tilted by exp(−sκ). By default −s is half-Cauchy."""
    return hib.density(u, tau=1.0, s=s)
