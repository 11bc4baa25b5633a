"""The options of a Bayesian fit, and the engine that they choose."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mcframe.errors import InputError
from mcframe.shrinkage import checks
from mcframe.shrinkage.family import Array, Family, SizePrior
from mcframe.shrinkage.prior import Prior, choose
from mcframe.shrinkage.quadrature.mixture import NO_MOMENTS, Mixture
from mcframe.shrinkage.quadrature.sizes import SizeMixture

if TYPE_CHECKING:
    from mcframe.shrinkage.samplers.batch import Chains

OPTIONS: dict[str, Any] = {"estimate": "mean", "level": 0.95, "engine": "quadrature"}
CHAIN_OPTIONS: dict[str, Any] = {"draws": 5000, "warmup": None, "chains": None}
JEFFREYS = "jeffreys"


class Settings(NamedTuple):
    """Checked options. `chain` holds those of the Gibbs engine, and is None for quadrature."""

    prior: Prior
    estimate: str
    level: float
    chain: dict[str, Any] | None


def settle(family: Family, options: Mapping[str, Any]) -> Settings:
    """Check the options of a prior and of its fit, and fill in the defaults."""
    own = {key: value for key, value in options.items() if key not in OPTIONS and key not in CHAIN_OPTIONS}
    prior, given = choose(family, own, (*OPTIONS, *CHAIN_OPTIONS, "sigma")), OPTIONS | dict(options)
    chain: Any = {key: options[key] for key in CHAIN_OPTIONS if key in options}
    if checks.word("engine", given["engine"], ("quadrature", "gibbs")) == "gibbs":
        from mcframe.shrinkage.samplers import batch

        batch.check(prior, chain := CHAIN_OPTIONS | chain)
    elif chain:
        raise InputError(f'{next(iter(chain))} is an option of engine = "gibbs"; quadrature makes no draws')
    estimate = checks.word("estimate", given["estimate"], ("mean", "median"))
    return Settings(prior, estimate, checks.probability("level", given["level"]), chain or None)


def check_sigma(sigma: Any) -> Any:
    """Accept "jeffreys", or one positive number."""
    return checks.word_or(checks.positive, "sigma", sigma, [JEFFREYS])


def tails(level: float) -> tuple[float, float]:
    """Return the probabilities at the ends of a central interval."""
    return (1 - level) / 2, (1 + level) / 2


def exact(
    prior: Prior, y: Array, unit: Array | None, se: Array | None, moments: Array = NO_MOMENTS
) -> Mixture:
    """Return the posteriors by quadrature."""
    treatment = prior.treatment(y.shape[1])
    kind = SizeMixture if isinstance(treatment, SizePrior) else Mixture
    return kind(prior, treatment, y, unit, se, moments)


def posteriors(
    settings: Settings, y: Array, sigma: Any, rngs: Sequence[Any], moments: Array = NO_MOMENTS
) -> "Mixture | Chains":
    """Fit each row of `y`. `sigma` is "jeffreys", a number, or an array like `y` whose median is the unit."""
    unit, se = None, None
    if isinstance(sigma, np.ndarray):
        unit = np.median(sigma, axis=1)
        se = None if (sigma == unit[:, None]).all() else sigma / unit[:, None]
        if se is not None and not 1e-100 <= se.min() <= se.max() <= 1e100:
            raise InputError("each standard error must be within a factor of 1e100 of their median")
    elif sigma != JEFFREYS:
        unit = np.full(len(y), float(sigma))
    if settings.chain is None:
        return exact(settings.prior, y, unit, se, moments)
    from mcframe.shrinkage.samplers.batch import Chains

    return Chains(settings.prior, settings.chain, y, unit, se, rngs)
