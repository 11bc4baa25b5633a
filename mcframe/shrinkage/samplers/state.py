"""The state of a chain, in the form that every prior shares.

Given its variance v, a mean is N(0, σ²v), so with the mean integrated out y is N(0, σ²(noise + v)).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcframe.jit import jit
from mcframe.shrinkage.elementary import split
from mcframe.shrinkage.samplers.distributions import log_gamma
from mcframe.shrinkage.variates import Stream

Array = NDArray[np.float64]

GLOBAL, SIGMA = 0, 1

_TILE = 1024  # a product of this many mantissas cannot overflow


class Chain(NamedTuple):
    """The data and the unknowns. Kernels change the arrays in place.

    Attributes
    ----------
    y, squares, noise
        The data, their squares, and their variances in units of σ².
    jeffreys
        Whether σ is unknown, with p(σ²) ∝ 1/σ². Otherwise it is 1.
    parameters
        The prior's global parameter and σ, at `GLOBAL` and `SIGMA`.
    variance
        Each mean's v.
    atom, inclusion, slab
        Whether the prior has an atom at 0. If so, each mean's probability of being off it, given the rest of
        the state, and its v if it is. If not, `inclusion` is 1 and `slab` is `variance`.
    work
        Rows that belong to the prior's sampler.
    """

    y: Array
    squares: Array
    noise: Array
    jeffreys: bool
    parameters: Array
    variance: Array
    atom: bool
    inclusion: Array
    slab: Array
    work: Array


def new_chain(y: Array, noise: Array, *, jeffreys: bool, atom: bool, rows: int) -> Chain:
    """Allocate a chain, whose unknowns a sampler then sets."""
    variance = np.ones(y.size)
    slab = variance.copy() if atom else variance
    return Chain(
        y, y * y, noise, jeffreys, np.ones(2), variance, atom, np.ones(y.size), slab, np.ones((rows, y.size))
    )


@jit(fast=True)
def log_and_ratio(numerator: Array, offset: Array, scale: float, variance: Array) -> tuple[float, float]:
    """Return the sums of log(t) and of `numerator` / t, where t is `offset` + `scale` · `variance`."""
    logs = ratios = 0.0
    for start in range(0, variance.size, _TILE):
        product, twos = 1.0, 0
        for i in range(np.uint64(start), np.uint64(min(start + _TILE, variance.size))):
            total = offset[i] + scale * variance[i]
            mantissa, power = split(total)
            product *= mantissa
            twos += power
            ratios += numerator[i] / total
        logs += math.log(product) + twos * math.log(2)
    return logs, ratios


@jit(inline=True)
def log_likelihood(chain: Chain, scale: float, variance: Array) -> float:
    """Return the log likelihood of the variances `scale` · `variance`, with θ and σ integrated out."""
    logs, ratios = log_and_ratio(chain.squares, chain.noise, scale, variance)
    return -(logs + (variance.size * math.log(ratios) if chain.jeffreys else ratios)) / 2


@jit
def update_sigma(stream: Stream, chain: Chain) -> None:
    """Draw σ given the variances. It must follow any move that used `log_likelihood`."""
    if chain.jeffreys:
        ratios = log_and_ratio(chain.squares, chain.noise, 1.0, chain.variance)[1]
        chain.parameters[SIGMA] = math.sqrt(ratios / 2 * math.exp(-log_gamma(stream, chain.y.size / 2)))


@jit(inline=True, fast=True)
def standardised_mean(z: float, noise: float, variance: float, standard_normal: float) -> float:
    """Turn a standard normal into a draw of θ / (σ√v) given v and z = y / σ, which is valid even at v = 0."""
    total = noise + variance
    return (z * math.sqrt(variance) + standard_normal * math.sqrt(noise * total)) / total
