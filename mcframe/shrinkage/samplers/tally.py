"""Running sums over a chain's sweeps, which give its estimates and diagnostics in O(m) memory."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcframe.jit import jit
from mcframe.shrinkage.samplers.state import GLOBAL, SIGMA, Array, Chain, standardised_mean
from mcframe.shrinkage.variates import Stream, normal

_STILL = 1e-24  # a traced quantity with a variance below this is a constant, but for rounding


class Tally(NamedTuple):
    """What `record` adds to.

    The traced quantities are each coordinate's E[θ | state] / y, then the logarithms of the global parameter
    and of σ. They are summed as differences from their first values, so that variances do not cancel.

    Attributes
    ----------
    count
        The number of sweeps recorded, as the only item.
    first, latest, batch, squares
        Of the traced quantities: the first and latest values, the differences' sum since `batch` was last
        cleared, and the sum of their squares.
    weight, spread, parameters
        Sums of each weight, of each Var(θ | state), and of the chain's parameters.
    stream, kept_theta, kept_parameters
        The draws, while there is room for them. θ has its own stream, so keeping it leaves the chain alone.
    """

    recorded: NDArray[np.int64]
    first: Array
    latest: Array
    batch: Array
    squares: Array
    weight: Array
    spread: Array
    parameters: Array
    stream: Stream
    kept_theta: Array
    kept_parameters: Array


def new_tally(m: int, kept: int, stream: Stream) -> Tally:
    """Start the sums for `m` coordinates, with room for `kept` draws."""
    first, latest, batch, squares = np.zeros((4, m + 2))
    weight, spread = np.zeros((2, m))
    count, room = np.zeros(1, np.int64), (np.empty((kept, m)), np.empty((kept, 2)))
    return Tally(count, first, latest, batch, squares, weight, spread, np.zeros(2), stream, *room)


@jit(fast=True)
def record(chain: Chain, tally: Tally) -> None:
    """Add the chain's state to the sums, with θ averaged out exactly (Rao-Blackwellisation)."""
    m, row = chain.y.size, tally.recorded[0]
    sigma, latest = chain.parameters[SIGMA], tally.latest
    for i in range(m):
        share, inclusion = chain.slab[i] / (chain.slab[i] + chain.noise[i]), chain.inclusion[i]
        latest[i] = inclusion * share
        tally.weight[i] += inclusion if chain.atom else share
        tally.spread[i] += latest[i] * (
            sigma**2 * chain.noise[i] + (1 - inclusion) * share * chain.squares[i]
        )
    # The share of signals can be 0, and s can be 0 or negative.
    latest[m] = math.log(abs(chain.parameters[GLOBAL]) + (1 / m if chain.atom else 1e-300))
    latest[m + 1] = math.log(sigma)
    if row == 0:
        for i in range(m + 2):
            tally.first[i] = latest[i]
    for i in range(m + 2):
        difference = latest[i] - tally.first[i]
        tally.batch[i] += difference
        tally.squares[i] += difference * difference
    for k in range(2):
        tally.parameters[k] += chain.parameters[k]
    tally.recorded[0] = row + 1

    if row < len(tally.kept_theta):
        theta = tally.kept_theta[row]
        for i in range(m):
            theta[i] = normal(tally.stream)
        for i in range(m):
            unit = standardised_mean(chain.y[i] / sigma, chain.noise[i], chain.variance[i], theta[i])
            theta[i] = sigma * math.sqrt(chain.variance[i]) * unit
        for k in range(2):
            tally.kept_parameters[row, k] = chain.parameters[k]


class Groups:
    """The analysis of variance of the traced quantities, between groups of consecutive sweeps."""

    def __init__(self, size: int) -> None:
        self.groups = self.sweeps = 0
        self.total, self._explained = np.zeros((2, size))

    def add(self, total: Array, sweeps: int) -> None:
        """Add a group, given its sum."""
        self.groups, self.sweeps = self.groups + 1, self.sweeps + sweeps
        self.total += total
        self._explained += total * total / sweeps

    def between(self) -> Array:
        """Return the mean square between groups."""
        return np.maximum(self._explained - self.total**2 / self.sweeps, 0) / (self.groups - 1)

    def within(self, squares: Array) -> Array:
        """Return the mean square within groups, given the sum of squares."""
        return np.maximum(squares - self._explained, 0) / (self.sweeps - self.groups)

    def variance(self, squares: Array) -> Array:
        """Return the variance over all sweeps, given the sum of squares."""
        return np.maximum(squares / self.sweeps - (self.total / self.sweeps) ** 2, 0)


def diagnose(squares: Array, batches: Groups, halves: Groups) -> tuple[float, float]:
    """Return the least effective sample size and the largest R-hat among the traced quantities.

    The first is by batch means (Flegal and Jones, 2010), and the second compares half chains (Gelman and
    others, 2013, section 11.4).
    """
    variance, length = batches.variance(squares), halves.sweeps / halves.groups
    moving = variance > _STILL
    slowness = np.max(batches.between()[moving] / variance[moving], initial=1.0)
    ratio = np.max(halves.between()[moving] / np.maximum(halves.within(squares)[moving], _STILL), initial=1.0)
    return float(batches.sweeps / slowness), math.sqrt(1 + (ratio - 1) / length)
