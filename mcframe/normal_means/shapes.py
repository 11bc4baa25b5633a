"""A batch of data as rows: one for each replicate, whatever shape a model gives its values."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcframe.errors import InputError
from mcframe.shrinkage import checks


def as_rows(y: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(y, dtype=float).reshape(np.shape(y)[0], -1)


def like(rows: NDArray[np.float64], field: ArrayLike) -> NDArray[np.float64]:
    """Spread a scalar, a number for each replicate or an array for each over `rows`."""
    return np.broadcast_to(
        np.asarray(field, dtype=float).reshape(*np.shape(field)[:1] or (1,), -1), rows.shape
    )


def standard_errors(rows: NDArray[np.float64], sigma: Any) -> Any:
    """Return one positive number, or an array of them like `rows`."""
    if np.ndim(sigma) == 0:
        return checks.positive("sigma", sigma)
    if not (np.min(sigma) > 0 and np.max(sigma) < np.inf):
        raise InputError("sigma must hold positive numbers")
    return like(rows, sigma)
