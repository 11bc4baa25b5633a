"""One array type for what kernels read, so that each is compiled once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


def kernel_input(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return `values` contiguous and read-only, copied only if they must be."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view
