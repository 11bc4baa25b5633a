"""A prior with its global parameter fixed, normalised on a lattice of log variances."""

import math
from typing import Any, NamedTuple

import numpy as np

from mcframe.errors import InputError
from mcframe.shrinkage.family import Array, Atoms, Family

STEP = 0.125
_MARGINS = (64, 128, 256, 512)  # beyond the bulk and the data; widened until each tail is plain
_FLOOR = -1e290


class Density(NamedTuple):
    """The normalised log density at u = start + STEP · k, with an atom at 0.

    To the left of the lattice it falls on as a straight line, with `slope`. A lattice of one point is all at
    that point. `selects` says that the weight is the probability of not being at the atom.
    """

    log: Array
    variance: Array
    start: float
    slope: float
    log_atom: float
    selects: bool


def on_lattice(family: Family, value: float, shape: dict[str, Any], largest: float, least: float) -> Density:
    """Tabulate a prior for |y| up to `largest` and standard errors down to `least`."""
    is_scale = family.parameter.name == "tau"
    if is_scale and value == 0:
        return _point(1.0, 0.0, selects=False)
    centre = 2 * math.log(value) if is_scale else 0.0
    low, high = math.floor(min(centre, 2 * math.log(least))), math.ceil(max(centre, 2 * math.log(largest)))
    for margin in _MARGINS:
        u = np.arange((low - margin) / STEP, (high + margin) / STEP + 1) * STEP
        prior = family.log_density(u, value, shape)
        share, log = (prior.share, prior.log_density) if isinstance(prior, Atoms) else (1.0, prior)
        if log is None:
            return _point(prior.variance, share, selects=True)
        log = _checked(family, u, log)
        slopes = _tail_slope(log), _tail_slope(log[::-1])
        if min(slopes) > 0:
            break
    else:
        raise InputError(f"the prior {family.name} is improper, or its mass lies too far from u = 0")
    mass = np.exp(log)
    _check_smooth(family, log, mass)
    tails = mass[0] / math.expm1(min(slopes[0] * STEP, 700)) + mass[-1] / math.expm1(
        min(slopes[1] * STEP, 700)
    )
    log += math.log(share) - math.log((mass.sum() + tails) * STEP)
    return Density(
        log, np.exp(np.minimum(u, 700)), u[0], slopes[0], _log_rest(share), isinstance(prior, Atoms)
    )


def _log_rest(share: float) -> float:
    return math.log1p(-share) if share < 1 else -math.inf


def _point(variance: float, share: float, selects: bool) -> Density:
    log = np.array([math.log(share) if share else _FLOOR])
    return Density(log, np.array([variance]), math.log(variance), math.inf, _log_rest(share), selects)


def _checked(family: Family, u: Array, values: Any) -> Array:
    """Return the log density with its maximum at 0. It may be −inf only after overflowing toward it."""
    log = np.asarray(values, dtype=float)
    if log.shape != u.shape:
        raise InputError(f"the prior {family.name} must return one log density for each u")
    finite = np.isfinite(log)
    if not finite.all():
        beside_gap = finite & ~(np.r_[finite[1:], True] & np.r_[True, finite[:-1]])
        if not finite.any() or (log[~finite] != -np.inf).any() or (log[beside_gap] > -1e100).any():
            raise InputError(
                f"the prior {family.name} has the log density {log[~finite][0]} at u = {u[~finite][0]:g}; "
                "it must be finite for every u, so work in logs (np.logaddexp, say)"
            )
    return np.maximum(log - log.max(), _FLOOR)


def _tail_slope(log: Array) -> float:
    """Return the slope at the lattice's start: inf if the tail is negligible, 0 if it is not yet straight."""
    span = 64
    first, second = log[span] - log[0], log[2 * span] - log[span]
    if first >= 0 and log[0] < -700:
        return math.inf
    slope = first / (span * STEP)
    plain = first > 0 and math.exp(log[0]) * abs(second - first) < 1e-9 * first + 1e-12
    return slope if plain else 0.0


def _check_smooth(family: Family, log: Array, mass: Array) -> None:
    """Refuse a density that the lattice does not resolve: its high differences show a kink or a spike."""
    order = 12
    if np.abs(np.diff(log, order) * mass[order // 2 : -order // 2]).max() > 1e-5 or (
        np.abs(np.diff(log, 2)[mass[1:-1] > 0.5]).max(initial=0) > 0.85
    ):
        raise InputError(
            f"the prior {family.name} is too concentrated or not smooth: the log variance needs a smooth "
            "density with a standard deviation of at least 0.14"
        )
