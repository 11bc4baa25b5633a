"""Integrate over sigma under Jeffreys' prior. Each sigma's integral over the global parameter is a slice."""

import math
from typing import NamedTuple

import numpy as np

from mcframe.jit import jit
from mcframe.shrinkage import elementary
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature import likelihood, walk
from mcframe.shrinkage.quadrature.likelihood import (
    END,
    ESTIMATE,
    EVIDENCE,
    LARGEST,
    LARGEST_Z,
    MOST_COMPONENTS,
    SCALE,
    SHARE,
    Batch,
    Work,
    X,
)
from mcframe.shrinkage.quadrature.simd import exp
from mcframe.shrinkage.quadrature.summaries import SLICES
from mcframe.shrinkage.quadrature.table import Rows

_DIGITS, _LEAST_SHARE = math.log(2e6), 1e-9
_STRETCH, _SCAN, _WIDEST, _FINEST = 0.5, 0.5, 0.125, 2.0**-12
_AT, _BELOW, _LOG_SCALE, _VALUE, _STOP, _PEAK, _STEP = range(7)
"""Of a slice: sigma's coordinate; the next slice below it, or 0; log(1 / sigma); its log density; the end of
its components; and what `walk.only_peak` says of it.
"""
_COUNT, _BEST = range(2)


class Sigmas(NamedTuple):
    """Scratch space."""

    lattice: Array
    slices: Array  # in the order in which they were made, from 1; the 0th stands for both ends
    progress: Array  # the number of slices, and the largest of their values


def new_sigmas() -> Sigmas:
    """Allocate scratch space."""
    return Sigmas(np.empty((4, walk.NODES)), np.full((7, SLICES + 1), np.nan), np.empty(2))


class _Joint(NamedTuple):
    rows: Rows
    work: Work
    sigmas: Sigmas
    y: Array
    top: float
    replicate: int
    log_centre: float
    tabulated: bool
    fixed: float
    power: float


def log_sigma(log_centre: float, x: Array) -> Array:
    """Return log sigma on its lattice, which is fine near the centre and reaches far along a ridge."""
    return log_centre + _STRETCH * np.sinh(x)


def sigma_coordinate(log_centre: float, log_sigma: Array) -> Array:
    """Invert `log_sigma`."""
    return np.arcsinh((log_sigma - log_centre) / _STRETCH)


@jit(inline=True, bare=True)
def _neighbours(slices: Array, latest: int, x: float) -> tuple[int, int]:
    """Return the nearest slice at or below x, and the nearest above it; 0 stands for none."""
    right = latest if slices[_AT, latest] > x else 0  # a walk works downward
    left = int(slices[_BELOW, right])
    while slices[_AT, left] > x:
        right, left = left, int(slices[_BELOW, left])
    return left, right


@jit(inline=True, bare=True)
def _scan(
    slices: Array, left: int, right: int, log_scale: float, z: float
) -> tuple[float, float, float, float]:
    """Return where a slice's walk starts: at the one peak that its close neighbours share, or everywhere."""
    span = slices[_LOG_SCALE, right] - slices[_LOG_SCALE, left]
    shift = slices[_PEAK, right] - slices[_PEAK, left]  # along a ridge, tau moves as 1 / sigma does
    if slices[_AT, right] - slices[_AT, left] <= _SCAN and abs(shift) <= abs(span) + 2:
        step = max(slices[_STEP, left], slices[_STEP, right], 1 / 16)  # a finer climb would fill many rows
        peak = slices[_PEAK, left] + shift * (log_scale - slices[_LOG_SCALE, left]) / span
        start = np.ceil(peak / step) * step
        return start, start, step, likelihood.WIDEST
    high = likelihood.top_node(z)
    return high - 8, high, 2.0, likelihood.WIDEST


@jit(inline=True, bare=True)
def _slice(joint: _Joint, x: float, floor: float) -> float:
    """Return the log density of sigma's coordinate, and append that sigma's components if it is new."""
    work, (_, slices, progress) = joint.work, joint.sigmas
    count = int(progress[_COUNT])
    left, right = _neighbours(slices, count - 1, x)
    if slices[_AT, left] == x:
        return slices[_VALUE, left]
    growth = math.exp(x)
    log_scale = -joint.log_centre - _STRETCH / 2 * (growth - 1 / growth)
    scale = math.exp(log_scale)
    if count > SLICES or not 1 / LARGEST_Z < joint.top * scale <= LARGEST_Z:
        return math.nan
    data = likelihood.power_sums(
        joint.rows, work, work.moments, joint.y, joint.top, joint.replicate, scale, joint.tabulated
    )
    # p(sigma²) = 1 / sigma², times the two changes of variable
    jacobian = (joint.y.size - joint.power) * log_scale + math.log(_STRETCH * (growth + 1 / growth))
    scan = _scan(slices, left, right, log_scale, joint.top * scale)
    n, evidence = likelihood.given_sigma(data, work, joint.fixed, scan, _DIGITS, progress[_BEST] - jacobian)
    value, stop = evidence + jacobian, int(slices[_STOP, count - 1])
    if value > floor - 8 and stop + n < len(work.components):
        stop, progress[_BEST] = likelihood.keep(work, n, stop, scale), max(progress[_BEST], value)
    elif not value <= floor:
        return math.nan
    slices[_AT, count], slices[_LOG_SCALE, count], slices[_VALUE, count] = x, log_scale, value
    slices[_PEAK, count], slices[_STEP, count] = walk.only_peak(work.inner, n)
    slices[_BELOW, count], slices[_BELOW, right] = left, count
    slices[_STOP, count], progress[_COUNT] = stop, count + 1
    return value


@jit(inline=True, bare=True, fast=True)
def _too_coarse(lattice: Array, n: int) -> bool:
    """Look for the error of a weak, sharp feature, which can hide from the walk under a smooth bump.

    It may show at a period of two nodes. It is also likely wherever the nodes of some mass lie far apart in
    log sigma: a normal density is bounded only within π/4 of the real line, so a step h leaves about a tenth
    of exp(−π² / 2h). Where the log density is straight, as along a ridge, it leaves far less.
    """
    xs, shares, places, heights = lattice[0], lattice[1], lattice[2], lattice[3]
    for k in range(n):
        growth = exp(xs[k])
        places[k] = _STRETCH / 2 * (growth - 1 / growth)
        heights[k] = elementary.log(shares[k] / (growth + 1 / growth) + 1e-300)
    alternating, stretched = 0.0, 0.0
    for k in range(1, n - 1):
        left, right = places[k] - places[k - 1], places[k + 1] - places[k]
        turn = (heights[k + 1] - heights[k]) / right - (heights[k] - heights[k - 1]) / left
        step = math.sqrt(left * right)
        alternating += shares[k] if k % 2 else -shares[k]
        stretched += shares[k] * min(0.3 + 3 * abs(turn) / step, 1.0) * exp(-(math.pi**2) / 2 / step)
    return alternating**2 > math.exp(-_DIGITS) or stretched > 5e-5


@jit(inline=True, bare=True)
def _walk(joint: _Joint, low: float, high: float, step: float) -> float:
    """Make the slices, from a scan of sigma's coordinate, and return the log evidence."""
    widest, lattice = _WIDEST, joint.sigmas.lattice
    _slice(joint, 0.0, -math.inf)  # a rival for the others
    while widest > _FINEST:
        n, evidence = walk.integrate(_slice, joint, lattice, (low, high, step, widest), _DIGITS, -math.inf)
        if not _too_coarse(lattice, n):
            return evidence
        widest /= 2
    return math.nan


@jit(inline=True, bare=True)
def _weigh(components: Array, sigmas: Sigmas) -> int:
    """Turn shares of a slice into shares of the whole, drop the negligible, and return the new end."""
    _, slices, progress = sigmas
    first = end = int(slices[_STOP, 0])
    total = 0.0
    for s in range(1, int(progress[_COUNT])):
        factor = math.exp(slices[_VALUE, s] - progress[_BEST])
        for k in range(int(slices[_STOP, s - 1]), int(slices[_STOP, s])):
            share = components[k, SHARE] * factor
            if share > _LEAST_SHARE:
                components[end, X], components[end, SCALE] = components[k, X], components[k, SCALE]
                components[end, SHARE], total, end = share, total + share, end + 1
    for k in range(first, end):
        components[k, SHARE] *= 1 / total
    return end


@jit(inline=True, bare=True, fast=True)
def _survey(y: Array, top: float) -> tuple[float, float, float, float]:
    """Return the centre of log sigma's lattice, and the ends and the step of its scan."""
    logs, squares, count, least = 0.0, 0.0, 0, np.float64(top).view(np.int64)
    for i in range(y.size):
        size = abs(y[i])
        logs, count = logs + elementary.log(size if size > 0 else 1.0), count + (size > 0)
        squares += (size / top) ** 2
        least = min(least, np.float64(size if size > 0 else top).view(np.int64))
    centre = logs / count + 0.5  # pure noise has log sigma = the mean + 0.64
    # The narrowest mode takes all for noise, with their root mean square. The scan gets a node there.
    noise, step = math.log(top) + math.log(squares / y.size) / 2, _SCAN
    while step * math.hypot(_STRETCH, noise - centre) > 0.6 and step > _WIDEST:
        step /= 2
    node = np.rint(math.asinh((noise - centre) / _STRETCH) / step) * step
    centre += min(max(noise - _STRETCH * math.sinh(node) - centre, -0.3), 0.3)
    # The others lie among the data's magnitudes.
    low = math.asinh(min(math.log(np.int64(least).view(np.float64)) - centre, 0) / _STRETCH)
    low = max(low, math.asinh((math.log(top) - math.log(LARGEST_Z) - centre) / _STRETCH) + 2 * step)
    high = max(math.asinh((math.log(top) - 1 - centre) / _STRETCH), node + step, 0)
    return centre, np.floor(low / step) * step, np.ceil(high / step) * step, step


@jit(bare=True)
def integrate(
    rows: Rows, work: Work, batch: Batch, given: tuple[Sigmas, float, float], out: Array, r: int
) -> int:
    """Like `known_sigma`, over sigma too. `given` ends in `fixed`, and a power of sigma to weigh by."""
    end, y, (sigmas, fixed, power) = 0, batch.y, given
    while r < len(y) and end + MOST_COMPONENTS <= len(work.components):
        top = out[r, LARGEST] = likelihood.largest(y[r])
        if 0 < top < math.inf:
            log_centre, low, high, step = _survey(y[r], top)
            out[r, ESTIMATE] = log_centre
            sigmas.slices[_STOP, 0], sigmas.slices[_BELOW, 0] = end, 0
            sigmas.progress[_COUNT], sigmas.progress[_BEST] = 1, -math.inf
            joint = _Joint(rows, work, sigmas, y[r], top, r, log_centre, batch.tabulated, fixed, power)
            evidence = _walk(joint, low, high, step)
            if evidence == evidence:
                end, out[r, EVIDENCE] = _weigh(work.components, sigmas), evidence
        out[r, END], r = end, r + 1
    return r
