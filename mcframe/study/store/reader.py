"""Opening a store for analysis, and asking how far it has got. Readers take no lock."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr

from mcframe.errors import damage
from mcframe.study import levels
from mcframe.study.store import files, ledger, scan, structure
from mcframe.study.store.chunks import Chunks, Integers
from mcframe.study.store.ledger import Ledger

if TYPE_CHECKING:
    import xarray as xr


def _requested(store: Path, group: zarr.Group, record: Ledger) -> Integers:
    try:
        requested = np.asarray(group["requested"][...])  # type: ignore[index]
    except (ValueError, RuntimeError) as error:
        raise damage(store) from error
    if (requested == structure.UNKNOWN).any():
        raise damage(store)
    return np.minimum(requested, record.replicates)  # it may be a growth ahead


def _open(store: Path) -> tuple[dict[str, Any], Ledger, Integers]:
    """Read the attributes and the shapes from one and the same commit."""
    while True:
        attributes, record = ledger.read(store)
        group = zarr.open_group(store, mode="r", use_consolidated=True)
        if group.attrs["ledger"] == attributes["ledger"]:
            return attributes, record, _requested(store, group, record)


def dataset(store: Path) -> "xr.Dataset":
    """Return what the study last asked for, lazily, with every index sorted."""
    import xarray as xr

    while True:
        attributes, record, requested = _open(store)
        indexes = [*record.axes, "replicate", "requested"]
        ds = xr.open_zarr(store.absolute(), consolidated=True, chunks={}, drop_variables=indexes)
        if ds.attrs["ledger"] == attributes["ledger"]:
            break
    study = attributes["study"]
    feeds = {label: record.methods[label].feeds for label in study["methods"]}
    trials = [record.variables[name].trials for name in study["metrics"]]
    shown = {*study["metrics"], *trials, *(name for names in feeds.values() for name in names)}
    ds = ds.drop_vars(record.variables.keys() - shown)
    formulas = [name for name, value in study["data"].items() if isinstance(value, str)]
    try:
        ds = ds.assign_coords({name: ds[name].variable.compute(scheduler="sync") for name in formulas})
    except (ValueError, RuntimeError) as error:
        raise damage(store) from error
    axes = {
        name: np.array(axis, dtype=object if isinstance(axis[0], str) else None)
        for name, axis in record.axes.items()
    }
    ds = ds.assign_coords(
        {**axes, "requested": (list(axes), requested), "replicate": np.arange(record.replicates)}
    )
    wanted = {"method": list(study["methods"])} | {name: study["data"][name] for name in record.factors}
    for name, axis in record.axes.items():
        place = {level: index for index, level in enumerate(axis)}
        order = [place[levels.canonical(level)] for level in sorted(wanted[name])]
        if order != list(range(len(axis))):
            ds = ds.isel({name: order})
    asked = ds["requested"].variable
    ds = ds.isel(replicate=slice(int(asked.max())))
    for name in record.variables.keys() & set(filter(None, shown)):
        applies = xr.Variable("method", [name in feeds[label] for label in ds["method"].values])
        stray = set(record.variables[name].methods).intersection(
            label for label in feeds if name not in feeds[label]
        )
        values = ds[name].variable
        if stray or asked.min() < asked.max():
            limit = (asked * applies).chunk({dim: values.chunksizes[dim] for dim in asked.dims})
            replicate = (
                ds["replicate"].variable.to_base_variable().chunk(replicate=values.chunksizes["replicate"])
            )
            values = values.where(replicate < limit)
        values.attrs = ds[name].attrs | {"methods": [label for label in feeds if name in feeds[label]]}
        ds = ds.assign_coords({name: values}) if name in ds.coords else ds.assign({name: values})
    del ds.attrs["ledger"]
    return ds.transpose("method", *(name for name in study["data"] if name in record.axes), "replicate")


@dataclass(frozen=True)
class Status:
    """For each method, the replicates that are asked for and their tally; and who is writing, if anyone."""

    attributes: dict[str, Any]
    cells: int
    methods: dict[str, tuple[int, scan.Tally]]
    holder: str | None


def status(store: Path) -> Status:
    attributes, record, requested = _open(store)
    requested = requested.reshape(len(requested), -1)
    rows = {label: record.axes["method"].index(label) for label in attributes["study"]["methods"]}
    feeds = {row: record.methods[label].feeds for label, row in rows.items()}
    tallies = scan.scan(Chunks(store, record), requested, feeds)
    methods = {label: (int(requested[row].sum()), tallies[row]) for label, row in rows.items()}
    return Status(attributes, int(requested.any(axis=0).sum()), methods, files.holder(store))
