"""Checks of options and data. Each returns the value in a plain form, or raises an error naming the key."""

import math
from collections.abc import Callable, Collection
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcframe.errors import InputError, unknown


def number(key: str, value: Any, wanted: str, holds: Callable[[float], bool]) -> float:
    """Return `value` as a finite float for which `holds` is true; `wanted` says so in words."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and abs(value) <= np.finfo(float).max.item() and holds(float(value))):
        raise InputError(f"{key} must be {wanted}, not {value!r}")
    return float(value)


def finite(key: str, value: Any) -> float:
    """Accept any finite number."""
    return number(key, value, "a finite number", math.isfinite)


def positive(key: str, value: Any) -> float:
    """Accept a finite number above 0."""
    return number(key, value, "a positive number", lambda x: x > 0)


def non_negative(key: str, value: Any) -> float:
    """Accept a finite number that is 0 or more."""
    return number(key, value, "a number that is 0 or more", lambda x: x >= 0)


def probability(key: str, value: Any) -> float:
    """Accept a number strictly between 0 and 1."""
    return number(key, value, "a number strictly between 0 and 1", lambda x: 0 < x < 1)


def count(key: str, value: Any, least: int = 1) -> int:
    """Accept a whole number, however it is written (200, 200.0 or 2e2)."""
    return int(
        number(key, value, f"a whole number, {least} or more", lambda x: x >= least and x.is_integer())
    )


def word(key: str, value: Any, words: Collection[str]) -> str:
    """Accept one of `words`."""
    if not isinstance(value, str) or value not in words:
        raise unknown(key, value, words)
    return value


def word_or(check: Callable[[str, Any], float], key: str, value: Any, words: Collection[str]) -> Any:
    """Accept one of `words`, or a number that passes `check`."""
    return word(key, value, words) if isinstance(value, str) else check(key, value)


def _numbers(key: str, values: ArrayLike) -> NDArray[np.float64]:
    if np.iscomplexobj(values):
        raise InputError(f"{key} must hold real numbers, not complex ones")
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(float), np.nan)
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{key} must hold numbers: {error}") from None


def _refuse_first(key: str, values: NDArray[np.float64], bad: NDArray[np.bool_], wanted: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise InputError(f"{key} must be {wanted}, but row {row + 1} (index {row}) is {values[row]}")


def observations(y: ArrayLike, key: str = "y") -> NDArray[np.float64]:
    """Accept a number or a vector, with NaN for what is missing."""
    values = np.atleast_1d(_numbers(key, y))
    if values.ndim != 1 or values.size == 0:
        raise InputError(f"{key} must be a vector with at least one value, but has the shape {values.shape}")
    _refuse_first(key, values, np.isinf(values), "finite")
    return values


def standard_errors(sigma: ArrayLike, m: int) -> NDArray[np.float64]:
    """Accept one standard error for all `m` rows, or one for each: 0 if exact, NaN if missing."""
    if np.ndim(sigma) == 0:
        return np.broadcast_to(non_negative("sigma", sigma), m)
    values = observations(sigma, "sigma")
    if values.size != m:
        raise InputError(f"sigma must be one number, or one for each of the {m} rows, not {values.size}")
    _refuse_first("sigma", values, values < 0, "0 or more")
    return values
