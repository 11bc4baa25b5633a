"""A prior's summaries as polynomials in z, one row for each value of the global parameter.

Rows and blocks are filled when first needed. Each is a pure function of the prior, so results never depend
on what was fitted before.
"""

import math
import threading
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcframe.jit import jit
from mcframe.shrinkage.arrays import aligned_zeros
from mcframe.shrinkage.family import Array, Family
from mcframe.shrinkage.hyperpriors import Hyperprior
from mcframe.shrinkage.quadrature import cells, local
from mcframe.shrinkage.quadrature.callback import ask
from mcframe.shrinkage.quadrature.cells import BEYOND, BLOCK, CELLS, MOMENTS, TERMS
from mcframe.shrinkage.quadrature.density import Density, on_lattice

Integers = NDArray[np.int64]

FILL = -1
"""In place of a replicate, asks for blocks of a row to be filled."""
LIKELIHOOD = 4
"""Beside the four summaries, the index of the errors of the shorter polynomials in `Rows.likelihood`."""
TOLERANCE = 2e-8

_ROWS, _HASH_BITS = 2048, 13
_FILLED, _ROUGH = range(2)
_ROUNDING = np.reshape([1e-12, 0, 4e-15, 1e-12, 1e-12], (5, 1, 1))  # relative errors that no method avoids


class Rows(NamedTuple):
    """What kernels see of a table."""

    slots: NDArray[np.int16]  # a hash table from x to 1 + its row; the last entry counts the rows
    keys: Array  # (row, 2): x and its log density
    blocks: Integers  # (row, 2): those that are filled, and those whose likelihood is inexact
    error: Array  # (row, summary, block)
    likelihood: Array  # (row, cell · MOMENTS)
    summary: Array  # (row, summary, cell · TERMS)
    answer: Array


class Table:
    """The rows of one prior under one hyperprior."""

    def __init__(self, family: Family, shape: dict[str, Any], hyperprior: Hyperprior) -> None:
        self._family, self._shape, self.hyperprior = family, shape, hyperprior
        self._density = lru_cache(_ROWS)(self._tabulate)
        self.rows = Rows(
            np.zeros((1 << _HASH_BITS) + 1, np.int16),
            np.zeros((_ROWS, 2)),
            np.zeros((_ROWS, 2), np.int64),
            np.zeros((_ROWS, 5, BEYOND + 1)),
            aligned_zeros(_ROWS, CELLS * MOMENTS),
            aligned_zeros(_ROWS, 4, CELLS * TERMS),
            np.zeros(1),
        )

    def density(self, x: float, largest: float = 1.0, least: float = 1.0) -> Density:
        """Return the prior at x, for |y| and standard errors up to `largest`, and errors down to `least`."""
        return self._density(
            x, cells.REACH if largest <= cells.REACH else 1e101, 1.0 if least > 1e-4 else 1e-101
        )

    def _tabulate(self, x: float, largest: float, least: float) -> Density:
        return on_lattice(self._family, float(self.hyperprior.value(x)), self._shape, largest, least)

    def exact(self, x: float, z: Array, se: Array | float = 1.0) -> Array:
        """Return the four summaries at x by direct quadrature."""
        return local.summarize(self.density(x, max(np.abs(z).max(initial=0), np.max(se)), np.min(se)), z, se)

    def fill(self, row: int, wanted: int) -> None:
        """Fit the polynomials of a row's `wanted` blocks, and estimate their errors from the last terms."""
        rows, x = self.rows, float(self.rows.keys[row, 0])
        rows.keys[row, 1] = self.hyperprior.log_density(x)
        rows.error[row, :, BEYOND] = math.inf
        rough = 1 << BEYOND
        if blocks := [block for block in range(BEYOND) if wanted >> block & 1]:
            z = cells.NODES[blocks]
            values = local.summarize(self.density(x), z.ravel()).reshape(4, *z.shape)
            level = values[..., :1]  # taken out first, so that rounding is relative to what varies
            series = (values - level) @ cells.TO_CHEBYSHEV
            series[..., :1] += level
            size, top = np.abs(series), z[..., -1]
            error = np.concatenate([size[..., -2:].sum(-1) / 4, size[:1, ..., MOMENTS:].sum(-1)])
            error = np.maximum(error - _ROUNDING * np.concatenate([size[..., 0], size[:1, ..., 0]]), 0)
            error[local.SHRINKAGE] *= np.maximum(top, 1)
            error[local.VARIANCE] /= np.sqrt(size[local.VARIANCE, ..., 0]) + 1e-150
            rows.error[row][:, blocks] = worst = error.max(-1)
            rough += sum(1 << block for block in np.compress(worst[LIKELIHOOD] > TOLERANCE, blocks).tolist())
            rows.summary[row].reshape(4, BEYOND, BLOCK, TERMS)[:, blocks] = series @ cells.TO_POWERS
            short = series[local.LOG_MARGINAL, ..., :MOMENTS] @ cells.TO_POWERS[:MOMENTS, :MOMENTS]
            rows.likelihood[row].reshape(BEYOND, BLOCK, MOMENTS)[blocks] = short
        rows.blocks[row] |= (wanted | 1 << BEYOND, rough)


def table(family: Family, shape: tuple[tuple[str, Any], ...], hyperprior: Hyperprior) -> Table:
    """Return this thread's table of a prior."""
    return _table(threading.get_ident(), family, shape, hyperprior)


@lru_cache(24)
def _table(thread: int, family: Family, shape: tuple[tuple[str, Any], ...], hyperprior: Hyperprior) -> Table:
    return Table(family, dict(shape), hyperprior)


@jit(inline=True, bare=True)
def find_row(rows: Rows, x: float, wanted: int) -> int:
    """Return the row of x, with the `wanted` blocks filled. It is valid until the next call."""
    index = rows.slots
    home = np.int64(
        (np.float64(x).view(np.uint64) >> np.uint64(20)) * np.uint64(0x9E3779B97F4A7C15)
        >> np.uint64(64 - _HASH_BITS)
    )
    place = home
    while index[place] != 0 and rows.keys[index[place] - 1, 0] != x:
        place = (place + 1) & ((1 << _HASH_BITS) - 1)
    row = index[place] - 1
    if row < 0:
        if index[-1] == _ROWS:  # full: start again
            for k in range(index.size):
                index[k] = 0
            place = home
        row = index[-1]
        index[place] = index[-1] = row + 1
        rows.keys[row, 0], rows.blocks[row, _FILLED], rows.blocks[row, _ROUGH] = x, 0, 0
    missing = wanted & ~rows.blocks[row, _FILLED]
    if missing != 0:
        ask(rows.answer, FILL, row, missing, 0.0)
    return row


@jit(inline=True, bare=True)
def rough_blocks(rows: Rows, row: int) -> int:
    """Return the blocks in which a row's likelihood misses the tolerance."""
    return rows.blocks[row, _ROUGH]
