"""The posterior of one coordinate given the global parameter: a trapezoid rule in log variance."""

import math

import numpy as np

from mcframe.jit import jit
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature.density import STEP, Density
from mcframe.shrinkage.quadrature.simd import exp

LOG_MARGINAL, WEIGHT, SHRINKAGE, VARIANCE = range(4)
"""The rows of `summarize`. The posterior mean is y times SHRINKAGE."""

NODES = 1 << 14
_NEGLIGIBLE = 40.0
_POINTS = 10
_BARYCENTRIC = np.array([(-1.0) ** j * math.comb(_POINTS - 1, j) for j in range(_POINTS)])


def summarize(density: Density, y: Array, se: Array | float = 1.0) -> Array:
    """Return the four summaries of each y ~ N(theta, se²), exactly and for any values."""
    out = np.empty((4, y.size))
    _summarize(density, np.abs(y), np.full(y.size, se), np.empty((2, NODES)), False, out)
    return out


def nodes(density: Density, y: float, se: float) -> tuple[Array, Array]:
    """Return the posterior of theta's prior variance, as values and probabilities. The last is the atom."""
    work = np.empty((2, NODES))
    _summarize(density, np.array([abs(y)]), np.array([se]), work, True, np.empty((4, 1)))
    count = int(work[0, -1])
    return work[0, :count].copy(), work[1, :count].copy()


@jit(inline=True, bare=True)
def ripple(sum0: float, sum1: float, sum2: float) -> float:
    """Return the amplitude at a period of three nodes, from the sums of every third term.

    The trapezoid rule's error is the amplitude at a period of one node, which is at most about its cube.
    """
    spread = (sum0 - sum1) ** 2 + (sum1 - sum2) ** 2 + (sum2 - sum0) ** 2
    return math.sqrt(spread / 2) / (sum0 + sum1 + sum2)


@jit(inline=True, bare=True, fast=True)
def comb(z: float, h: float, v: float) -> float:
    """Return the error in theta's density from nodes h apart near the variance v, when their means are far
    apart for their spread. z and v are in units of the standard error.
    """
    gap = (z * h) ** 2 * v / (1 + v) / (1 + v) / (1 + v)
    return exp(-2 * math.pi**2 / (0.5 + gap))


@jit(inline=True, bare=True)
def _interpolate(log: Array, place: float) -> float:
    if place == int(place):
        return log[int(place)]
    first = min(max(int(place) - _POINTS // 2 + 1, 0), log.size - _POINTS)
    above, below = 0.0, 0.0
    for j in range(_POINTS):
        term = _BARYCENTRIC[j] / (place - (first + j))
        above += term * (log[first + j] - log[int(place)])
        below += term
    return log[int(place)] + above / below


@jit(inline=True, bare=True, fast=True)
def fill_nodes(
    density: Density, y: float, se: float, smooth: bool, v: Array, mass: Array
) -> tuple[int, float]:
    """Fill in the posterior's nodes; return their number and the log marginal density.

    The step is halved, within the window that holds the mass, until the rule has converged; if `smooth`,
    for theta's whole density too.
    """
    noise, half, log_noise = se * se, 0.5 * y * y, 2 * math.log(se)
    first, stride, n = 0.0, 2.0, (density.log.size + 1) // 2
    for j in range(n):
        v[j], mass[j] = density.variance[2 * j], density.log[2 * j]
    while True:
        h, start = stride * STEP, density.start + first * STEP - log_noise
        for j in range(n):
            mass[j] -= half / (noise + v[j])
        if first == 0:
            mass[0] -= math.log(-math.expm1(-density.slope * h))  # the whole left tail
        # Keep what matters to the mass, and to the weight however small that is.
        top, top_weighted = -math.inf, -math.inf
        for j in range(n):
            u = start + j * h
            rough = mass[j] - 0.5 * max(u, 0.0)
            top, top_weighted = max(top, rough), max(top_weighted, rough + min(u, 0.0))
        low, high = 0, n - 1
        while low < high and mass[low + 1] - 0.5 * max(start + (low + 1) * h, 0.0) < top - _NEGLIGIBLE:
            low += 1
        while high > low:
            u = start + (high - 1) * h
            if mass[high - 1] - 0.5 * max(u, 0.0) + min(u, 0.0) >= top_weighted - _NEGLIGIBLE:
                break
            high -= 1
        tail = first == 0 and low == 0
        first, n = first + low * stride, high - low + 1
        for j in range(n):
            v[j], mass[j] = v[low + j], mass[low + j]
        for j in range(n):
            mass[j] = exp(mass[j] - top) * math.sqrt(noise / (noise + v[j]))
        sum0, sum1, sum2 = 0.0, 0.0, 0.0
        for j in range(1, n - 2, 3):
            sum0, sum1, sum2 = sum0 + mass[j], sum1 + mass[j + 1], sum2 + mass[j + 2]
        if n % 3 != 1:
            sum0 += mass[n - (n - 1) % 3]
        if n % 3 == 0:
            sum1 += mass[n - 1]
        fall = math.exp(-density.slope * h) if tail else 0.0
        share = mass[0] / (1 + fall + fall * fall)
        sum0, sum1, sum2 = sum0 + share * fall * fall, sum1 + share * fall, sum2 + share
        converged = ripple(sum0, sum1, sum2) < 1e-4 + 1e-13 * abs(top)
        if converged and smooth:
            error = 0.0
            for j in range(n):
                error += mass[j] * comb(y / se, h, v[j] / noise)
            converged = error < 1e-8 * (sum0 + sum1 + sum2)
        if converged or density.log.size == 1 or 2 * n + 2 > v.size or stride < 1e-10:
            break
        stride, n = stride / 2, 2 * n - 1
        for j in range(n):
            place = first + j * stride
            v[j], mass[j] = (
                math.exp(min(density.start + place * STEP, 700.0)),
                _interpolate(density.log, place),
            )
    total = sum0 + sum1 + sum2
    slab, atom = top + math.log(total * (h if density.log.size > 1 else 1.0)), density.log_atom - half / noise
    odds = math.exp(-abs(slab - atom))
    smaller, larger = odds / (1 + odds), 1 / (1 + odds)
    factor = (larger if slab > atom else smaller) / total
    for j in range(n):
        mass[j] *= factor
    v[n], mass[n] = 0.0, smaller if slab > atom else larger
    return n + 1, max(slab, atom) + math.log1p(odds) - 0.5 * (log_noise + math.log(2 * math.pi))


@jit(inline=True, bare=True, fast=True)
def record(
    moments: tuple[float, float, float, float], inclusion: float, y: float, noise: float, out: Array, i: int
) -> None:
    """Fill in summaries from the means of 1 − κ, κ and their squares. `inclusion` may be NaN."""
    kept, lost, kept2, lost2 = moments
    spread = kept2 - kept * kept if kept < 0.5 else lost2 - lost * lost  # about the end where nothing cancels
    out[SHRINKAGE, i] = kept if kept < 0.5 else 1 - lost
    out[WEIGHT, i] = out[SHRINKAGE, i] if math.isnan(inclusion) else inclusion
    out[VARIANCE, i] = noise * kept + y * y * max(spread, 0.0)


@jit(bare=True, fast=True)
def _summarize(density: Density, ys: Array, ses: Array, work: Array, smooth: bool, out: Array) -> None:
    v, mass = work[0], work[1]
    for i in range(ys.size):
        y, noise = ys[i], ses[i] ** 2
        n, out[LOG_MARGINAL, i] = fill_nodes(density, y, ses[i], smooth, v, mass)
        v[-1] = n
        slab, kept, lost, kept2, lost2 = 0.0, 0.0, mass[n - 1], 0.0, mass[n - 1]
        for j in range(n - 1):
            precision = 1 / (noise + v[j])
            keep, lose = v[j] * precision, noise * precision
            slab, kept, lost = slab + mass[j], kept + mass[j] * keep, lost + mass[j] * lose
            kept2, lost2 = kept2 + mass[j] * keep * keep, lost2 + mass[j] * lose * lose
        inclusion = (slab if slab < 0.5 else 1 - mass[n - 1]) if density.selects else math.nan
        record((kept, lost, kept2, lost2), inclusion, y, noise, out, i)
