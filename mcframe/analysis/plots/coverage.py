"""The zip plot of Morris, White and Crowther (2019)."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mcframe.analysis import formats, stored
from mcframe.analysis.moments import Floats
from mcframe.analysis.performance import Estimator
from mcframe.analysis.plots import canvas, subject
from mcframe.errors import InputError

_DRAWN = 400
_COVERS, _MISSES = "#9ecae1", "#7f2704"


@canvas.styled
def zip_plot(data: xr.Dataset | pd.DataFrame, true: float | str | None = None, **names: Any) -> Figure:
    """Stack each replicate's interval by how narrowly it covers the truth, with a panel a method and cell.

    If coverage is right, the intervals that miss begin at the dashed line. Of many replicates, 400 evenly
    spaced in rank are drawn, and the coverage in each title uses all. The arguments are those of
    `mcframe.performance`.
    """
    estimator = Estimator.of(data, true, **names)
    if not (estimator.se or estimator.ends):
        raise InputError("a zip plot needs intervals: `lower` and `upper`, or `se`")
    ds = estimator.ds
    dims = stored.cell_dims(ds)
    asked = estimator.asked(estimator.se, *(estimator.ends or ())) > 0
    design = xr.Dataset(coords={dim: ds[dim].values for dim in dims}, attrs=ds.attrs.get("study", {}))
    faceted = [dim for dim in dims if ds.sizes[dim] > 1]
    places = [
        (title, box)
        for title, at in subject.facets(design, faceted)
        if asked[tuple(box := [slice(at.get(dim, 0), at.get(dim, 0) + 1) for dim in dims])].any()
    ]
    if not places:
        raise InputError("no method in this selection gives an estimate and an interval")
    regular = len(faceted) > 1 and len(places) % (columns := ds.sizes[faceted[-1]]) == 0
    sheet, axes = canvas.panels(len(places), columns if regular else None, sharey=True)
    for ax, (title, box) in zip(axes, places, strict=True):
        block = stored.Block(dict(zip([*dims, "replicate"], [*box, slice(None)], strict=True)))
        (lower, upper), finished = estimator.intervals(block)
        truth = block.read(estimator.true)
        rows = np.broadcast_arrays(estimator.errors(block)[0], lower - truth, upper - truth)
        usable = finished & ~np.isnan(rows).any(axis=0)
        coverage = _stack(ax, *(row[usable] for row in rows))
        ax.axhline(100 * estimator.level, color="black", linewidth=0.8, linestyle="--")
        ax.set(title=f"{title}\ncoverage {coverage}".lstrip(), ylim=(0, 100))
    canvas.label_axes(axes, "interval less the truth", "centile of the error")
    entries = {"covers": _COVERS, "misses": _MISSES}
    canvas.legend(sheet, {name: Line2D([], [], color=shade, linewidth=3) for name, shade in entries.items()})
    return sheet


@np.errstate(all="ignore")
def _stack(ax: Axes, error: Floats, lower: Floats, upper: Floats) -> str:
    """Draw intervals about a truth of 0, and return their coverage with its MCSE."""
    if not (n := len(error)):
        return formats.MISSING
    misses = (lower > 0) | (upper < 0)
    reach = np.where(error > 0, error - lower, upper - error)  # from the estimate toward the truth
    ranks = np.linspace(0, n - 1, min(n, _DRAWN)).round().astype(int)
    drawn = np.lexsort([np.nan_to_num(np.abs(error / reach)), misses])[ranks]
    ends = np.concatenate([lower[drawn], upper[drawn], [0]])
    lower, upper = np.clip([lower[drawn], upper[drawn]], *np.sort(ends[np.isfinite(ends)])[[0, -1]])
    colours = np.where(misses[drawn], _MISSES, _COVERS).tolist()
    ax.hlines(100 * (ranks + 0.5) / n, lower, upper, colours, linewidth=0.7)
    ax.axvline(0, color="black", linewidth=0.8)
    share = 1 - misses.mean()
    return formats.with_mcse(share, np.sqrt(share * (1 - share) / n))
