"""The coordinates of summaries: a study's methods, factors and formulas, and the counts beside them."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcframe.analysis import formats, stored
from mcframe.errors import InputError, unknown

ASIDES = ("pending", "unconverged")
"""Counts that qualify a summary. They are coordinates, so they follow every selection of it."""


def labelled(ds: xr.Dataset, metrics: Sequence[str], rows: Sequence[Mapping[str, ArrayLike]]) -> xr.Dataset:
    """Label what was found for each metric, given as arrays over the cells of `ds`."""
    dims = stored.cell_dims(ds)
    coords = {
        name: xr.Variable(coord.dims, stored.load(coord.variable).values)
        for name, coord in ds.coords.items()
        if "replicate" not in coord.dims and name != "requested"
    }
    names = list(rows[0]) if rows else ["estimate", "mcse", "n", "failed", "pending"]
    taken = ["metric", *names, *ASIDES]
    cells = stepping_aside(xr.Dataset(coords=coords), taken)
    shape = (len(metrics), *(ds.sizes[dim] for dim in dims))
    axes = ["metric", *(f"factor_{dim}" if dim in taken else dim for dim in dims)]
    found = cells.assign({name: (axes, np.reshape([row[name] for row in rows], shape)) for name in names})
    study = ds.attrs.get("study", {})
    found.attrs = {"model": study.get("model", ""), "methods": list(study.get("methods", []))}
    found = found.assign_coords(metric=np.array(metrics, dtype=object))
    return found.set_coords([name for name in ASIDES if name in names])


def check(found: xr.Dataset) -> None:
    """Refuse what is not a summary of some kind, or has lost the counts that qualify it."""
    if not {"n", "failed", "pending"} <= set(found.variables):
        raise InputError(
            "expected a study's results, or what summarize, compare, against_theory or performance give, "
            "with all its variables"
        )


def stepping_aside(ds: xr.Dataset, taken: Collection[str]) -> xr.Dataset:
    """Rename each factor whose name a summary needs: `n` becomes `factor_n`, and is still shown as `n`."""
    for name in taken:
        if name in ds.coords:
            ds = ds.rename({name: f"factor_{name}"})
            ds[f"factor_{name}"].attrs["long_name"] = name
    return ds


def factors(found: xr.Dataset) -> list[str]:
    """Return the dimensions of a summary that are factors."""
    dims = dict.fromkeys(dim for values in found.data_vars.values() for dim in values.dims)
    return [str(dim) for dim in dims if dim not in ("metric", "method")]


def settings(found: xr.Dataset) -> list[str]:
    """Return what describes a cell: the factors, and then the formulas and factors selected away."""
    others = (str(name) for name, coord in found.coords.items() if not {"metric", "method"} & set(coord.dims))
    return [
        name
        for name in dict.fromkeys([*factors(found), *others])
        if name not in ("metric", "method", *ASIDES)
    ]


def shown(found: xr.Dataset, name: str) -> str:
    """Return a coordinate's name as the study has it."""
    return found[name].attrs.get("long_name", name)


def described(found: xr.Dataset) -> tuple[str, dict[str, xr.DataArray]]:
    """Write the settings with one value as "m = 200, p = 0.1", and the levels of each other one."""
    fixed, varied = [], {}
    for name in settings(found):
        texts = np.array(formats.levels(found[name].values.flat), dtype=object).reshape(found[name].shape)
        heading = formats.printable(shown(found, name))
        if len(set(texts.flat)) == 1:
            fixed.append(f"{heading} = {texts.flat[0]}")
        else:
            varied[heading] = xr.DataArray(texts, dims=found[name].dims)
    return ", ".join(fixed), varied


def coordinate(found: xr.Dataset, name: str) -> str:
    """Return the coordinate that the study calls `name`."""
    known = {shown(found, key): key for key in settings(found)} | {"method": "method"}
    if name not in known and name not in known.values():
        raise unknown("factor", name, known)
    return known.get(name, name)


def by_method(found: xr.Dataset) -> xr.Dataset:
    """Make the method a dimension, even if one was selected, in the study file's order."""
    if "method" not in found.coords:
        found = found.assign_coords(method="")
    if "method" not in found.dims:
        return found.expand_dims("method")
    order = stored.in_order(found["method"].values.tolist(), found.attrs.get("methods", []))
    return found.sel({"method": order})


def was_asked(found: xr.Dataset) -> xr.DataArray:
    """Tell which entries the study asks for: the rest are excluded cells, or metrics that do not apply."""
    return (found["n"] + found["failed"] + found["pending"]) > 0
