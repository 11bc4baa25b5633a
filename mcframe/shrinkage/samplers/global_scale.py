"""The sampler for priors with v = τ²λ²: the horseshoe, the Laplace and the half-normal."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mcframe.jit import jit
from mcframe.shrinkage import checks
from mcframe.shrinkage.samplers import horseshoe, ridge
from mcframe.shrinkage.samplers.distributions import laplace_mixing, log_gig
from mcframe.shrinkage.samplers.slicing import next_slice, start_slice
from mcframe.shrinkage.samplers.state import (
    GLOBAL,
    SIGMA,
    Chain,
    log_and_ratio,
    log_likelihood,
    standardised_mean,
    update_sigma,
)
from mcframe.shrinkage.samplers.tally import Tally, record
from mcframe.shrinkage.variates import Stream, normal

HORSESHOE, LAPLACE, HALF_NORMAL = range(3)
WORK_ROWS = horseshoe.WORK_ROWS

_LEAST, _MOST = 1e-100, 1e100


class Settings(NamedTuple):
    """The local prior, and τ's on [low, high]: half-Cauchy if xi is 0, else τ² ~ InvGamma(xi/2, xi·d²/2)."""

    family: int
    low: float
    high: float
    xi: float = 0.0
    d: float = 1.0


def configure(family: int, options: Mapping[str, Any], m: int) -> Settings:
    """Read the options `tau`, `xi` and `d`."""
    tau = options["tau"]
    if not isinstance(tau, str):
        tau = checks.number("tau", tau, f"from {_LEAST} to {_MOST}", lambda x: _LEAST <= x <= _MOST)
        return Settings(family, tau, tau)
    if checks.word("tau", tau, ("half_cauchy", "truncated", "inverse_gamma")) == "inverse_gamma":
        return Settings(
            family, _LEAST, _MOST, *(checks.positive(key, options.get(key, 1)) for key in ("xi", "d"))
        )
    return Settings(family, 1 / m, 1.0) if tau == "truncated" else Settings(family, _LEAST, _MOST)


def start(chain: Chain, settings: Settings, rng: np.random.Generator) -> None:
    """Start from a random τ, with variances on the scale of the data."""
    tau = settings.d * math.exp(rng.normal(-1, 1))
    chain.parameters[GLOBAL] = tau = min(max(tau, settings.low), settings.high)
    chain.variance[:] = tau**2 + np.maximum(chain.squares - 4 * chain.noise, 0)


@jit(inline=True)
def _log_hyperprior(settings: Settings, tau: float) -> float:
    """Return the log density of log τ."""
    if not settings.low <= tau <= settings.high:
        return -math.inf
    if settings.xi == 0:
        return -math.log(tau + 1 / tau)
    return -settings.xi * (math.log(tau) + (settings.d / tau) ** 2 / 2)


@jit
def _update_tau(stream: Stream, chain: Chain, settings: Settings) -> None:
    """Move τ with v held, and then with λ held (interweaving: Yu and Meng, 2011). θ is integrated out."""
    tau, variance, ones = chain.parameters[GLOBAL], chain.variance, chain.work[horseshoe.ONES]
    m, total = variance.size, log_and_ratio(variance, ones, 0.0, variance)[1]
    move = start_slice(stream)
    while not move.done:
        new = tau * math.exp(move.step)
        if settings.family == HORSESHOE:
            density = -m * move.step - log_and_ratio(ones, ones, 1 / new**2, variance)[0]
        else:
            density = -(2 if settings.family == LAPLACE else 1) * m * move.step - total / (2 * new**2)
        move = next_slice(stream, move, density + _log_hyperprior(settings, new))
    tau *= math.exp(move.step)

    move = start_slice(stream)
    while not move.done:
        factor = math.exp(move.step)
        density = log_likelihood(chain, factor**2, variance) + _log_hyperprior(settings, tau * factor)
        move = next_slice(stream, move, density)
    factor = math.exp(move.step)
    chain.parameters[GLOBAL] = tau * factor
    for i in range(m):
        variance[i] *= factor**2


@jit
def _cross_ridge(stream: Stream, chain: Chain, settings: Settings) -> None:
    tau = chain.parameters[GLOBAL]
    new = tau * math.exp(ridge.long_step(stream)) if settings.low < settings.high else tau
    before, after = _log_hyperprior(settings, tau), _log_hyperprior(settings, new)
    if ridge.cross(stream, chain, ridge.Shape(tau, 0.0, before), ridge.Shape(new, 0.0, after)):
        chain.parameters[GLOBAL] = new


@jit
def _update_light_tailed(stream: Stream, chain: Chain, family: int) -> None:
    """Draw θ, and then λ² from its generalised inverse Gaussian distribution."""
    tau, sigma, variance = chain.parameters[GLOBAL], chain.parameters[SIGMA], chain.variance
    for i in range(variance.size):
        unit = standardised_mean(chain.y[i] / sigma, chain.noise[i], variance[i], normal(stream))
        size = abs(unit) * math.sqrt(variance[i]) / tau
        if family == LAPLACE:
            variance[i] = tau**2 * laplace_mixing(stream, size)
        else:
            variance[i] = tau**2 * math.exp(log_gig(stream, 0.0, 2 * math.log(size)))


@jit
def advance(stream: Stream, chain: Chain, settings: Settings, tally: Tally, sweeps: int) -> None:
    """Run and record sweeps."""
    for _ in range(sweeps):
        if settings.low < settings.high:
            _update_tau(stream, chain, settings)
        update_sigma(stream, chain)
        if settings.family == HORSESHOE:
            if chain.jeffreys:
                _cross_ridge(stream, chain, settings)
            horseshoe.gibbs_step(stream, chain, chain.parameters[GLOBAL], 0.0)
            horseshoe.jump_step(stream, chain, chain.parameters[GLOBAL], 0.0)
        else:
            _update_light_tailed(stream, chain, settings.family)
        record(chain, tally)
