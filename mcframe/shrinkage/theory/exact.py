"""Any prior with its global parameter fixed: the rule's threshold, errors and risk, by quadrature.

With τ fixed the weight rises with |y|, so the rule "weight > 1/2" thresholds |y|, and its errors in the
two-groups model are normal tail areas. Numeric options broadcast, as do `y`, `p`, `psi` and `sigma`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcframe.errors import InputError
from mcframe.shrinkage.theory import two_groups
from mcframe.shrinkage.theory.two_groups import Floats, between

_LOG_LIMIT = np.log(1e150)  # squares must stay finite


def _conditional(y: ArrayLike, prior: Any, options: dict[str, Any]) -> Any:
    from mcframe.shrinkage.conditional import conditional  # numba, which the closed forms do without

    return conditional(np.atleast_1d(y), prior, **options)


def _at_each_setting(
    compute: Callable[[Floats, dict[str, Any]], ArrayLike], x: ArrayLike, options: dict[str, Any]
) -> Floats:
    """Broadcast `x` against the numeric options, and call `compute` once for each distinct setting."""
    numeric = [name for name, value in options.items() if np.asarray(value).dtype.kind in "iuf"]
    x, *values = np.broadcast_arrays(np.asarray(x, dtype=float), *(options[name] for name in numeric))
    rows = np.stack([x, *values], axis=-1).reshape(x.size, len(values) + 1)
    known = np.flatnonzero(~np.isnan(rows).any(axis=1))
    settings, which, counts = np.unique(rows[known, 1:], axis=0, return_inverse=True, return_counts=True)
    groups = np.split(known[np.argsort(which)], np.cumsum(counts))
    result = np.full(x.size, np.nan)
    for setting, group in zip(settings.tolist(), groups, strict=False):
        result[group] = compute(rows[group, 0], options | dict(zip(numeric, setting, strict=True)))
    return result.reshape(x.shape)[()]


def _crossing(weight: Callable[[float], float]) -> float:
    """Return the positive x at which the increasing `weight` crosses 1/2: 0 or ∞ if it never does."""
    from scipy.optimize import brentq

    def excess(log_x: float) -> float:
        return weight(np.exp(log_x)) - 0.5

    direction = -1.0 if excess(0.0) > 0 else 1.0
    near, far = 0.0, direction
    while direction * excess(far) < 0:
        if abs(far) == _LOG_LIMIT:
            return np.inf if direction > 0 else 0.0
        near, far = far, direction * min(2 * abs(far), _LOG_LIMIT)
    return float(np.exp(brentq(excess, near, far, xtol=1e-13)))


def threshold(prior: Any, tau: ArrayLike | None = None, sigma: ArrayLike = 1, **options: Any) -> Floats:
    """Return the |y| above which a prior's rule rejects, or 0 if it rejects everything.

    Parameters
    ----------
    prior
        As in `mcframe.fit`.
    tau
        The global scale. A prior with another global parameter takes that as an option: `a` or `s`.
    sigma
        The standard deviation of the noise, which the rule knows.
    **options
        The prior's other options.
    """

    def solve(_: Floats, setting: dict[str, Any]) -> float:
        if _conditional(0.0, prior, setting).weight[0] >= 0.5:
            return 0.0
        return _crossing(lambda y: _conditional(y, prior, setting).weight[0])

    return between("sigma", sigma, 0, np.inf) * _at_each_setting(solve, 0.0, _with_tau(tau, options))


def _with_tau(tau: ArrayLike | None, options: dict[str, Any]) -> dict[str, Any]:
    return options if tau is None else options | {"tau": between("tau", tau, 0, np.inf)}


def exact_type1(prior: Any, tau: ArrayLike | None = None, **options: Any) -> Floats:
    """Return the exact type I error of a prior's rule. The arguments are those of `threshold`."""
    return two_groups.threshold_type1(threshold(prior, tau, **options), options.get("sigma", 1))


def exact_type2(
    prior: Any, psi: ArrayLike, tau: ArrayLike | None = None, sigma: ArrayLike = 1, **options: Any
) -> Floats:
    """Return the exact type II error of a prior's rule, against N(0, ψ²) signals. See `threshold`."""
    return two_groups.threshold_type2(threshold(prior, tau, sigma, **options), psi, sigma)


def exact_risk(
    prior: Any,
    p: ArrayLike,
    psi: ArrayLike,
    tau: ArrayLike | None = None,
    sigma: ArrayLike = 1,
    **options: Any,
) -> Floats:
    """Return the exact misclassification probability of a prior's rule. See `threshold`."""
    return two_groups.threshold_risk(threshold(prior, tau, sigma, **options), p, psi, sigma)


def optimal_tau(prior: Any, p: ArrayLike, psi: ArrayLike, sigma: ArrayLike = 1, **options: Any) -> Floats:
    """Return the fixed τ that minimises `exact_risk`.

    The threshold falls continuously as τ grows, so this is the τ at which the rule is the oracle's. Where
    the oracle rejects everything, it is the least τ that does too.
    """
    if "tau" in options:
        raise InputError("optimal_tau finds tau, so it cannot be given one")

    def solve(cuts: Floats, setting: dict[str, Any]) -> list[float]:
        def tau_at(cut: float) -> float:
            return _crossing(lambda tau: _conditional(cut, prior, setting | {"tau": tau}).weight[0])

        return [tau_at(cut) for cut in cuts]

    return _at_each_setting(
        solve, two_groups.oracle_threshold(*two_groups.standardised(p, psi, sigma)), options
    )


def marginal_density(
    prior: Any, y: ArrayLike, tau: ArrayLike | None = None, sigma: ArrayLike = 1, **options: Any
) -> Floats:
    """Return m(y) = ∫ N(y | θ, σ²) π(θ) dθ: Pati (2016), "Robust shrinkage of the sparse signals"."""

    def density(z: Floats, setting: dict[str, Any]) -> Floats:
        return np.exp(_conditional(z, prior, setting).log_marginal)

    sigma = between("sigma", sigma, 0, np.inf)
    return _at_each_setting(density, np.divide(y, sigma), _with_tau(tau, options)) / sigma


def score(
    prior: Any, y: ArrayLike, tau: ArrayLike | None = None, sigma: ArrayLike = 1, **options: Any
) -> Floats:
    """Return d log m(y)/dy, which is (E[θ | y] − y)/σ²: Pati (2016), as for `marginal_density`."""

    def slope(z: Floats, setting: dict[str, Any]) -> Floats:
        return _conditional(z, prior, setting).mean - z

    sigma = between("sigma", sigma, 0, np.inf)
    return _at_each_setting(slope, np.divide(y, sigma), _with_tau(tau, options)) / sigma
