"""Average a table's summaries over the components of each replicate's posterior.

The polynomials are averaged, a block at a time, and then evaluated once for each coordinate. Where their
error would pass the tolerance the result is NaN, for the caller to replace by direct quadrature.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numpy.typing import NDArray

from mcframe.jit import jit
from mcframe.shrinkage.arrays import aligned_zeros
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature.cells import (
    BEYOND,
    BLOCK,
    RUN,
    TERMS,
    Located,
    locate,
    locate_run,
    new_located,
    polynomial,
)
from mcframe.shrinkage.quadrature.likelihood import END, LARGEST, SCALE, SHARE, X
from mcframe.shrinkage.quadrature.local import SHRINKAGE, WEIGHT
from mcframe.shrinkage.quadrature.simd import add_four
from mcframe.shrinkage.quadrature.table import TOLERANCE, Rows, find_row

SIZE = BLOCK * TERMS
"""Coefficients in a block."""
SLICES = 1024
"""The most values of sigma in one posterior."""
ROUNDING = 4e-15
"""A difference in shrinkage that is only rounding, which a huge y would magnify."""

_CELL, _STOP, _TOTAL = range(TERMS, TERMS + 3)  # what is held of a slice, after its polynomial
_HELD = TERMS + 4
_MANY = 128


class Buffer(NamedTuple):
    """Scratch space."""

    mixed: Array
    errors: Array  # of each block
    located: Located


def new_buffer() -> Buffer:
    """Allocate scratch space."""
    return Buffer(
        aligned_zeros(max(SLICES * _HELD, (BEYOND + 1) * SIZE)), np.empty(BEYOND + 1), new_located()
    )


@jit(inline=True, bare=True)
def slice_end(components: Array, start: int, end: int) -> int:
    """Return the end of the run of components that share a sigma with the one at `start`."""
    stop = start + 1
    while stop < end and components[stop, SCALE] == components[start, SCALE]:
        stop += 1
    return stop


@jit(inline=True, bare=True, fast=True)
def _mix(
    rows: Rows,
    components: Array,
    summary: int,
    blocks: int,
    part: tuple[int, int, int],
    mixed: Array,
    errors: Array,
) -> float:
    """Sum the components' polynomials in some blocks, and return the sum of their shares.

    `part` says which coefficients: from where in a block, how many, and how far apart in `mixed` blocks lie.
    """
    (first, size, stride), total = part, 0.0
    low, high = int(trailing_zeros(blocks)), 64 - leading_zeros(blocks)
    for block in range(low, high):
        errors[block] = math.inf if block == BEYOND else 0.0
        for j in range(size if blocks >> block & 1 else 0):
            mixed[np.uint64(block * stride + j)] = 0.0
    for k in range(len(components)):
        row, share = find_row(rows, components[k, X], blocks), components[k, SHARE]
        source, error, total = rows.summary[row, summary], rows.error[row, summary], total + share
        for block in range(low, min(high, BEYOND)):
            if blocks >> block & 1:
                for j in range(0, size, 4):
                    add_four(mixed, block * stride + j, source, block * SIZE + first + j, share)
                errors[np.uint64(block)] += abs(share) * error[np.uint64(block)]
    for block in range(low, high):
        for j in range(size if errors[block] > TOLERANCE * (total + 0.05) else 0):
            mixed[np.uint64(block * stride + j)] = math.nan
    return total


@jit(bare=True, fast=True)
def average(
    rows: Rows, components: Array, results: Array, y: Array, summary: int, buffer: Buffer, out: Array
) -> bool:
    """Add the posterior mean of a summary to `out`. Return whether it is complete, with no NaN."""
    start, check, (mixed, errors, located) = 0, 0.0, buffer
    for r in range(len(y)):
        end = int(results[r, END])
        while start < end:
            stop, ready = slice_end(components, start, end), 0
            for first in range(0, y.shape[1], RUN):
                values, sums = y[r][first : first + RUN], out[r][first:]
                missing = locate_run(values, components[start, SCALE], located) & ~ready
                if missing:
                    _mix(rows, components[start:stop], summary, missing, (0, SIZE, SIZE), mixed, errors)
                    ready |= missing
                for i in range(values.size):
                    sums[i] += polynomial(mixed, located.cells[i] * np.uint64(TERMS), located.places[i])
            start = stop
        for value in out[r]:
            check += value
    return not math.isnan(check)


@jit(bare=True, fast=True)
def spread(rows: Rows, components: Array, results: Array, y: Array, shrinkage: Array, out: Array) -> None:
    """Add to `out` the variance between components of the factor whose mean is `shrinkage`."""
    start = 0
    for r in range(len(y)):
        values, end = y[r], int(results[r, END])
        for k in range(start, end):
            ready, row, scale, share = 0, 0, components[k, SCALE], components[k, SHARE]
            for i in range(values.size):
                cell, t = locate(abs(values[i]) * scale)
                block = np.int64(cell) // BLOCK
                if not ready >> block & 1:
                    row, ready = find_row(rows, components[k, X], 1 << block), ready | 1 << block
                if block < BEYOND:
                    gap = (
                        polynomial(rows.summary[row, SHRINKAGE], cell * np.uint64(TERMS), t) - shrinkage[r, i]
                    )
                    out[r, i] += 0.0 if abs(gap) < ROUNDING else share * gap * gap
        start = end


@jit(inline=True, bare=True, fast=True)
def _weight(rows: Rows, components: Array, rough: int, size: float, buffer: Buffer) -> float:
    """Return the weight at |y| = `size`. A slice's polynomial is held for as long as it stays in its cell."""
    start, at, weight, total = 0, 0, 0.0, 0.0
    while start < len(components):
        held = buffer.mixed[at:]
        (cell, t), stop = locate(size * components[start, SCALE]), int(held[_STOP])
        if held[_CELL] != cell:
            middle = (start + stop) // 2
            part = components[middle : middle + 1] if rough else components[start:stop]
            block, within = divmod(np.int64(cell), BLOCK)
            held[_CELL] = cell
            held[_TOTAL] = _mix(
                rows, part, WEIGHT, 1 << block, (within * TERMS, TERMS, 0), held, buffer.errors
            )
        weight, total = weight + polynomial(held, np.uint64(0), t), total + held[_TOTAL]
        start, at = stop, at + _HELD
    return weight / total


@jit(inline=True, bare=True, fast=True)
def _cut(rows: Rows, components: Array, top: float, buffer: Buffer) -> float:
    """Return the |y| at which the weight is 1/2, or else `top` or −1; NaN if the table cannot tell.

    This is the secant method on the log odds against y², which are nearly linear, kept within a bracket.
    Among many components, the middle one of each slice first finds the root roughly.
    """
    start, end, mode, mixed = 0, 0, 0, buffer.mixed
    while start < len(components):
        stop = slice_end(components, start, len(components))
        middle = (start + stop) // 2
        mode = middle if components[middle, SHARE] > components[mode, SHARE] else mode
        mixed[end + _STOP], start, end = stop, stop, end + _HELD
    sigma = 1 / components[mode, SCALE]
    cut, run = min(3.2 * sigma, top), 2 * sigma * sigma
    for rough in range(len(components) > _MANY, -1, -1):
        for at in range(0, end, _HELD):
            mixed[at + _CELL] = -1
        low, high, cut, previous, previous_odds = -1.0, math.inf, max(cut, 0.0), 0.0, 0.0
        for attempt in range(200):
            weight = _weight(rows, components, rough, cut, buffer)
            if math.isnan(weight):
                return math.nan
            low, high = (low, cut) if weight > 0.5 else (cut, high)
            if high == 0 or low == top:
                cut = low
                break
            odds = math.log(max(weight, 1e-300) / max(1 - weight, 1e-16))
            if attempt:
                run = (cut - previous) * (cut + previous) / (odds - previous_odds)
            previous, previous_odds = cut, odds
            cut = min(math.sqrt(max(cut * cut - odds * run, 0.0)), top, 2 * cut + 4 * sigma)
            if abs(odds) < 0.01 if rough else abs(cut - previous) < 1e-9 * previous and abs(odds) < 1e-6:
                break
            if not low < cut < high or attempt > 12:
                cut = 0.0 if low < 0 else min(top, (low + high) / 2, 4 * low + 4 * sigma)
                if cut in (low, high):
                    break
    return cut


@jit(bare=True, fast=True)
def decide(
    rows: Rows,
    components: Array,
    results: Array,
    y: Array,
    buffer: Buffer,
    cuts: Array,
    out: NDArray[np.bool_],
) -> None:
    """Reject where the weight exceeds 1/2. It rises with |y|, so one root for each replicate settles that.

    The roots go into `cuts`; NaN means that the replicate is undecided.
    """
    end = 0
    for r in range(len(y)):
        first, end, values, rejected = end, int(results[r, END]), y[r], out[r]
        cut = cuts[r] = (
            _cut(rows, components[first:end], results[r, LARGEST], buffer) if end > first else math.nan
        )
        for i in range(values.size):
            rejected[i] = abs(values[i]) > cut
