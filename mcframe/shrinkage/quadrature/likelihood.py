"""The posterior of the global parameter given sigma for each replicate, as a list of weighted components."""

import math
from typing import NamedTuple

import numpy as np

from mcframe.jit import jit
from mcframe.shrinkage.arrays import aligned_zeros
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature import walk
from mcframe.shrinkage.quadrature.callback import ask
from mcframe.shrinkage.quadrature.cells import (
    BEYOND,
    BLOCK,
    CELLS,
    MOMENTS,
    RUN,
    Located,
    locate,
    locate_run,
    new_located,
)
from mcframe.shrinkage.quadrature.simd import add_powers
from mcframe.shrinkage.quadrature.table import LIKELIHOOD, TOLERANCE, Rows, find_row, rough_blocks

X, SCALE, SHARE = range(3)
"""The columns of a component: the global parameter's coordinate, 1 / sigma, and the probability."""
END, EVIDENCE, LARGEST, ESTIMATE = range(4)
"""The columns of a replicate's result. ESTIMATE is the maximising x, or the centre of sigma's lattice."""
LARGEST_Z = 1e100
MOST_COMPONENTS = 1 << 15
"""The room that a replicate needs."""

WIDEST = 0.5
"""The step in x over which the posterior of theta changes smoothly."""

_DIGITS, _LEAST_SHARE = math.log(5e7), 1e-11


class Work(NamedTuple):
    """Scratch space."""

    moments: Array
    located: Located
    inner: Array
    components: Array


def new_moments(replicates: int) -> Array:
    """Allocate room for power sums. Each row ends with the largest |y|, and the scale that they are for."""
    return aligned_zeros(replicates, (CELLS + BLOCK + 1) * MOMENTS)


def new_work() -> Work:
    """Allocate scratch space."""
    return Work(
        new_moments(1)[0], new_located(), np.empty((4, walk.NODES)), np.empty((4 * MOST_COMPONENTS, 3))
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
def power_sums(
    rows: Rows,
    work: Work,
    moments: Array,
    y: Array,
    top: float,
    replicate: int,
    scale: float,
    tabulated: bool,
) -> _Data:
    """Sum the powers, unless the last entry of `moments` says that they are there for this scale."""
    if not tabulated:
        return _Data(rows, moments, replicate, scale, 1 << BEYOND, 0, 0)
    last = np.int64(locate(top * scale)[0])
    if moments[-1] != scale:
        for k in range((last // BLOCK + 1) * BLOCK * MOMENTS):
            moments[k] = 0.0
        for start in range(0, y.size, RUN):
            run, (cells, places) = y[start : start + RUN], work.located
            locate_run(run, scale, work.located)
            for i in range(run.size):
                add_powers(moments, cells[i] * np.uint64(MOMENTS), places[i])
    blocks, first, size = 0, 0, BLOCK * MOMENTS
    for block in range(last // BLOCK, -1, -1):
        count = 0.0
        for cell in range(BLOCK):
            count += moments[np.uint64(block * size + cell * MOMENTS)]
        blocks, first = blocks | np.int64(count > 0) << block, block if count > 0 else first
    stop = min(last // BLOCK + 1, BEYOND) * size
    return _Data(rows, moments, replicate, scale, blocks, min(first * size, stop), stop)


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
def keep(work: Work, n: int, end: int, scale: float) -> int:
    """Append the nodes that `walk` left, and return the new end of the components."""
    for k in range(n):
        if abs(work.inner[1, k]) > _LEAST_SHARE and end < len(work.components):
            work.components[end, X], work.components[end, SCALE] = work.inner[0, k], scale
            work.components[end, SHARE] = work.inner[1, k]
            end += 1
    return end


@jit(inline=True, bare=True)
def given_sigma(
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
def top_node(z: float) -> float:
    """Return an even x above the log of any scale that data up to z could favour."""
    return 2 * np.ceil(math.log(z + 1) / 2)


@jit(inline=True, bare=True)
def _reduce_known(rows: Rows, work: Work, batch: Batch, r: int) -> tuple[_Data, float]:
    """Return a replicate's power sums and its largest |y|. If that is too large, the sums are not made."""
    y, scale, kept = batch.y[r], batch.scales[r], r < len(batch.moments)
    moments = batch.moments[r] if kept else work.moments
    top = moments[-2] if moments[-1] == scale else largest(y)
    tabulated = batch.tabulated and top * scale <= LARGEST_Z
    data = power_sums(rows, work, moments, y, top, r, scale, tabulated)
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
            scan = (-10.0, top_node(top * scales[r]), 2.0, WIDEST)
            n, evidence = given_sigma(data, work, fixed, scan, _DIGITS, -math.inf)
            end, out[r, EVIDENCE] = (
                keep(work, n, end, scales[r]),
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
            upper = min(high, top_node(z) + 12)
            n, x, evidence = walk.maximise(_log_posterior, data, work.inner, low, upper, finest)
            if collapses:
                at_zero = _log_posterior(data, -math.inf, -math.inf)
                if evidence < at_zero + 1e-9 + 1e-13 * abs(at_zero):
                    n, x, evidence = 1, -math.inf, at_zero
                    work.inner[0, 0], work.inner[1, 0] = x, 1.0
            end, out[r, EVIDENCE] = (
                keep(work, n, end, scales[r]),
                evidence + y.shape[1] * math.log(scales[r]),
            )
            out[r, ESTIMATE] = x
        out[r, END], r = end, r + 1
    return r
