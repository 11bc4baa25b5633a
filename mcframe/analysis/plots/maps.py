"""A metric over two factors, as shades."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from mcframe.analysis import formats, labels
from mcframe.analysis.moments import Floats
from mcframe.analysis.plots import canvas, subject
from mcframe.errors import InputError


@canvas.styled
def heatmap(
    found: xr.Dataset,
    metric: str | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    ratio: bool = False,
    log: bool = False,
) -> Figure:
    """Shade a metric over two factors, with a panel for each method and each level of the other factors.

    Where there is room each cell shows its estimate and MCSE. The colour bar gives the largest MCSE.

    Parameters
    ----------
    found, metric, ratio
        As for `curves`.
    x, y
        Factors, or "method". By default they are the factors with the most levels.
    log
        Shade by the logarithm.
    """
    quantity = subject.choose(found, metric, ratio)
    found = quantity.found
    dims = subject.place(found, x=x, y=y)
    by_size = sorted(quantity.varying, key=lambda dim: -found.sizes[dim])
    free = [dim for dim in dict.fromkeys([*by_size, *quantity.sizes]) if dim not in dims.values()]
    if len(dims) + len(free) < 2:
        raise InputError("a heat map needs a factor")
    across, up = (dims.get(role) or free.pop(0) for role in "xy")
    names = [labels.coordinate(found, given) if given else dim for given, dim in ((x, across), (y, up))]
    faceted = [dim for dim in quantity.sizes if dim in free and found.sizes[dim] > 1]
    places = subject.facets(found, faceted)
    columns = found.sizes[faceted[-1]] if len(faceted) > 1 else None
    sheet, axes = canvas.panels(len(places), columns, sharex=True, sharey=True)

    values = quantity.estimate.values
    values = values[np.isfinite(values) & (values > 0 if log else True)]
    norm = (LogNorm if log else Normalize)(*((values.min(), values.max()) if values.size else (1, 2)))
    plane = {dim: found.sizes[dim] for dim in (up, across)}
    for ax, (title, at) in zip(axes, places, strict=True):
        shades = subject.pick(quantity.estimate, at, plane)
        image = ax.imshow(shades, "viridis_r", norm, origin="lower", aspect="auto", interpolation="nearest")
        width, height = ax.get_position().size * sheet.get_size_inches()
        subject.tick_levels(ax.xaxis, subject.levels_of(found, names[0]), int(14 * width))
        subject.tick_levels(ax.yaxis, subject.levels_of(found, names[1]), 10_000)
        ax.set_title(title)
        if width / plane[across] > 0.55 and height / plane[up] > 0.28:
            _annotate(ax, shades, subject.pick(quantity.mcse, at, plane), norm)
    canvas.label_axes(axes, *(subject.name_of(found, name) for name in names))
    worst = np.fmax.reduce(quantity.mcse.values, axis=None)
    note = f"\n(MCSE at most {worst:.2g})" if np.isfinite(worst) else ""
    sheet.colorbar(image, ax=axes, label=subject.caption(quantity) + note, aspect=30)
    return sheet


def _annotate(ax: Axes, estimates: Floats, errors: Floats, norm: Normalize) -> None:
    for i, j in np.argwhere(~np.isnan(estimates)):
        text = formats.with_mcse(estimates[i, j], errors[i, j]).replace(" ", "\n")
        colour = "white" if np.ma.filled(norm(estimates[i, j]), 0) > 0.45 else "black"
        ax.text(j, i, text, ha="center", va="center", fontsize=6.5, color=colour, in_layout=False)
