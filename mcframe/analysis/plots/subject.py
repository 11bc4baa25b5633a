"""What a plot of a study shows: the quantity, the factors along its axes, and their names in words."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr
from matplotlib.axis import Axis

from mcframe import catalog
from mcframe.analysis import formats, labels, risk
from mcframe.analysis.plots.canvas import literal
from mcframe.analysis.quantities import Quantity, quantities
from mcframe.analysis.summary import as_summary
from mcframe.errors import InputError, unknown

Z = 1.96
"""Bands and bars reach this many MCSEs either way."""

_SYMBOLS = {"p": "$p$", "m": "$m$", "psi": r"$\psi$", "sigma": r"$\sigma$", "beta": r"$\beta$"}
_WORDS = {
    "mp": "misclassification probability",
    "risk": "misclassification probability",
    "ratio": "risk / oracle's risk",
    "fdp": "false discovery proportion",
    "type1": "type I error rate",
    "type2": "type II error rate",
    "squared_error": "squared error",
    "tau": r"$\tau$",
}


def choose(found: xr.Dataset, metric: str | None, ratio: bool) -> Quantity:
    """Pick one quantity, summarising first if need be, and keep the methods to which it applies."""
    is_results = isinstance(found, xr.Dataset) and "replicate" in found.dims
    if is_results and metric in ("risk", "ratio") and metric not in found:
        found = risk.against_theory(found)
    found = as_summary(found, metric)
    if ratio and "baseline" not in found.attrs:
        raise InputError("ratio=True is for what compare gives")
    passed_over = ("difference" if ratio else "ratio") if "baseline" in found.attrs else None
    known = {quantity.name: quantity for quantity in quantities(found) if quantity.value != passed_over}
    if not known:
        raise InputError("there is no metric to plot")
    if metric is not None and metric not in known:
        raise unknown("metric", metric, known)
    chosen = known[next(iter(known)) if metric is None else metric]
    found = chosen.found
    if chosen.value == "estimate" and chosen.name in ("mp", "type1", "type2") and risk.is_two_groups(found):
        chosen = replace(chosen, beside=risk.BESIDE[chosen.name])
        found = labels.stepping_aside(found, risk.FORMULAS).assign(risk.formulas(found))
    if not (asked := labels.was_asked(found)).any():
        raise InputError(f"the study asks for no {chosen.name} in this selection")
    return replace(chosen, found=found.isel(method=chosen.grid(asked).any(axis=1)))


def place(found: xr.Dataset, **roles: str | None) -> dict[str, str]:
    """Find the dimension that the user names for each role in a plot."""
    dims: dict[str, str] = {}
    for role, name in roles.items():
        if name is None:
            continue
        along = found[labels.coordinate(found, name)].dims
        if len(along) != 1:
            raise InputError(f"{role}={name!r} must be a factor, or a formula of one factor")
        if along[0] in dims.values():
            raise InputError(f"{role}={name!r} already has another place in the plot")
        dims[role] = str(along[0])
    return dims


def facets(found: xr.Dataset, dims: Sequence[str]) -> list[tuple[str, dict[str, int]]]:
    """Return the title and the position of each combination of the levels of `dims`."""
    texts = {
        dim: [
            text if dim == "method" else f"{name_of(found, dim)} = {text}" for text in levels_of(found, dim)
        ]
        for dim in dims
    }
    places = [
        dict(zip(dims, at, strict=True)) for at in itertools.product(*(range(len(texts[d])) for d in dims))
    ]
    between = ", " if len(dims) < 3 else "\n"
    return [(between.join(texts[dim][index] for dim, index in at.items()), at) for at in places]


def pick(values: xr.DataArray, at: Mapping[str, int], dims: Mapping[str, int]) -> np.ndarray:
    """Return the values at one position, spread over `dims`. Any other dimension has one level."""
    rest = {dim: at.get(str(dim), 0) for dim in values.dims if dim not in dims}
    numbers = values.variable.to_base_variable().isel(rest).set_dims(dims).values
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _is_built_in(found: xr.Dataset) -> bool:
    return found.attrs.get("model") in catalog.MODELS


def name_of(found: xr.Dataset, coordinate: str) -> str:
    """Name a factor or formula on an axis."""
    name = labels.shown(found, coordinate)
    return _SYMBOLS[name] if _is_built_in(found) and name in _SYMBOLS else literal(formats.printable(name))


def levels_of(found: xr.Dataset, coordinate: str) -> list[str]:
    """Write the levels of a factor, or the methods' labels."""
    texts = formats.levels(found[coordinate].values)
    short = [literal(text, 40) for text in texts]
    return short if len(set(short)) == len(texts) else [literal(text, len(text)) for text in texts]


def caption(quantity: Quantity) -> str:
    """Name the quantity on an axis."""
    words = _WORDS.get(quantity.name) if _is_built_in(quantity.found) else None
    name = words or literal(formats.printable(quantity.name))
    if "baseline" not in quantity.found.attrs:
        return name
    return f"{name},\n{literal(quantity.qualifier.removeprefix(', '))}"


def tick_levels(axis: Axis, texts: Sequence[str], room: int) -> None:
    """Label the positions 0, 1, ... with at most a dozen of `texts`, aslant if over `room` characters."""
    step = -(-len(texts) // 12) if len(texts) > 20 else 1
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    crowded = (max(map(len, texts)) + 1) * len(texts[::step]) > room
    axis.set_ticks(range(0, len(texts), step), texts[::step], **(slant if crowded else {}))  # type: ignore[arg-type]
