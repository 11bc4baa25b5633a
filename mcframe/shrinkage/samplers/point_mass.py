"""The sampler for an atom at 0 and a slab. Indicators are drawn with θ and their probability integrated out.

The global parameter that it reports is that probability, or under another prior on the size, the share of
the means that are not 0.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mcframe.jit import jit
from mcframe.shrinkage.elementary import exp
from mcframe.shrinkage.family import SizePrior
from mcframe.shrinkage.hyperpriors import Beta
from mcframe.shrinkage.prior import choose
from mcframe.shrinkage.priors.point_mass import point_mass
from mcframe.shrinkage.samplers.distributions import exponential, laplace_mixing, log_gamma
from mcframe.shrinkage.samplers.state import GLOBAL, SIGMA, Array, Chain, standardised_mean, update_sigma
from mcframe.shrinkage.samplers.tally import Tally, record
from mcframe.shrinkage.variates import Stream, normal, uniform

WORK_ROWS = 1


class Settings(NamedTuple):
    """The slab; the prior odds of a signal given each number of others; and the probability of a signal, if
    it is `fixed` or has the prior Beta(1, `beta`).
    """

    laplace: bool
    scale: float
    odds: Array
    fixed: float = 0.0
    beta: float = 0.0


def configure(options: Mapping[str, Any], m: int) -> Settings:
    """Read the options `slab`, `scale` and `size`."""
    prior, others = choose(point_mass, options), np.arange(float(m))
    slab, size = (prior.options()["slab"] == "laplace", prior.options()["scale"]), prior.treatment(m)
    if isinstance(size, SizePrior):
        ratios = np.exp(np.diff(size.log_mass(np.arange(m + 1.0), m)))
        return Settings(*slab, ratios * (others + 1) / (m - others))
    if isinstance(size, Beta):
        return Settings(*slab, (others + 1) / (size.b + m - 1 - others), beta=size.b)
    assert isinstance(size, float)
    return Settings(*slab, np.full(m, size / (1 - size)), fixed=size)


def start(chain: Chain, settings: Settings, rng: np.random.Generator) -> None:
    """Start with the values beyond a random threshold as the signals."""
    chain.slab[:] = settings.scale**2
    chain.variance[:] = np.where(chain.squares > rng.uniform(1.5, 4) ** 2 * chain.noise, chain.slab, 0.0)


@jit
def _update_slab(stream: Stream, chain: Chain, scale: float) -> None:
    """Draw the Laplace slab's normal variances: through θ for a signal, and otherwise from the prior."""
    sigma, variance = chain.parameters[SIGMA], chain.variance
    for i in range(variance.size):
        if variance[i] > 0:
            unit = standardised_mean(chain.y[i] / sigma, chain.noise[i], variance[i], normal(stream))
            size = abs(unit) * math.sqrt(variance[i]) / scale
            chain.slab[i] = variance[i] = scale**2 * laplace_mixing(stream, size)
        else:
            chain.slab[i] = scale**2 * 2 * exponential(stream)


@jit(fast=True)
def _update_signals(stream: Stream, chain: Chain, odds: Array) -> int:
    """Draw each indicator in turn, given the others. Return the number of signals."""
    variance, against = chain.variance, chain.work[0]
    half_precision, signals = 0.5 / chain.parameters[SIGMA] ** 2, 0
    for i in range(variance.size):
        ratio = chain.slab[i] / chain.noise[i]
        evidence = half_precision * chain.squares[i] / chain.noise[i] * ratio / (1 + ratio)
        against[i] = math.sqrt(1 + ratio) * exp(-evidence)
        signals += variance[i] > 0
    for i in range(variance.size):
        signals -= variance[i] > 0
        chain.inclusion[i] = odds[signals] / (odds[signals] + against[i])
        is_signal = uniform(stream) < chain.inclusion[i]
        variance[i] = chain.slab[i] if is_signal else 0.0
        signals += is_signal
    return signals


@jit
def advance(stream: Stream, chain: Chain, settings: Settings, tally: Tally, sweeps: int) -> None:
    """Run and record sweeps."""
    for _ in range(sweeps):
        update_sigma(stream, chain)
        if settings.laplace:
            _update_slab(stream, chain, settings.scale)
        signals, m = _update_signals(stream, chain, settings.odds), chain.y.size
        chain.parameters[GLOBAL] = settings.fixed if settings.fixed else signals / m
        if settings.beta:
            against = log_gamma(stream, settings.beta + m - signals) - log_gamma(stream, 1.0 + signals)
            chain.parameters[GLOBAL] = 1 / (1 + math.exp(against))
        record(chain, tally)
