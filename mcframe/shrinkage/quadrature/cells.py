"""The pieces of z = |y| / sigma on which a function is one polynomial.

Cells are 1/4 wide up to z = 16, and then four to an octave. A block is four cells, and a set of blocks is
the bits of an integer. The block `BEYOND` stands for whatever no table covers.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from mcframe.jit import jit
from mcframe.shrinkage.arrays import aligned_zeros
from mcframe.shrinkage.family import Array

TERMS = 12
"""Coefficients of a summary in a cell."""
MOMENTS = 8
"""Coefficients of the log likelihood in a cell."""
BLOCK, BEYOND = 4, 62
CELLS = BLOCK * BEYOND
RUN = 256
"""Observations that are located at once."""

_EVEN = 64
_FAR_EDGES = np.outer(16 * 2.0 ** np.arange(BEYOND - _EVEN // BLOCK + 1), [1, 1.25, 1.5, 1.75]).ravel()
EDGES = np.r_[np.arange(_EVEN) / 4, _FAR_EDGES][: CELLS + 1]
REACH = float(EDGES[-1])

_ROOTS = chebyshev.chebpts1(TERMS)
NODES = (EDGES[:-1, None] + np.diff(EDGES)[:, None] * (_ROOTS + 1) / 2).reshape(BEYOND, BLOCK, TERMS)
"""Where each block's functions are evaluated."""

TO_CHEBYSHEV = np.linalg.inv(chebyshev.chebvander(_ROOTS, TERMS - 1)).T
TO_POWERS = np.array(
    [np.pad(chebyshev.cheb2poly(row), (0, TERMS - 1 - k)) for k, row in enumerate(np.eye(TERMS))]
)


@jit(inline=True, bare=True)
def locate(z: float) -> tuple[np.uint64, float]:
    """Return the cell of z, and its place there from −1 to 1."""
    if z < 16:
        cell = np.int64(4 * z)
        return np.uint64(cell), 8 * z - (2 * cell + 1)
    bits = np.float64(z).view(np.int64)  # the exponent and two bits of the fraction make the cell
    cell = min((bits >> 50) - (1023 + 4) * 4 + _EVEN, CELLS)
    return np.uint64(cell), (bits & ((1 << 50) - 1)) * 2.0**-49 - 1


class Located(NamedTuple):
    """The cells and places of a run of observations."""

    cells: NDArray[np.uint64]
    places: Array


def new_located() -> Located:
    """Allocate scratch space."""
    return Located(aligned_zeros(RUN).view(np.uint64), aligned_zeros(RUN))


@jit(inline=True, bare=True, fast=True)
def locate_run(y: Array, scale: float, out: Located) -> int:
    """Locate each |y| · scale, and return their blocks. Alone this vectorises, and nothing waits for it."""
    blocks = 0
    for i in range(y.size):
        cell, t = locate(abs(y[i]) * scale)
        out.cells[i], out.places[i], blocks = cell, t, blocks | 1 << np.int64(cell // np.uint64(BLOCK))
    return blocks


@jit(inline=True, bare=True, fast=True)
def polynomial(c: Array, at: np.uint64, t: float) -> float:
    """Evaluate the `TERMS` coefficients that start at c[at], as two interleaved chains."""
    square, even, odd = t * t, 0.0, 0.0
    for k in range(TERMS - 2, -1, -2):
        even, odd = even * square + c[at + np.uint64(k)], odd * square + c[at + np.uint64(k + 1)]
    return even + t * odd
