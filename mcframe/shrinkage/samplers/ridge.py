"""A long move of σ and the global parameter together, for the horseshoe with Jeffreys' σ.

Dense data can be many signals in little noise, or few in much. Steps that hold the local variances need
hundreds of sweeps to get from one reading to the other, so this move sums them out. Each log λ² is on a
lattice plus an offset. With the offsets held, the sum over the lattice is exact, and hardly depends on them.
A λ² outside the lattice's window is held as it is.
"""

import math
from typing import NamedTuple

import numpy as np

from mcframe.jit import jit
from mcframe.shrinkage.elementary import exp, log
from mcframe.shrinkage.samplers.state import SIGMA, Array, Chain
from mcframe.shrinkage.variates import Stream, normal, uniform

_LOWEST, _SPACING, _POINTS = -7.0, 1.6, 10
_UNDERFLOW = 1e-250


class Shape(NamedTuple):
    """The local prior, as in `horseshoe`, and the log hyperprior over the local priors' normalisers."""

    tau: float
    tilt: float
    log_weight: float


@jit(inline=True)
def long_step(stream: Stream) -> float:
    """Propose a step in the logarithm of the global parameter."""
    return 1.5 * normal(stream)


@jit(inline=True)
def _unit(shape: Shape) -> float:
    """Return the v at which λ² is 1."""
    return shape.tau**2 / (1 + max(shape.tilt, 0.0))


@jit(inline=True)
def _typical(shape: Shape) -> float:
    """Return roughly the geometric mean of √(1 + v) under the prior. With no tilt it is exact."""
    return 1 + shape.tau / (1 + max(shape.tilt, 0.0) / 2)


@jit(fast=True)
def _add_point(chain: Chain, shape: Shape, sigma: float, point: int, totals: Array) -> None:
    """Add each coordinate's prior times likelihood at one point of its lattice to `totals`."""
    base, inside = chain.work[0], chain.work[1]
    factor, half_precision = _unit(shape) * math.exp(point * _SPACING), 0.5 / sigma**2
    for i in range(totals.size):
        v = base[i] * factor
        total = chain.noise[i] + v
        fall = (half_precision * chain.squares[i] * (1 + v) + shape.tilt * v * total) / (total * (1 + v))
        density = math.sqrt(v / total) * shape.tau / (shape.tau**2 + v) * exp(-fall)
        totals[i] += density * (1.0 if point == 0 else inside[i])


@jit(fast=True)
def _log_posterior(chain: Chain, shape: Shape, sigma: float, totals: Array) -> float:
    """Return the log posterior with the lattices summed out, or NaN if it is too small to compute."""
    for i in range(totals.size):
        totals[i] = 0.0
    for point in range(_POINTS):
        _add_point(chain, shape, sigma, point, totals)
    logs, lost = 0.0, 0
    for i in range(totals.size):
        logs += log(totals[i])
        lost += not _UNDERFLOW < totals[i] < 1 / _UNDERFLOW
    return math.nan if lost else logs - totals.size * math.log(sigma) + shape.log_weight


@jit(fast=True)
def cross(stream: Stream, chain: Chain, old: Shape, new: Shape) -> bool:
    """Propose the shape `new`, with a σ that keeps the data's scale; return whether the chain took it."""
    base, inside, totals = chain.work[0], chain.work[1], chain.work[2]
    variance, sigma = chain.variance, chain.parameters[SIGMA]
    for i in range(variance.size):
        local = variance[i] / _unit(old)
        point = np.floor((log(local) - _LOWEST) / _SPACING)
        inside[i] = 1.0 if 0 <= point < _POINTS else 0.0
        base[i] = local * exp(-point * _SPACING * inside[i])
    jitter = normal(stream) * (0.7 / math.sqrt(variance.size) if old != new else uniform(stream))
    proposed = sigma * _typical(old) / _typical(new) * math.exp(jitter)
    before = _log_posterior(chain, old, sigma, totals)
    if not math.log(uniform(stream)) < _log_posterior(chain, new, proposed, totals) - before:
        return False

    chain.parameters[SIGMA] = proposed
    for i in range(variance.size):
        totals[i] *= -uniform(stream)  # each coordinate takes the point at which this turns positive
        variance[i] = base[i] * _unit(new)
    for point in range(_POINTS - 1):
        _add_point(chain, new, proposed, point, totals)
        for i in range(variance.size):
            variance[i] *= math.exp(_SPACING) if totals[i] < 0 else 1.0
    return True
