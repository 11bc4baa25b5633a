"""One short lattice of variances that many coordinates share, whatever their standard errors."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from mcframe.jit import jit
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature import local
from mcframe.shrinkage.quadrature.density import STEP
from mcframe.shrinkage.quadrature.simd import exp
from mcframe.shrinkage.quadrature.table import Table

_FARTHEST = 1e12
_STRIDE, _LOW = 3, -36.0
_WORTH_A_LATTICE = 32  # coordinates


def covers(se: Array, reach: Array) -> NDArray[np.bool_]:
    """Say which coordinates may share a lattice. `reach` is the larger of |z| and the standard error."""
    return (reach < _FARTHEST) & (se > 1 / _FARTHEST)


def span(low: float, se: Array, reach: Array, stride: int) -> tuple[int, int]:
    """Return the first and last nodes: from `low` below the least noise, to where nothing is shrunk."""
    coarse = 8 * stride * STEP  # so that data sets share their rows
    first, last = low + 2 * math.log(min(se.min(), 1)), 2 * math.log(reach.max()) + 17
    return 8 * math.floor(first / coarse), 8 * math.ceil(last / coarse)


@lru_cache(4096)
def prior_row(table: Table, x: float, first: int, last: int, stride: int) -> tuple[Array, Array, float]:
    """Return the variances from `first` to `last` strides, the prior's masses there, and its atom.

    Each tail is folded into the three nodes at its end, so that sums over every third node stay whole. On the
    left the likelihood is flat, and on the right it falls as the root of the variance.
    """
    density = table.density(x, 1.0, 1.0 if first * stride * STEP > -60 else 0.0)
    if density.log.size == 1:
        return density.variance, np.exp(density.log), math.exp(density.log_atom)
    step, origin = stride * STEP, round(density.start / STEP)
    nodes = np.arange(min(-(-origin // stride), first), (origin + density.log.size - 1) // stride + 1)
    places = nodes * stride - origin
    mass = step * np.exp(
        density.log[np.maximum(places, 0)] + np.minimum(places, 0) * min(density.slope, 1e9) * STEP
    )
    beyond = math.exp(-density.slope * step) ** np.arange(3, 0, -1) / -math.expm1(-3 * density.slope * step)
    mass[:3] += mass[0] * beyond
    folded = np.where(
        nodes < first, first + (nodes - first) % 3, np.where(nodes > last, last - (last - nodes) % 3, nodes)
    )
    mass *= np.exp(-np.maximum(nodes - folded, 0) * step / 2)
    row = np.bincount(folded - first, mass, last - first + 1).astype(float)
    return np.exp(np.arange(first, last + 1) * step), row, math.exp(density.log_atom)


def summarize(table: Table, x: float, z: Array, se: Array) -> Array:
    """Do what `Table.exact` does, ten times as fast for the coordinates that the lattice resolves."""
    reach, out = np.maximum(np.abs(z), se), np.full((4, z.size), np.nan)
    if z.size >= _WORTH_A_LATTICE and covers(se, reach).all():
        variance, prior, atom = prior_row(table, x, *span(_LOW, se, reach, _STRIDE), _STRIDE)
        _summarize(
            variance, prior, atom, table.density(x).selects, z, np.array(se), np.empty(prior.size + 3), out
        )
    if (rough := np.flatnonzero(np.isnan(out[0]))).size:
        out[:, rough] = table.exact(x, z[rough], se[rough])
    return out


@jit(bare=True, fast=True)
def _summarize(
    variance: Array, prior: Array, atom: float, selects: bool, z: Array, se: Array, mass: Array, out: Array
) -> None:
    size = variance.size
    for j in range(size, size + 3):
        mass[j] = 0.0
    for i in range(z.size):
        noise, half = se[i] ** 2, 0.5 * z[i] ** 2
        shift = half / (noise + variance[size - 1])
        slab = kept = lost = kept2 = lost2 = 0.0
        for j in range(size):
            precision = 1 / (noise + variance[j])
            keep, lose = variance[j] * precision, noise * precision
            mass[j] = term = prior[j] * exp(shift - half * precision) * math.sqrt(lose)
            slab, kept, lost = slab + term, kept + term * keep, lost + term * lose
            kept2, lost2 = kept2 + term * keep * keep, lost2 + term * lose * lose
        sum0 = sum1 = sum2 = 0.0
        for j in range(0, size, 3):
            sum0, sum1, sum2 = sum0 + mass[j], sum1 + mass[j + 1], sum2 + mass[j + 2]
        at_zero = atom * exp(shift - half / noise)
        if slab > 1e-250 and (size == 1 or local.ripple(sum0 / slab, sum1 / slab, sum2 / slab) < 3e-4):
            total = slab + at_zero
            out[local.LOG_MARGINAL, i] = math.log(total / se[i]) - shift - 0.5 * math.log(2 * math.pi)
            moments = kept / total, (lost + at_zero) / total, kept2 / total, (lost2 + at_zero) / total
            local.record(moments, slab / total if selects else math.nan, z[i], noise, out, i)
