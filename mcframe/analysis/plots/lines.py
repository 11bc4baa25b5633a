"""A metric against a factor, with a line for each method and a panel for each level of the other factors."""

from typing import Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcframe.analysis import labels
from mcframe.analysis.moments import Floats
from mcframe.analysis.plots import canvas, subject
from mcframe.analysis.plots.subject import Z
from mcframe.analysis.quantities import Quantity
from mcframe.errors import unknown

_FORMULAS: dict[str, dict[str, Any]] = {
    "exact oracle": {"color": "black", "linewidth": 1},
    "asymptotic oracle": {"color": "0.45", "linewidth": 1, "linestyle": (0, (8, 3))},
    "horseshoe bound": {"color": "0.45", "linewidth": 1.4, "linestyle": (0, (1, 3))},
}
_THEORY = {"none": [], "exact": ["exact oracle"], "all": list(_FORMULAS)}


@canvas.styled
def curves(
    found: xr.Dataset,
    metric: str | None = None,
    *,
    x: str | None = None,
    hue: str = "method",
    row: str | None = None,
    col: str | None = None,
    theory: Literal["none", "exact", "all"] = "exact",
    ratio: bool = False,
    logx: bool | None = None,
    logy: bool = False,
    sharey: bool = True,
) -> Figure:
    """Plot a metric against a factor, with bands of 1.96 MCSE either way.

    Parameters
    ----------
    found
        A study's results, or what `summarize`, `compare`, `against_theory` or `performance` found.
    metric
        The first one by default. A two-groups study also has "risk" and "ratio", as in `against_theory`.
    x
        A factor, or a formula of one factor. By default it is the factor with the most levels.
    hue
        What the lines stand for.
    row, col
        The factors that run down and across the panels. Every other one that varies gets panels too.
    theory
        In a two-groups study: draw the exact oracle, or also the asymptotic oracle and the horseshoe bound.
    ratio
        Of what `compare` found, plot the ratio and not the difference.
    logx, logy
        Use a logarithmic axis. By default x has one if its levels are then spread more evenly.
    sharey
        Give all panels one vertical scale.
    """
    if theory not in _THEORY:
        raise unknown("theory", theory, _THEORY)
    quantity = subject.choose(found, metric, ratio)
    found = quantity.found
    dims = subject.place(found, x=x, row=row, col=col)
    if hue != "method" or "method" not in dims.values():
        dims = subject.place(found, x=x, row=row, col=col, hue=hue)
    free = [dim for dim in quantity.varying if dim not in dims.values()]
    if "x" not in dims:
        dims["x"] = max(free, key=lambda dim: (found.sizes[dim], _is_numeric(found[dim])), default="method")
        if dims.get("hue") == dims["x"]:
            del dims["hue"]
    along = labels.coordinate(found, x) if x else dims["x"]
    spare = [dim for dim, size in quantity.sizes.items() if size > 1 and dim not in dims.values()]
    down, across = ([dims[role]] if role in dims else [] for role in ("row", "col"))
    places = subject.facets(found, faceted := [*down, *spare, *across])
    columns = found.sizes[faceted[-1]] if len(faceted) > 1 or across else 1 if down else None
    sheet, axes = canvas.panels(len(places), columns, sharex=True, sharey=sharey)

    entries: dict[str, Any] = {}
    for ax, (title, at) in zip(axes, places, strict=True):
        entries |= _draw(ax, quantity, along, dims.get("hue"), at, _THEORY[theory])
        ax.set_title(title)
        if not _is_numeric(found[along]):
            room = int(10 * sheet.get_figwidth() / (columns or min(len(axes), 4)))
            subject.tick_levels(ax.xaxis, subject.levels_of(found, along), room)
            ax.set_xlim(-0.5, found[along].size - 0.5)
        elif _suits_logarithms(found[along].values) if logx is None else logx:
            ax.set_xscale("log")
        elif found[along].size <= 4:
            ax.set_xticks(found[along].values[np.isfinite(found[along].values)])
        if logy:
            ax.set_yscale("log")
    canvas.label_axes(axes, subject.name_of(found, along), subject.caption(quantity))
    is_factor = dims.get("hue", "method") != "method"
    canvas.legend(sheet, entries, subject.name_of(found, dims["hue"]) if is_factor else None)
    return sheet


def _is_numeric(levels: xr.DataArray) -> bool:
    return levels.dtype.kind in "iuf" and not np.isinf(levels.values).any()


def _suits_logarithms(levels: Floats) -> bool:
    levels = np.unique(levels[~np.isnan(levels)]).astype(float)
    if len(levels) < 3 or levels[0] <= 0 or levels[-1] < 20 * levels[0]:
        return False
    linear, logarithmic = (np.diff(v).max() / np.ptp(v) for v in (levels, np.log(levels)))
    return logarithmic < linear


def _draw(
    ax: Axes, quantity: Quantity, along: str, hue: str | None, at: dict[str, int], formulas: list[str]
) -> dict[str, Any]:
    """Fill one panel, and return its entries for the legend."""
    found, entries = quantity.found, {}
    numeric = _is_numeric(found[along])
    x = found[along].values if numeric else np.arange(found[along].size)
    order = np.argsort(x)
    x, names = x[order], subject.levels_of(found, hue) if hue else [""]

    def line_of(values: xr.DataArray, index: int) -> Floats:
        here = at | {hue: index} if hue else at
        return subject.pick(values, here, {str(found[along].dims[0]): len(x)})[order]

    for index, name in enumerate(names):
        y, reach = line_of(quantity.estimate, index), Z * line_of(quantity.mcse, index)
        style = canvas.series(index)
        if numeric and len(x) > 1:
            ax.fill_between(x, y - reach, y + reach, color=style["color"], alpha=0.2, linewidth=0)
            (line,) = ax.plot(x, y, **style, markevery=None if len(x) < 40 else 0.1)
        else:
            shift = 0.6 * (index + 0.5) / len(names) - 0.3 if not numeric else 0
            style["linestyle"] = "none"
            line = ax.errorbar(x + shift, y, reach, **style, capsize=2)[0]
        if name:
            entries[name] = line
    for name, heading in quantity.beside.items():
        if heading in formulas:
            style = _FORMULAS[heading] | ({} if len(x) > 1 else {"marker": "_", "markersize": 20})
            for index in range(len(names) if hue in found[name].dims else 1):
                (entries[heading],) = ax.plot(x, line_of(found[name], index), **style, zorder=1.5)
    if quantity.value in ("difference", "ratio"):
        ax.axhline(float(quantity.value == "ratio"), color="black", linewidth=0.6, zorder=1)
    return entries
