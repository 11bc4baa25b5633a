"""All of a store but its results: metadata and coordinates, as the bytes of each file."""

import itertools
import json
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import zarr
from numpy.typing import NDArray

from mcframe.errors import InputError
from mcframe.study import levels
from mcframe.study.spec import Spec
from mcframe.study.store.chunks import ENCODING, Integers
from mcframe.study.store.files import ROOT
from mcframe.study.store.ledger import FORMAT, Ledger

UNKNOWN = -1
"""What `requested` reads as where its chunk has gone missing."""

_LEVELS_IN_A_CHUNK, _REPLICATES_IN_A_CHUNK = 4096, 1 << 20
_BOXES_IN_A_CHUNK = 1 << 16


def axis_values(axis: Sequence[Any]) -> NDArray[Any]:
    """Return the levels of an axis as they are stored."""
    if levels.kind(axis[0]) == "strings":
        return np.array(axis, dtype=np.dtypes.StringDType())
    return np.array(axis)


def formula_values(spec: Spec, ledger: Ledger) -> dict[str, tuple[list[str], NDArray[np.float64]]]:
    """Evaluate each formula over the stored levels of the factors that it uses."""
    found = {}
    for name, formula in spec.formulas.items():
        dims = [factor for factor in ledger.factors if factor in spec.factors_of(formula)]
        values = np.full([len(ledger.axes[dim]) for dim in dims], np.nan)
        for index, chosen in enumerate(itertools.product(*(ledger.axes[dim] for dim in dims))):
            with suppress(InputError, ValueError, OverflowError):  # a cell that is excluded or was dropped
                values.flat[index] = spec.value(formula, dict(zip(dims, chosen, strict=True)))
        found[name] = dims, values
    return found


def build(ledger: Ledger, requested: Integers, formulas: Mapping[str, Any]) -> dict[str, bytes]:
    """Return the files, with no attributes on the group yet.

    Whatever is written over an earlier version leaves that readable until the commit: chunk shapes never
    change, and an axis of integers that gains a fraction moves to files with other names.
    """
    memory: dict[str, Any] = {}
    group = zarr.create_group(memory)
    dims = [*ledger.axes, "replicate"]
    shape = [*map(len, ledger.axes.values()), ledger.replicates]

    def coordinate(name: str, over: list[str], values: NDArray[Any], chunks: Any, **options: Any) -> None:
        fill = {"f": np.nan, "i": UNKNOWN}.get(values.dtype.kind)
        group.create_array(
            name,
            data=values,
            chunks=tuple(chunks),
            dimension_names=over,
            fill_value=fill,
            **ENCODING | options,
        )

    for name, axis in ledger.axes.items():
        values = axis_values(axis)
        keys = {"name": "v2" if values.dtype.kind == "f" else "default", "separator": "."}
        coordinate(name, [name], values, [_LEVELS_IN_A_CHUNK], chunk_key_encoding=keys)
    coordinate("replicate", ["replicate"], np.arange(ledger.replicates), [_REPLICATES_IN_A_CHUNK])
    steps = _cell_chunks(ledger)
    coordinate("requested", dims[:-1], requested.reshape(shape[:-1]), [steps[dim] for dim in dims[:-1]])
    for name, (over, values) in formulas.items():
        coordinate(name, over, values, [steps[dim] for dim in over])
    for name, variable in ledger.variables.items():
        described = {"methods": variable.methods, "bounds": variable.bounds, "trials": variable.trials}
        group.create_array(
            name,
            shape=shape,
            chunks=tuple(ledger.chunks),
            dtype="float64",
            fill_value=np.nan,
            dimension_names=dims,
            attributes={key: value for key, value in described.items() if value is not None},
            **ENCODING,
        )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "not part of the specification"
        zarr.consolidate_metadata(memory)
    return {key: buffer.to_bytes() for key, buffer in memory.items()}


def with_attributes(root: bytes, ledger: Ledger, attributes: Mapping[str, Any]) -> dict[str, bytes]:
    """Return the group's file with these attributes and this ledger."""
    attributes = {"mcframe_format": FORMAT, **attributes, "ledger": msgspec.to_builtins(ledger)}
    return {ROOT: json.dumps(json.loads(root) | {"attributes": attributes}).encode()}


def _cell_chunks(ledger: Ledger) -> dict[str, int]:
    """Chunks for arrays with one value a cell: the results' own, widened evenly."""
    steps = dict(zip(ledger.axes, ledger.chunks, strict=False))
    for dim in list(reversed(steps)) * 4:
        if 2 * np.prod(list(steps.values())) <= _BOXES_IN_A_CHUNK:
            steps[dim] *= 2
    return steps
