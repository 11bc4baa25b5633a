"""Each rule by name, as one function from rows of finite data to its fields, and the checks of its options.

`sigma` is positive: one number, or an array with the shape of `y`. Fields are computed when asked for.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.contract import Lazy
from mcframe.errors import InputError
from mcframe.shrinkage import checks
from mcframe.shrinkage import oracle as two_groups
from mcframe.shrinkage.rules.ebayes import LaplaceMixture
from mcframe.shrinkage.rules.lasso import oracle_penalty, soft_threshold, sure_penalty
from mcframe.shrinkage.rules.pvalues import bh_adjusted, bh_reject, critical_value, p_values

Array = NDArray[np.float64]
Fields = dict[str, Lazy]

ALPHA, LEVEL, SLAB_RATE = 0.05, 0.95, 0.5

_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "a": checks.positive,
    "alpha": checks.probability,
    "estimate": partial(checks.word, words=("mean", "median")),
    "level": checks.probability,
    "p": checks.probability,
    "penalty": partial(checks.word_or, checks.non_negative, words=("sure", "oracle")),
    "psi": checks.positive,
}


def check_options(**options: Any) -> dict[str, Any]:
    """Return a rule's options in plain form, or raise `InputError`."""
    return {key: _CHECKS[key](key, value) for key, value in options.items()}


def _lazy(**computations: Callable[[], Any]) -> Fields:
    return {name: Lazy(compute) for name, compute in computations.items()}


def _reaches(y: Array, threshold: Any) -> NDArray[np.bool_]:
    reached = y >= threshold  # twice, because |y| would be a temporary as large as the data
    reached |= y <= -threshold
    return reached


def oracle(
    y: Array, sigma: Any, p: float, psi: float, estimate: str = "mean", level: float = LEVEL
) -> Fields:
    """The Bayes rule of the two-groups model, which knows p and psi."""
    given = (y, p, psi, sigma)
    fields = _lazy(
        threshold=lambda: two_groups.threshold(p, psi, sigma),
        reject=lambda: _reaches(y, two_groups.threshold(p, psi, sigma)),
        weight=lambda: two_groups.inclusion_probability(*given),
        mean=lambda: two_groups.posterior_mean(*given),
        median=lambda: two_groups.posterior_quantile(0.5, *given),
        sd=lambda: two_groups.posterior_sd(*given),
        lower=lambda: two_groups.posterior_quantile((1 - level) / 2, *given),
        upper=lambda: two_groups.posterior_quantile((1 + level) / 2, *given),
    )
    return fields | {"estimate": fields[estimate]}


def bh(y: Array, sigma: Any, alpha: float = ALPHA) -> Fields:
    """Benjamini and Hochberg's rule, which holds the false discovery rate at alpha."""
    reject = cache(lambda: bh_reject(y / sigma, alpha) if np.ndim(sigma) else bh_reject(y, alpha, sigma))
    p_value = cache(lambda: p_values(y / sigma))

    def threshold() -> Array:
        bounds = alpha * np.maximum(reject().sum(axis=1), 1) / y.shape[1]
        return sigma * np.array([[critical_value(bound)] for bound in bounds])

    return _lazy(reject=reject, threshold=threshold, p_value=p_value, adjusted=lambda: bh_adjusted(p_value()))


def bonferroni(y: Array, sigma: Any, alpha: float = ALPHA) -> Fields:
    """Bonferroni's rule, which holds the chance of any false rejection at alpha."""
    threshold = sigma * critical_value(alpha / y.shape[1])
    p_value = cache(lambda: p_values(y / sigma))
    return _lazy(
        reject=lambda: _reaches(y, threshold),
        threshold=lambda: threshold,
        p_value=p_value,
        adjusted=lambda: np.minimum(p_value() * y.shape[1], 1.0),
    )


def lasso(y: Array, sigma: Any, penalty: float | str = "sure", theta: Array | None = None) -> Fields:
    """Soft thresholding at penalty · sigma, which rejects where the estimate is not 0."""
    chosen: Any = penalty
    if penalty == "sure":
        chosen = sure_penalty(y, sigma)
    elif penalty == "oracle":
        if theta is None:
            raise InputError('penalty = "oracle" needs the true means, theta')
        chosen = oracle_penalty(y, sigma, theta)
    # On the scale of z, where a chosen penalty equals one of the values exactly, and so removes it.
    estimate = cache(lambda: sigma * soft_threshold(y / sigma, chosen))
    return _lazy(
        reject=lambda: estimate() != 0,
        estimate=estimate,
        threshold=lambda: sigma * chosen,
        penalty=lambda: chosen,
    )


def ebayes_thresh(y: Array, sigma: Any, a: float = SLAB_RATE, estimate: str = "median") -> Fields:
    """The empirical Bayes median, which rejects where it is not 0. The slab's rate is a / median(sigma)."""
    posterior = LaplaceMixture(
        y / sigma, a * sigma / np.median(sigma, axis=1, keepdims=True) if np.ndim(sigma) else a
    )
    fields = _lazy(
        reject=lambda: posterior.median != 0,
        weight=lambda: posterior.weight,
        mean=lambda: sigma * posterior.mean,
        median=lambda: sigma * posterior.median,
        threshold=lambda: sigma * posterior.threshold,
        w=lambda: posterior.w,
    )
    return fields | {"estimate": fields[estimate]}


RULES: dict[str, Callable[..., Fields]] = {
    rule.__name__: rule for rule in (oracle, bh, bonferroni, lasso, ebayes_thresh)
}
