"""The kernels that score decisions. Rows are replicates, and true-or-false values are bytes."""

import numpy as np
from numpy.typing import NDArray

from mcframe.jit import jit

_TILE = 2048  # stays in the fastest cache, and its counts fit 16 bits, so that 16 are added at once


@jit
def count_outcomes(reject: NDArray[np.uint8], signal: NDArray[np.uint8], counts: NDArray[np.float64]) -> None:
    """Add each row's false rejections, rejections and signals to the three rows of `counts`."""
    for row in range(reject.shape[0]):
        for start in range(0, reject.shape[1], _TILE):
            rejected, true = reject[row, start : start + _TILE], signal[row, start : start + _TILE]
            false = rejections = signals = np.uint16(0)
            for i in range(rejected.size):
                false = np.uint16(false + np.uint16(rejected[i] > true[i]))
                rejections = np.uint16(rejections + rejected[i])
                signals = np.uint16(signals + true[i])
            counts[0, row] += false
            counts[1, row] += rejections
            counts[2, row] += signals


@jit(inline=True, fast=True)
def _certainty(log_odds: float) -> float:
    """Return |2ω − 1|, which is tanh(|log odds| / 2), by arithmetic that vectorises."""
    x = min(abs(log_odds), 40.0) / 256
    expm1 = x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x / 5040))))))
    for _ in range(8):
        expm1 *= expm1 + 2  # doubles the argument
    return expm1 / (expm1 + 2)


@jit(fast=True)
def sum_regret(
    reject: NDArray[np.uint8], y: NDArray[np.float64], cut: float, slope: float, total: NDArray[np.float64]
) -> None:
    """Add to `total` each row's sum of |2ω − 1| over the decisions that differ from y² > cut."""
    differs, found = np.empty(_TILE, np.uint8), np.empty(_TILE + 1)
    eights = differs.view(np.uint64)
    for row in range(y.shape[0]):
        for start in range(0, y.shape[1], _TILE):
            rejected, values = reject[row, start : start + _TILE], y[row, start : start + _TILE]
            for i in range(values.size):
                differs[i] = rejected[i] ^ np.uint8(values[i] * values[i] > cut)
            n = 0
            for eight in range((values.size + 7) >> 3):  # differences are mostly rare, so skip by words
                if eights[eight]:
                    for i in range(8 * eight, min(8 * eight + 8, values.size)):
                        found[np.uint64(n)] = values[np.uint64(i)]
                        n += differs[np.uint64(i)]
            subtotal = 0.0
            for i in range(n):
                subtotal += _certainty(slope * (found[i] * found[i] - cut))
            total[row] += subtotal
