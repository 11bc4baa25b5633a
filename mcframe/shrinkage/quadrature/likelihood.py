"""The posterior of the global parameter and sigma for each replicate, as a list of weighted components."""

import math
from typing import NamedTuple

import numpy as np

from mcframe.jit import jit
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature import walk
from mcframe.shrinkage.quadrature.callback import ask
from mcframe.shrinkage.quadrature.cells import BEYOND, BLOCK, CELLS, MOMENTS, locate
from mcframe.shrinkage.quadrature.simd import add_powers
from mcframe.shrinkage.quadrature.table import LIKELIHOOD, TOLERANCE, Rows, find_row, rough_blocks

X, SCALE, SHARE = range(3)
"""The columns of a component: the global parameter's coordinate, 1 / sigma, and the probability."""
END, EVIDENCE, LARGEST, ESTIMATE = range(4)
"""The columns of a replicate's result. ESTIMATE is the maximising x, or the centre of sigma's lattice."""
LARGEST_Z = 1e100
MOST_COMPONENTS = 1 << 15
"""The room that a replicate needs."""

_DIGITS, _DIGITS_JEFFREYS, _LEAST_SHARE = math.log(5e7), math.log(2e6), 1e-11
_SIGMA_STRETCH = 0.3
_WIDEST, _WIDEST_SIGMA = 0.5, 0.125  # steps over which the posterior of theta changes smoothly


class Work(NamedTuple):
    """Scratch space."""

    moments: Array
    inner: Array
    outer: Array
    progress: Array  # for Jeffreys' prior: the components so far, and the largest evidence of a sigma
    components: Array


def new_moments(replicates: int) -> Array:
    """Allocate room for power sums. Each row ends with the largest |y|, and the scale that they are for."""
    return np.zeros((replicates, (CELLS + BLOCK) * MOMENTS + 2))


def new_work() -> Work:
    """Allocate scratch space."""
    lattice = (4, walk.NODES)
    moments = new_moments(1)[0]
    return Work(
        moments, np.empty(lattice), np.empty(lattice), np.empty(2), np.empty((4 * MOST_COMPONENTS, 3))
    )


class Batch(NamedTuple):
    """The data of some replicates."""

    y: Array
    scales: Array  # 1 / sigma for each, if it is known
    moments: Array  # a row for each, in which power sums are kept for other priors; or no rows
    tabulated: bool  # if not, the server gives the whole likelihood


class _Data(NamedTuple):
    """One replicate at one sigma, reduced to the power sums of its places in each cell."""

    rows: Rows
    moments: Array
    replicate: int
    scale: float
    blocks: int
    start: int
    stop: int


@jit(inline=True, bare=True)
def largest(y: Array) -> float:
    """Return max |y|, or NaN. Integers order as these floats do, and their maximum vectorises."""
    top = 0
    for i in range(y.size):
        top = max(top, np.float64(y[i]).view(np.int64) & ((1 << 63) - 1))
    return np.int64(top).view(np.float64)


@jit(inline=True, bare=True, fast=True)
def _reduce(
    rows: Rows, moments: Array, y: Array, top: float, replicate: int, scale: float, tabulated: bool
) -> _Data:
    """Sum the powers, unless the last entry of `moments` says that they are there for this scale."""
    if not tabulated:
        return _Data(rows, moments, replicate, scale, 1 << BEYOND, 0, 0)
    last = np.int64(locate(top * scale)[0])
    if moments[-1] != scale:
        for k in range((last // BLOCK + 1) * BLOCK * MOMENTS):
            moments[k] = 0.0
        for i in range(y.size):
            cell, t = locate(abs(y[i]) * scale)
            add_powers(moments, cell * np.uint64(MOMENTS), t)
    blocks, first = 0, last
    for cell in range(last, -1, -1):
        occupied = moments[cell * MOMENTS] > 0
        blocks |= np.int64(occupied) << (cell // BLOCK)
        first = cell if occupied else first
    stop = min(last // BLOCK + 1, BEYOND) * BLOCK * MOMENTS
    return _Data(rows, moments, replicate, scale, blocks, min(first // BLOCK * BLOCK * MOMENTS, stop), stop)


@jit(inline=True, bare=True, fast=True)
def _dot(a: Array, b: Array, start: int, stop: int) -> float:
    total = 0.0
    for k in range(np.uint64(start), np.uint64(stop)):
        total += a[k] * b[k]
    return total


@jit(inline=True, bare=True)
def _log_posterior(data: _Data, x: float, floor: float) -> float:
    """Return the log density of x and the data. Where the table's error could matter, Python supplies it."""
    rows, size = data.rows, BLOCK * MOMENTS
    row = find_row(rows, x, data.blocks)
    value = rows.keys[row, 1] + _dot(data.moments, rows.likelihood[row], data.start, data.stop)
    rough = rough_blocks(rows, row) & data.blocks
    if rough != 0:
        error = 0.0
        for block in range(data.stop // size):
            for cell in range(block * BLOCK, (block + (rough >> block & 1)) * BLOCK):
                error += data.moments[cell * MOMENTS] * rows.error[row, LIKELIHOOD, block]
        if rough >> BEYOND or (
            error > 10 * TOLERANCE and value + 10 * error + math.log(min(error, 1)) > floor
        ):
            value = rows.keys[row, 1]
            for block in range(data.stop // size):
                if (data.blocks & ~rough) >> block & 1:
                    value += _dot(data.moments, rows.likelihood[row], block * size, (block + 1) * size)
            value += ask(rows.answer, data.replicate, row, rough, data.scale)
    return value if rows.answer[0] == rows.answer[0] else math.nan


@jit(inline=True, bare=True)
def _keep(work: Work, n: int, end: int, scale: float) -> int:
    """Append the nodes that `walk` left, and return the new end of the components."""
    for k in range(n):
        if abs(work.inner[1, k]) > _LEAST_SHARE and end < len(work.components):
            work.components[end, X], work.components[end, SCALE] = work.inner[0, k], scale
            work.components[end, SHARE] = work.inner[1, k]
            end += 1
    return end


@jit(inline=True, bare=True)
def _given_sigma(
    data: _Data,
    work: Work,
    fixed: float,
    scan: tuple[float, float, float, float],
    digits: float,
    rival: float,
) -> tuple[int, float]:
    if math.isnan(fixed):
        return walk.integrate(_log_posterior, data, work.inner, scan, digits, rival)
    work.inner[0, 0], work.inner[1, 0] = fixed, 1.0
    return 1, _log_posterior(data, fixed, -math.inf)


@jit(inline=True, bare=True)
def _top_node(z: float) -> float:
    """Return an even x above the log of any scale that data up to z could favour."""
    return 2 * np.ceil(math.log(z + 1) / 2)


@jit(inline=True, bare=True)
def _reduce_known(rows: Rows, work: Work, batch: Batch, r: int) -> tuple[_Data, float]:
    """Return a replicate's power sums and its largest |y|. If that is too large, the sums are not made."""
    y, scale, kept = batch.y[r], batch.scales[r], r < len(batch.moments)
    moments = batch.moments[r] if kept else work.moments
    top = moments[-2] if moments[-1] == scale else largest(y)
    tabulated = batch.tabulated and top * scale <= LARGEST_Z
    data = _reduce(rows, moments, y, top, r, scale, tabulated)
    if kept and tabulated:
        moments[-2], moments[-1] = top, scale
    return data, top


@jit(bare=True)
def known_sigma(rows: Rows, work: Work, batch: Batch, fixed: float, out: Array, r: int) -> int:
    """Integrate over x, unless it is `fixed`, from replicate r on while there is room. Return the next one.

    Like the other kernels here, it leaves NaN as the evidence of a replicate that has no posterior.
    """
    end, y, scales = 0, batch.y, batch.scales
    while r < len(y) and end + MOST_COMPONENTS <= len(work.components):
        data, top = _reduce_known(rows, work, batch, r)
        out[r, LARGEST] = top
        if top * scales[r] <= LARGEST_Z:
            scan = (-10.0, _top_node(top * scales[r]), 2.0, _WIDEST)
            n, evidence = _given_sigma(data, work, fixed, scan, _DIGITS, -math.inf)
            end, out[r, EVIDENCE] = (
                _keep(work, n, end, scales[r]),
                evidence + y.shape[1] * math.log(scales[r]),
            )
        out[r, END], r = end, r + 1
    return r


@jit(bare=True)
def maximised(
    rows: Rows, work: Work, batch: Batch, search: tuple[float, float, bool], out: Array, r: int
) -> int:
    """Like `known_sigma`, but maximise over x within the bounds of `search`."""
    end, y, scales, (low, high, collapses) = 0, batch.y, batch.scales, search
    while r < len(y) and end + MOST_COMPONENTS <= len(work.components):
        data, top = _reduce_known(rows, work, batch, r)
        out[r, LARGEST], z = top, top * scales[r]
        if z <= LARGEST_Z:
            finest = max(1 / (6 * z + 24), 2.0**-12)  # a light-tailed prior has a corner at tau = 1 / z
            upper = min(high, _top_node(z) + 12)
            n, x, evidence = walk.maximise(_log_posterior, data, work.inner, low, upper, finest)
            if collapses:
                at_zero = _log_posterior(data, -math.inf, -math.inf)
                if evidence < at_zero + 1e-9 + 1e-13 * abs(at_zero):
                    n, x, evidence = 1, -math.inf, at_zero
                    work.inner[0, 0], work.inner[1, 0] = x, 1.0
            end, out[r, EVIDENCE] = (
                _keep(work, n, end, scales[r]),
                evidence + y.shape[1] * math.log(scales[r]),
            )
            out[r, ESTIMATE] = x
        out[r, END], r = end, r + 1
    return r


class _Joint(NamedTuple):
    rows: Rows
    work: Work
    y: Array
    top: float
    replicate: int
    log_centre: float
    tabulated: bool
    fixed: float
    power: float


def log_sigma(log_centre: float, x: Array) -> Array:
    """Return log sigma on its lattice, which is fine near the centre and reaches far along a ridge."""
    return log_centre + _SIGMA_STRETCH * np.sinh(x)


def sigma_coordinate(log_centre: float, log_sigma: Array) -> Array:
    """Invert `log_sigma`."""
    return np.arcsinh((log_sigma - log_centre) / _SIGMA_STRETCH)


@jit(inline=True, bare=True)
def _log_sigma_posterior(joint: _Joint, x: float, floor: float) -> float:
    """Return the log density of sigma's coordinate, and append that sigma's components."""
    work, log_scale = joint.work, -joint.log_centre - _SIGMA_STRETCH * math.sinh(x)
    scale = math.exp(log_scale)
    if not 1 / LARGEST_Z < joint.top * scale <= LARGEST_Z:
        return math.nan
    data = _reduce(joint.rows, work.moments, joint.y, joint.top, joint.replicate, scale, joint.tabulated)
    # p(sigma²) = 1 / sigma², times the two changes of variable
    jacobian = (joint.y.size - joint.power) * log_scale + math.log(2 * _SIGMA_STRETCH * math.cosh(x))
    high = _top_node(joint.top * scale)
    n, evidence = _given_sigma(
        data, work, joint.fixed, (high - 8, high, 2.0, _WIDEST), _DIGITS_JEFFREYS, work.progress[1] - jacobian
    )
    value, start = evidence + jacobian, int(work.progress[0])
    if value > floor - 8 and start + n + 1 < len(work.components):
        end = _keep(work, n, start + 1, scale)
        work.components[start, X], work.components[start, SCALE] = end, value  # a header, dropped later
        work.progress[0], work.progress[1] = end, max(work.progress[1], value)
    elif value > floor:
        return math.nan
    return value


@jit(bare=True)
def jeffreys(rows: Rows, work: Work, batch: Batch, given: tuple[float, float], out: Array, r: int) -> int:
    """Like `known_sigma`, but over sigma too. `given` is `fixed`, and a power of sigma to weigh by."""
    end, y, components = 0, batch.y, work.components
    while r < len(y) and end + MOST_COMPONENTS <= len(components):
        top = out[r, LARGEST] = largest(y[r])
        if 0 < top < math.inf:
            total, count, least = 0.0, 0, top
            for value in y[r]:
                if value != 0:
                    total, count, least = total + math.log(abs(value)), count + 1, min(least, abs(value))
            log_centre = out[r, ESTIMATE] = total / count + 0.5  # pure noise has log sigma = the mean + 0.64
            # Modes lie among the data's magnitudes. The least of m noise terms is near sigma / m.
            low = math.asinh(min(math.log(least * count) - log_centre, 0) / _SIGMA_STRETCH)
            high = math.asinh((math.log(top) - 1 - log_centre) / _SIGMA_STRETCH)
            work.progress[0], work.progress[1] = end, -math.inf
            joint = _Joint(rows, work, y[r], top, r, log_centre, batch.tabulated, given[0], given[1])
            work.progress[1] = _log_sigma_posterior(joint, 0.0, math.inf)  # a rival for the scan
            scan = (np.floor(low), np.ceil(high), 0.5, _WIDEST_SIGMA)
            _, evidence = walk.integrate(
                _log_sigma_posterior, joint, work.outer, scan, _DIGITS_JEFFREYS, -math.inf
            )
            at, stop, first, total = end, int(work.progress[0]), end, 0.0
            while at < stop and evidence == evidence:
                following, factor = int(components[at, X]), math.exp(components[at, SCALE] - work.progress[1])
                for k in range(at + 1, following):
                    share = components[k, SHARE] * factor
                    if share > 100 * _LEAST_SHARE:
                        components[end, X], components[end, SCALE] = components[k, X], components[k, SCALE]
                        components[end, SHARE], total, end = share, total + share, end + 1
                at = following
            for k in range(first, end):
                components[k, SHARE] /= total
            out[r, EVIDENCE] = evidence
        out[r, END], r = end, r + 1
    return r
