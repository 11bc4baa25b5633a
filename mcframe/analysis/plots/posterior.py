"""What a fit does to the data."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from mcframe.analysis.plots import canvas
from mcframe.errors import InputError

_EACH_END, _BETWEEN = 500, 1000


@canvas.styled
def shrinkage(y: ArrayLike, post: Any, level: float = 0.95) -> Figure:
    """Plot the estimates, their intervals and the weights against the observations.

    Parameters
    ----------
    y
        The observations. Of more than 2,000, the 500 at each end and 1,000 spread between them are drawn.
    post
        What `mcframe.fit` made of them. Whatever a rule does not give is left out.
    level
        The probability in each interval.
    """
    y, reject = np.atleast_1d(np.asarray(y, dtype=float)), np.asarray(post.reject)
    if y.shape != reject.shape:
        raise InputError(f"y has the shape {y.shape}, but the fit is of {reject.size} values")
    rows = np.argsort(y)[: np.count_nonzero(~np.isnan(y))]
    if len(rows) > 2 * _EACH_END + _BETWEEN:
        evenly = np.linspace(y[rows[_EACH_END]], y[rows[-_EACH_END]], _BETWEEN)
        rows = np.unique([*rows[:_EACH_END], *rows[np.searchsorted(y[rows], evenly)], *rows[-_EACH_END:]])
    fields = {"estimate": getattr(post, "mean", None), "weight": getattr(post, "weight", None)}
    shown = {name: np.asarray(values) for name, values in fields.items() if values is not None}
    shown = shown or {"rejected": reject.astype(float)}
    sheet, axes = canvas.panels(len(shown), sharex=True)

    entries: dict[str, Any] = {}
    for ax, (name, values) in zip(axes, shown.items(), strict=True):
        for index, (label, kept) in enumerate(
            {"not rejected": ~reject[rows], "rejected": reject[rows]}.items()
        ):
            style: dict[str, Any] = canvas.series(index) | {
                "linestyle": "",
                "markersize": 2.5 + index,
                "markeredgewidth": 0.7,
            }
            (entries[label],) = ax.plot(y[rows[kept]], values[rows[kept]], **style)
        ax.set(xlabel="observation $y$", ylabel=name)
        if name == "weight":
            ax.axhline(0.5, color="black", linewidth=0.6, linestyle="--")
            ax.set_ylim(-0.03, 1.03)
        if name == "estimate":
            entries["no shrinkage"] = ax.axline((0, 0), slope=1, color="black", linewidth=0.6)
            if hasattr(post, "interval"):
                lower, upper = (end[rows] for end in post.interval(level))
                entries[f"{100 * level:g}% interval"] = ax.vlines(
                    y[rows], lower, upper, "0.8", linewidth=0.8, zorder=1
                )
    canvas.legend(sheet, entries)
    return sheet
