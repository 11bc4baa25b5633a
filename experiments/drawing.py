"""What the experiments' figures and tables share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcframe.analysis.formats import with_mcse
from mcframe.analysis.plots import canvas

Results = Iterator[str | tuple[str, Figure]]


def printed(name: str) -> pd.DataFrame:
    """Return a table as its authors printed it."""
    return pd.read_csv(Path(__file__).parent / "printed" / f"{name}.csv")


def cells(estimate: xr.DataArray, mcse: xr.DataArray) -> list[str]:
    return [with_mcse(*pair) for pair in zip(estimate.values.ravel(), mcse.values.ravel(), strict=True)]


def markdown(title: str, columns: dict[str, Any]) -> str:
    return f"{title}\n\n{pd.DataFrame(columns).to_markdown(index=False, disable_numparse=True)}"


def band(ax: Axes, x: Any, estimate: Any, mcse: Any, index: int) -> Any:
    """Draw a line with 1.96 MCSE either way."""
    style, estimate, mcse = canvas.series(index), np.ravel(estimate), np.ravel(mcse)
    ax.fill_between(
        x, estimate - 1.96 * mcse, estimate + 1.96 * mcse, color=style["color"], alpha=0.2, linewidth=0
    )
    return ax.plot(x, estimate, **style)[0]


def line(ax: Axes, x: Any, y: Any, index: int) -> Any:
    """Draw an exact curve, with no markers."""
    return ax.plot(x, y, **canvas.series(index) | {"marker": ""})[0]
