"""Values in a study, in the one form that makes 200, 200.0 and 2e2 the same."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mcframe.errors import InputError

Level = int | float | bool | str

_EXACT_INTEGERS = 2**53


def canonical(value: Any) -> Any:
    """Return `value` with NumPy's scalars as Python's, and whole floats as integers."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer() and abs(value) <= _EXACT_INTEGERS:
        return int(value)
    if type(value) in (list, tuple):
        return type(value)(map(canonical, value))
    if type(value) is dict:
        return {key: canonical(item) for key, item in value.items()}
    return value


def kind(level: Any) -> str | None:
    """Say what sort of level this is, or return None if it cannot be one."""
    if isinstance(level, bool):
        return "booleans"
    if isinstance(level, str):
        return "strings"
    return "numbers" if isinstance(level, int | float) and level == level else None


def as_list(given: Any) -> list[Any] | None:
    """Return the items of a list, range, array or series, or None for anything else."""
    if isinstance(given, str | bytes | Mapping) or not hasattr(given, "__len__"):
        return None
    return None if getattr(given, "ndim", 1) == 0 else list(given)


def read(key: str, given: Any) -> tuple[Level, ...]:
    """Return the levels of the factor `key`, which is given one level or a list of them."""
    listed = as_list(given)
    levels = [canonical(level) for level in ([given] if listed is None else listed)]
    if not levels:
        raise InputError(f"{key}: the list of levels is empty")
    seen = set()
    for level in levels:
        if kind(level) is None:
            raise InputError(f"{key}: a level must be a number, a string or a boolean, not {level!r}")
        if kind(level) != kind(levels[0]):
            raise InputError(f"{key}: the levels mix {kind(levels[0])} and {kind(level)} ({level!r})")
        if isinstance(level, int) and abs(level) > _EXACT_INTEGERS:
            raise InputError(f"{key}: {level} is too large an integer to store exactly; the limit is 2**53")
        if level in seen:
            raise InputError(f"{key}: the level {level!r} is listed twice")
        seen.add(level)
    return tuple(levels)


def of_cell(factors: Mapping[str, Sequence[Level]], cell: int) -> dict[str, Level]:
    """Return each factor's level in a cell. Cells are numbered with the last factor fastest."""
    found = dict.fromkeys(factors, 0)
    for name in reversed(found):
        cell, found[name] = divmod(cell, len(factors[name]))
    return {name: factors[name][position] for name, position in found.items()}


def whole(key: str, given: Any, least: int) -> int:
    """Return a setting that must be a whole number."""
    value = canonical(given)
    if type(value) is not int or value < least:
        raise InputError(f"{key} must be a whole number of at least {least}, not {given!r}")
    return value


def positive(key: str, given: Any) -> float:
    """Return a setting that must be a positive number."""
    value = canonical(given)
    if kind(value) != "numbers" or not 0 < value < math.inf:
        raise InputError(f"{key} must be a positive number, not {given!r}")
    return float(value)


def text(value: Any) -> str:
    """Write a value as it is typed in a label or on the command line."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(text, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(getattr(value, "__name__", value))


def describe(cell: Mapping[str, Any]) -> str:
    """Name a cell in a message."""
    return ", ".join(f"{name} = {text(level)}" for name, level in cell.items())


def like(example: Level, given: Any) -> Any:
    """Return `given` as a level of the same kind as `example`, reading it if it is text."""
    if isinstance(given, str) and kind(example) == "booleans":
        return {"true": True, "false": False}.get(given.lower(), given)
    if isinstance(given, str) and kind(example) == "numbers":
        with suppress(ValueError):
            given = float(given)
    return canonical(given)
