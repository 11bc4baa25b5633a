"""`exp` and `log` in plain arithmetic, which vectorises. Numba calls the C library's one by one."""

import math

import numpy as np

from mcframe.jit import jit

_LOG_2 = math.log(2)
_ONE, _ROOT_HALF = (int(np.float64(x).view(np.int64)) for x in (1, math.sqrt(0.5)))
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ATANH_SERIES = tuple(1 / k for k in range(19, 0, -2))


@jit(inline=True, fast=True)
def exp(x: float) -> float:
    """Return eˣ to 13 digits, with x held within ±700."""
    x = x if x > -700.0 else -700.0
    x = x if x < 700.0 else 700.0
    twos = np.floor(x * (1 / _LOG_2) + 0.5)
    rest, series = x - twos * _LOG_2, 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int64((np.int64(np.int32(twos)) << 52) + _ONE).view(np.float64)


@jit(inline=True)
def split(x: float) -> tuple[float, int]:
    """Write a positive normal number as a mantissa in [√½, √2) times a power of 2."""
    word = np.float64(x).view(np.int64)
    twos = (word - _ROOT_HALF) >> 52
    return np.int64(word - (twos << 52)).view(np.float64), twos


@jit(inline=True, fast=True)
def log(x: float) -> float:
    """Return the logarithm of a positive normal number, to 15 digits."""
    mantissa, twos = split(x)
    ratio, series = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return 2 * ratio * series + np.int32(twos) * _LOG_2
