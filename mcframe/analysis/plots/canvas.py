"""The look that all figures share. Nothing here touches pyplot or the user's own settings."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcframe.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")

MOST_PANELS = 48
MANY_POINTS = 2000
"""Beyond this many, points are drawn as pixels even in a PDF or SVG, to keep the file small."""

_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#882255", "#E69F00", "#332288", "#56B4E9", "#CC79A7", "#666666"]
_MARKERS = "os^Dv<P>X*h"
_DASHES = ["-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 1))]
_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": True,
    "figure.labelsize": 9,
    "figure.titlesize": 9,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "text.usetex": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Show in a notebook that has not loaded pyplot."""
        self.savefig(picture := io.BytesIO(), format="png", dpi=110)
        return picture.getvalue()


def styled(draw: Callable[P, R]) -> Callable[P, R]:
    """Run a drawing function under the shared settings."""

    @wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        with matplotlib.rc_context(_SETTINGS):
            return draw(*args, **kwargs)

    return wrapper


def figure(width: float, height: float) -> Figure:
    """Return an empty figure, sized in inches."""
    return _Figure((width, height), dpi=200, layout="constrained")


def panels(count: int, columns: int | None = None, **sharing: Any) -> tuple[Figure, list[Axes]]:
    """Return a figure of `count` panels, filled row by row."""
    if count > MOST_PANELS:
        raise InputError(
            f"this plot would have {count:,} panels, and the most is {MOST_PANELS}: select fewer levels or "
            "methods, or use nested_loop"
        )
    columns = columns or math.ceil(count / math.ceil(count / (2 if count == 4 else 4)))
    rows = math.ceil(count / columns)
    size = (5.5, 3.8) if count == 1 else (max(7.0, 2.2 * columns), (2.6 if columns < 3 else 2.1) * rows + 0.8)
    sheet = figure(*size)
    axes = list(sheet.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in range(count, len(axes)):
        axes[spare].remove()
        axes[spare - columns].xaxis.set_tick_params(labelbottom=True)
    return sheet, axes[:count]


def label_axes(axes: Sequence[Axes], x: str, y: str) -> None:
    """Name the axes along the bottom and the left of a grid of panels."""
    places = [ax.get_subplotspec() for ax in axes]
    for index, (ax, place) in enumerate(zip(axes, places, strict=True)):
        columns = place.get_geometry()[1] if place else 1
        if index + columns >= len(axes):
            ax.set_xlabel(x)
        if index % columns == 0:
            ax.set_ylabel(y)


def legend(sheet: Figure, entries: Mapping[str, Any], title: str | None = None) -> None:
    """Put a legend under the panels, and make the figure taller by its height."""
    if not entries:
        return
    width, height = sheet.get_size_inches()
    fit = max(int(width / (0.7 + 0.07 * max(map(len, entries)))), 1)
    rows = math.ceil(len(entries) / fit)
    columns = math.ceil(len(entries) / rows)
    sheet.legend(entries.values(), list(entries), loc="outside lower center", ncols=columns, title=title)
    sheet.set_size_inches(width, height + 0.2 * (rows + bool(title)))


def series(index: int) -> dict[str, Any]:
    """Return the colour, marker and dashes of one line. Any one of them tells it from its neighbours."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "markerfacecolor": "white" if index % 2 else _COLOURS[index % len(_COLOURS)],
    }


def literal(text: str, most: int = 60) -> str:
    """Keep a user's text from being read as mathematics, and from crowding out the plot."""
    short = text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 + 1 :]}"
    return short.replace("$", r"\$")
