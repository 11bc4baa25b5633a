"""The sampler for an atom at 0 and a slab. Each indicator is drawn with θ and the share of signals integrated out.

The global parameter that it reports is the share of the means that are not 0.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy

from mcframe.jit import jit
from mcframe.shrinkage import checks
from mcframe.shrinkage.elementary import exp
from mcframe.shrinkage.samplers.distributions import exponential, laplace_mixing
from mcframe.shrinkage.samplers.state import GLOBAL, SIGMA, Array, Chain, standardised_mean, update_sigma
from mcframe.shrinkage.samplers.tally import Tally, record
from mcframe.shrinkage.variates import Stream, normal, uniform

WORK_ROWS = 1


def _log_choose(n: Any, k: Any) -> Array:
    return -np.log(n + 1) - scipy.special.betaln(n - k + 1, k + 1)


_SIZES: dict[str, Callable[[Array, int], Array]] = {
    "beta_binomial": lambda s, m: _log_choose(m, s) + scipy.special.betaln(s + 1, 2 * m + 1 - s),
    "complexity": lambda s, m: 0.1 * scipy.special.xlogy(s, s / (2 * m)),
    "binomial": lambda s, m: 0.1 * _log_choose(2 * m - s, m),
}


class Settings(NamedTuple):
    """The slab, and the prior odds that a mean is a signal given each number of other signals."""

    laplace: bool
    scale: float
    odds: Array


def configure(options: Mapping[str, Any], m: int) -> Settings:
    """Read the options `slab`, `scale` and `size`."""
    sizes = np.arange(m + 1.0)
    log_prior = _SIZES[checks.word("size", options["size"], _SIZES)](sizes, m)
    odds = np.exp(np.diff(log_prior)) * sizes[1:] / (m - sizes[:-1])
    laplace = checks.word("slab", options["slab"], ("laplace", "normal")) == "laplace"
    return Settings(laplace, checks.positive("scale", options.get("scale", 1)), odds)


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
def _update_signals(stream: Stream, chain: Chain, odds: Array) -> None:
    """Draw each indicator in turn, given the others."""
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
    chain.parameters[GLOBAL] = signals / variance.size


@jit
def advance(stream: Stream, chain: Chain, settings: Settings, tally: Tally, sweeps: int) -> None:
    """Run and record sweeps."""
    for _ in range(sweeps):
        update_sigma(stream, chain)
        if settings.laplace:
            _update_slab(stream, chain, settings.scale)
        _update_signals(stream, chain, settings.odds)
        record(chain, tally)
