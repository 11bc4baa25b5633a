"""Every cell of a study in one picture: the nested-loop plot of Rücker and Schwarzer (2014)."""

import math
from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcframe.analysis.plots import canvas, subject
from mcframe.analysis.plots.subject import Z
from mcframe.errors import InputError


@canvas.styled
def nested_loop(
    found: xr.Dataset,
    metric: str | None = None,
    *,
    order: Sequence[str] = (),
    ratio: bool = False,
    logy: bool = False,
) -> Figure:
    """Plot a metric over all cells in turn, with bands of 1.96 MCSE. Steps below show each factor's level.

    Parameters
    ----------
    found, metric, ratio, logy
        As for `curves`.
    order
        The outermost factors, slowest first. The others follow in the study's order.
    """
    quantity = subject.choose(found, metric, ratio)
    found = quantity.found
    order = [order] if isinstance(order, str) else order
    outer = subject.place(found, **{f"order[{index}]": name for index, name in enumerate(order)}).values()
    loops = {dim: found.sizes[dim] for dim in [*outer, *quantity.varying] if dim != "method"}
    if not loops:
        raise InputError("a nested-loop plot needs a factor with more than one level")
    cells = math.prod(loops.values())
    edges, many = np.arange(cells + 1) + 0.5, cells > canvas.MANY_POINTS
    sheet = canvas.figure(7.5, 3.6 + 0.42 * len(loops))
    top, key = sheet.subplots(2, sharex=True, height_ratios=[3.2, 0.42 * len(loops)])

    def steps(values: xr.DataArray, method: int) -> np.ndarray:
        return subject.pick(values, {"method": method}, loops).ravel().repeat(2)

    entries, x = {}, edges.repeat(2)[1:-1]
    for index, name in enumerate(subject.levels_of(found, "method")):
        y, reach = steps(quantity.estimate, index), Z * steps(quantity.mcse, index)
        style = canvas.series(index) | {"linewidth": 0.9}
        top.fill_between(
            x, y - reach, y + reach, color=style["color"], alpha=0.2, linewidth=0, rasterized=many
        )
        top.plot(x, y, **style | {"marker": ""}, rasterized=many)
        marked = slice(index % (step := 1 + cells // 20), None, step)
        top.plot((edges[1:] - 0.5)[marked], y[::2][marked], **style | {"linestyle": ""})
        (entries[name],) = top.plot([], [], **style)
    top.set(ylabel=subject.caption(quantity), yscale="log" if logy else "linear", xlim=edges[[0, -1]])

    positions = np.indices(tuple(loops.values())).reshape(len(loops), -1)
    for depth, (dim, position) in enumerate(zip(loops, positions, strict=True)):
        heights = 0.45 * position.repeat(2) / max(loops[dim] - 1, 1) - depth
        key.plot(x, heights, color="0.3", linewidth=0.7, rasterized=many)
        texts = subject.levels_of(found, dim)
        listed = ", ".join(texts if len(", ".join(texts)) < 90 else [texts[0], "…", texts[-1]])
        text = f"{subject.name_of(found, dim)}: {listed}"
        key.text(0.005, 0.55 - depth, text, fontsize=8, transform=key.get_yaxis_transform())
    key.set(xlabel="cell", yticks=[], ylim=(0.85 - len(loops), 0.95))
    key.spines["left"].set_visible(False)
    key.locator_params("x", integer=True)
    canvas.legend(sheet, entries if any(entries) else {})
    return sheet
