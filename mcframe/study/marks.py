"""Why a stored value is missing: the lowest byte of its NaN says (see the format's specification)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

PENDING, FAILED, RETURNED_NAN, NO_TRIALS, VALUE = range(5)
_QUIET_NAN = 0x7FF8000000000000


def mark(reason: int) -> np.float64:
    """Return the NaN that stands for `reason`."""
    return np.uint64(_QUIET_NAN | reason).view(np.float64)


def state(values: ArrayLike) -> NDArray[np.uint8]:
    """Return `VALUE`, `PENDING`, `FAILED`, `RETURNED_NAN` or `NO_TRIALS` for each stored value."""
    numbers: NDArray[Any] = np.asarray(values, dtype=np.float64)
    states = np.full(numbers.shape, VALUE, dtype=np.uint8)
    missing = np.isnan(numbers)
    reason = numbers[missing].view(np.uint64) ^ np.uint64(_QUIET_NAN)
    states[missing] = np.where(reason < VALUE, reason, PENDING)
    return states
