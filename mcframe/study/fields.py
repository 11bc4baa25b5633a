"""The named values that a function has returned for a run of replicates."""

import copy
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcframe.contract import Lazy
from mcframe.errors import InputError

Positions = NDArray[np.intp]

_NUMBERS = (numbers.Real, np.bool_)
IMMUTABLE = frozenset({int, float, bool, str, np.float64, np.int64, np.bool_, type(None)})


def own(value: Any) -> Any:
    """Return a copy that a user's function may overwrite."""
    if type(value) in IMMUTABLE:
        return value
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value.copy("K")
    return copy.deepcopy(value)


def as_mapping(returned: Any, name: str) -> Mapping[str, Any]:
    """Check what a model or method has returned. None leaves every field out."""
    if returned is None:
        return {}
    if hasattr(returned, "_asdict"):
        return returned._asdict()
    if not isinstance(returned, Mapping):
        raise InputError(
            f'{name} must return a dict of named values, such as {{"estimate": ...}}, '
            f"not a {type(returned).__name__}"
        )
    return returned


def as_row(returned: Any, name: str) -> dict[str, Any]:
    """Keep one replicate's fields. Arrays are copied, because the function may fill the same ones again."""
    items = (returned if type(returned) is dict else as_mapping(returned, name)).items()
    return {k: v.copy("K") if type(v) is np.ndarray else np.nan if v is None else v for k, v in items}


def is_number(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in "biuf"
    return isinstance(value, _NUMBERS)


class Fields:
    """Fields for `size` replicates, which all have the same ones.

    If `listed`, each is a list with an item for each replicate. Otherwise it is what a batch function
    returned: an array with a leading axis of replicates, a scalar that holds for all, or a `Lazy` of either.
    """

    def __init__(self, size: int, values: Mapping[str, Any], listed: bool = False) -> None:
        self.size, self.values, self.listed = size, values, listed

    @classmethod
    def from_rows(cls, rows: Sequence[dict[str, Any] | None]) -> list[tuple[Positions, "Fields"]]:
        """Group the rows by which fields they have. None, for a failure, is in no group."""
        groups: dict[tuple[str, ...], list[int]] = {}
        for position, row in enumerate(rows):
            if row is not None:
                groups.setdefault(tuple(row), []).append(position)
        every: Any = rows
        return [
            (np.array(at), cls(len(at), {name: [every[i][name] for i in at] for name in names}, listed=True))
            for names, at in groups.items()
        ]

    def is_lazy(self, name: str) -> bool:
        return type(self.values[name]) is Lazy

    def column(self, name: str) -> Any:
        """Return a field as a batch function takes it."""
        value = self.values[name]
        if self.listed:
            return np.array(value)
        if type(value) is Lazy:
            value = value.value
        if type(value) in IMMUTABLE or np.ndim(value) == 0:
            return value
        if len(value) != self.size:
            raise InputError(f"a batch of {self.size} replicates gave {len(value)} values of {name!r}")
        return np.asarray(value)

    def items(self, name: str) -> Any:
        """Return a field as a sequence, with an item for each replicate."""
        if self.listed:
            return self.values[name]
        column = self.column(name)
        return column if np.ndim(column) else [column] * self.size

    def numbers(self, name: str) -> Any:
        """Return a field that is one number for each replicate, or None if it is something else."""
        if not self.listed:
            column = self.column(name)
            is_numeric = np.ndim(column) <= 1 and np.asarray(column).dtype.kind in "biuf"
            return column if is_numeric else None
        items = self.values[name]
        if all(issubclass(kind, _NUMBERS) for kind in set(map(type, items))):
            return np.array(items, dtype=float)
        if any(map(is_number, items)):
            return np.array([item if is_number(item) else np.nan for item in items], dtype=float)
        return None

    def take(self, which: Any) -> "Fields":
        """Return some of the replicates, given by a slice or by their positions."""
        chosen = range(self.size)[which] if isinstance(which, slice) else which
        if len(chosen) == self.size:
            return self
        if self.listed:
            return Fields(
                len(chosen), {k: [v[i] for i in chosen] for k, v in self.values.items()}, listed=True
            )

        def part(name: str) -> Any:
            column = self.column(name)
            return column[which] if isinstance(column, np.ndarray) and column.ndim else column

        def later(name: str) -> Lazy:
            return Lazy(lambda: part(name))

        return Fields(
            len(chosen), {name: later(name) if self.is_lazy(name) else part(name) for name in self.values}
        )

    def bytes_per_replicate(self) -> int:
        """Roughly, for listed fields."""
        return sum(
            max(8 * int(getattr(items[0], "size", 1)), _length(items[0])) for items in self.values.values()
        )


def _length(value: Any) -> int:
    return 32 * len(value) if isinstance(value, list | tuple | dict) else 0
