"""Arrays as kernels want them."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


def kernel_input(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return `values` contiguous and read-only, copied only if they must be: one type compiles once."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def aligned_zeros(*shape: int) -> NDArray[np.float64]:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(math.prod(shape) + 8)
    return room[-room.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)
