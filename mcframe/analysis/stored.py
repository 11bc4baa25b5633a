"""Reading a study's results in bounded memory: what was asked for, what is there and what is missing.

This takes what `mcframe.open` or `xarray.open_zarr` gives, any selection from it, or any Dataset with a
`replicate` dimension.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from mcframe.analysis.moments import Floats, Moments
from mcframe.errors import InputError, damage, unknown
from mcframe.study import marks

BLOCK = 1 << 21
"""How many values of one variable are in memory at a time, unless one stored chunk holds more."""

Observed = tuple[list[Floats], NDArray[np.bool_]]
"""Quantities to average, and which replicates have finished."""


def as_results(ds: xr.Dataset | xr.DataArray) -> xr.Dataset:
    """Check that `ds` holds replicates."""
    if isinstance(ds, xr.DataArray):
        ds = ds.to_dataset(name=ds.name or "value")
    if not isinstance(ds, xr.Dataset):
        raise InputError(f"expected a study's results, as mcframe.open gives them, not a {type(ds).__name__}")
    if "replicate" not in ds.dims:
        raise InputError("the results have no 'replicate' dimension to summarise over")
    return ds


def metric_names(ds: xr.Dataset, wanted: str | Iterable[str] | None = None) -> list[str]:
    """Return the metrics in `wanted`, or else all of them, in the study file's order."""
    names = sorted(str(name) for name, values in ds.data_vars.items() if "replicate" in values.dims)
    if wanted is None:
        return in_order(names, ds.attrs.get("study", {}).get("metrics") or [])
    wanted = [wanted] if isinstance(wanted, str) else list(dict.fromkeys(wanted))
    for name in wanted:
        if name not in names:
            raise unknown("metric", name, names)
    return wanted


def in_order(names: Sequence[str], order: Iterable[str]) -> list[str]:
    """Put first those `names` that `order` lists."""
    return list(dict.fromkeys([*(name for name in order if name in names), *names]))


def cell_dims(ds: xr.Dataset) -> list[str]:
    """Return the dimensions that a summary keeps: the method, then the factors in the study file's order."""
    of_results = (dim for values in ds.data_vars.values() for dim in values.dims)
    dims = [str(dim) for dim in dict.fromkeys([*of_results, *ds.dims]) if dim != "replicate"]
    return in_order(dims, ["method", *ds.attrs.get("study", {}).get("data", {})])


def position(ds: xr.Dataset, label: str) -> int:
    """Find a method, or name the nearest label."""
    labels = ds["method"].values.tolist() if "method" in ds.dims else []
    if label not in labels:
        raise unknown("method", label, map(str, labels))
    return labels.index(label)


@dataclass(frozen=True)
class Metric:
    """One result variable, with what is needed to read it."""

    values: xr.Variable
    trials: xr.Variable | None
    replicate: xr.Variable
    requested: xr.Variable

    @classmethod
    def of(cls, ds: xr.Dataset, name: str) -> "Metric":
        attrs, replicate = ds[name].attrs, ds["replicate"].variable.to_base_variable()
        requested = load(ds["requested"].variable) if "requested" in ds.coords else xr.Variable((), np.inf)
        if "methods" in attrs and "method" in ds.coords:
            applies = np.isin(ds["method"].values.astype(object), attrs["methods"])
            requested = requested.where(xr.Variable(ds["method"].dims, applies), 0)
        if (trials := attrs.get("trials")) and trials not in ds.variables:
            raise InputError(f"{name} is a ratio of sums, so it cannot be summarised without {trials!r}")
        return cls(ds[name].variable, ds[trials].variable if trials else None, replicate, requested)

    def read(self, block: "Block") -> Observed:
        """Return the values, or a pooled metric's events and trials, and which replicates have finished."""
        values = block.read(self.values)
        states = marks.state(values)
        finished = (states != marks.PENDING) & (block.read(self.replicate) < block.read(self.requested))
        if self.trials is None:
            return [values], finished
        empty = states == marks.NO_TRIALS
        trials = np.where(empty, 0, block.read(self.trials))
        finished = finished & ~((states == marks.VALUE) & np.isnan(trials))
        return [np.where(empty, 0, values * trials), trials], finished

    def asked(self, ds: xr.Dataset) -> NDArray[np.int64]:
        """Count the replicates that the study asks for in each cell of `ds`."""
        requested = self.requested.set_dims({dim: ds.sizes[dim] for dim in cell_dims(ds)})
        return np.searchsorted(np.sort(self.replicate.values), requested.values)

    def mean(self, means: Floats) -> tuple[Floats, list[Floats]]:
        """From the means of what `read` gives, return the metric's estimate and its gradient in them."""
        if self.trials is None:
            return means[0], [np.ones_like(means[0])]
        with np.errstate(all="ignore"):
            rate = means[0] / means[1]
            return rate, [1 / means[1], -rate / means[1]]


def load(variable: xr.Variable) -> xr.Variable:
    """Read a variable in this process, even if a Dask client is the default scheduler."""
    try:
        return variable.to_base_variable().compute(scheduler="threads")
    except ValueError as error:
        if "checksum" not in str(error):  # Zarr has no class for it
            raise
        raise damage("the store") from error


@dataclass(frozen=True)
class Block:
    """A box of cells and replicates. The replicate is its last dimension."""

    slices: dict[str, slice]

    def read(self, variable: xr.Variable) -> Floats:
        """Return the part of `variable` in this block, with an axis for each dimension of the block."""
        part = load(variable.isel(self.slices, missing_dims="ignore"))
        return part.set_dims(list(self.slices)).values


def _block_shape(ds: xr.Dataset, stored: xr.Variable) -> dict[str, int]:
    """Choose blocks made of whole chunks. They span the factors first, since sorting shuffles those."""
    dims = cell_dims(ds)
    chunks = {dim: max(sizes) for dim, sizes in stored.chunksizes.items()}
    chunks = chunks or stored.encoding.get("preferred_chunks") or {"replicate": 4096}
    sizes = {dim: max(ds.sizes[dim], 1) for dim in [*dims, "replicate"]}
    shape = {dim: max(min(chunks.get(dim, 1), size), 1) for dim, size in sizes.items()}
    for dim in [*reversed(dims), "replicate"]:
        shape[dim] = min(sizes[dim], shape[dim] * max(BLOCK // math.prod(shape.values()), 1))
    return shape


def gather(ds: xr.Dataset, stored: xr.Variable, observe: Callable[[Block], Observed]) -> Moments:
    """Return the moments of what `observe` reads, in each cell of `ds`, in blocks that suit `stored`."""
    shape = _block_shape(ds, stored)
    *cuts, runs = (
        [slice(start, start + step) for start in range(0, max(ds.sizes[dim], 1), step)]
        for dim, step in shape.items()
    )
    parts = []
    for box in itertools.product(*cuts):
        blocks = (Block(dict(zip(shape, (*box, run), strict=True))) for run in runs)
        moments = (Moments.of(*observe(block)) for block in blocks)
        parts.append((box, sum(moments, next(moments))))
    return Moments.assemble([ds.sizes[dim] for dim in cell_dims(ds)], parts)
