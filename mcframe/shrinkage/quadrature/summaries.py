"""Average a table's summaries over the components of each replicate's posterior.

The polynomials are averaged, a block at a time, and then evaluated once for each coordinate. Where their
error would pass the tolerance the result is NaN, for the caller to replace by direct quadrature.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mcframe.jit import jit
from mcframe.shrinkage.family import Array
from mcframe.shrinkage.quadrature.cells import BEYOND, BLOCK, TERMS, locate, polynomial
from mcframe.shrinkage.quadrature.likelihood import END, LARGEST, SCALE, SHARE, X
from mcframe.shrinkage.quadrature.local import SHRINKAGE, WEIGHT
from mcframe.shrinkage.quadrature.table import TOLERANCE, Rows, find_row

SIZE = BLOCK * TERMS
"""Coefficients in a block."""
SLICES = 1024
"""The most values of sigma in one posterior."""
ROUNDING = 4e-15
"""A difference in shrinkage that is only rounding, which a huge y would magnify."""


def new_buffer() -> Array:
    """Allocate the scratch space `mixed`."""
    return np.empty(SLICES * (SIZE + 2))


@jit(inline=True, bare=True)
def slice_end(components: Array, start: int, end: int) -> int:
    """Return the end of the run of components that share a sigma with the one at `start`."""
    stop = start + 1
    while stop < end and components[stop, SCALE] == components[start, SCALE]:
        stop += 1
    return stop


@jit(inline=True, bare=True, fast=True)
def _mix(
    rows: Rows, components: Array, start: int, stop: int, summary: int, block: int, mixed: Array, at: int
) -> None:
    for j in range(SIZE):
        mixed[np.uint64(at + j)] = 0.0
    error, total = 0.0, 0.0
    for k in range(start, stop if block < BEYOND else start):
        row, share = find_row(rows, components[k, X], 1 << block), components[k, SHARE]
        source = rows.summary[row, summary]
        for j in range(SIZE):
            mixed[np.uint64(at + j)] += share * source[np.uint64(block * SIZE + j)]
        error, total = error + abs(share) * rows.error[row, summary, block], total + share
    if block == BEYOND or error > TOLERANCE * (total + 0.05):
        for j in range(SIZE):
            mixed[np.uint64(at + j)] = math.nan


@jit(bare=True, fast=True)
def average(
    rows: Rows, components: Array, results: Array, y: Array, summary: int, mixed: Array, out: Array
) -> bool:
    """Add the posterior mean of a summary to `out`. Return whether it is complete, with no NaN."""
    start, check = 0, 0.0
    for r in range(len(y)):
        values, sums, end = y[r], out[r], int(results[r, END])
        while start < end:
            stop, scale, ready = slice_end(components, start, end), components[start, SCALE], 0
            for i in range(values.size):
                cell, t = locate(abs(values[i]) * scale)
                block = np.int64(cell) // BLOCK
                if not ready >> block & 1:
                    _mix(rows, components, start, stop, summary, block, mixed, block * SIZE)
                    ready, check = ready | 1 << block, check + mixed[block * SIZE]
                sums[i] += polynomial(mixed, cell * np.uint64(TERMS), t)
            start = stop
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


@jit(bare=True, fast=True)
def decide(
    rows: Rows, components: Array, results: Array, y: Array, mixed: Array, cuts: Array, out: NDArray[np.bool_]
) -> None:
    """Reject where the weight exceeds 1/2. It rises with |y|, so one root for each replicate settles that.

    The roots go into `cuts`; NaN means that the replicate is undecided.
    """
    end, held = 0, mixed[SLICES * SIZE :]
    for r in range(len(y)):
        first, end, top = end, int(results[r, END]), results[r, LARGEST]
        mode = first
        for k in range(first, end):
            mode = k if components[k, SHARE] > components[mode, SHARE] else mode
        sigma = 1 / components[mode, SCALE] if end > first else math.nan
        # The secant method on the log odds against y², which are nearly linear, kept within a bracket.
        low, high, cut, previous, previous_odds = -1.0, math.inf, min(3.2 * sigma, top), 0.0, 0.0
        for attempt in range(200 if end > first else 0):
            start, weight, s = first, 0.0, 0
            while start < end:
                cell, t = locate(cut * components[start, SCALE])
                block = np.int64(cell) // BLOCK
                if attempt == 0:
                    held[2 * s], held[2 * s + 1] = -1, slice_end(components, start, end)
                stop = int(held[2 * s + 1])
                if held[2 * s] != block:
                    _mix(rows, components, start, stop, WEIGHT, block, mixed, s * SIZE)
                    held[2 * s] = block
                weight += polynomial(mixed, np.uint64(s * SIZE + (np.int64(cell) - block * BLOCK) * TERMS), t)
                start, s = stop, s + 1
            if math.isnan(weight):
                cut = math.nan
                break
            low, high = (low, cut) if weight > 0.5 else (cut, high)
            if high == 0 or low == top:
                cut = low
                break
            odds = math.log(max(weight, 1e-300) / max(1 - weight, 1e-16))
            run = (
                (cut - previous) * (cut + previous) / (odds - previous_odds) if attempt else 2 * sigma * sigma
            )
            previous, previous_odds = cut, odds
            cut = min(math.sqrt(max(cut * cut - odds * run, 0.0)), top, 2 * cut + 4 * sigma)
            if abs(cut - previous) < 1e-9 * previous and abs(odds) < 1e-6:
                break
            if not low < cut < high or attempt > 12:
                cut = 0.0 if low < 0 else min(top, (low + high) / 2, 4 * low + 4 * sigma)
                if cut in (low, high):
                    break
        cuts[r] = cut if end > first else math.nan
        values, rejected = y[r], out[r]
        for i in range(values.size):
            rejected[i] = abs(values[i]) > cut
