"""What a reader of estimates must know: missing replicates, bad chains, and formulas that are mere bounds."""

import numpy as np
import xarray as xr

from mcframe.analysis import formats, labels
from mcframe.analysis.summary import LEAST_ESS, MOST_RHAT

_WARNINGS = {
    "pending": "INCOMPLETE: replicates are missing, because they have not run or their files are gone ({}). "
    "The estimates use those that are there; `mcframe run` computes the rest.",
    "failed": "Replicates failed or gave NaN ({}). The estimates leave them out, and are biased if failure "
    "depends on the data.",
    "unconverged": f"Markov chains have not converged, with R-hat above {MOST_RHAT} or ESS below "
    f"{LEAST_ESS}, in some replicates ({{}}). Their estimates are unreliable: raise `draws`.",
}


def notes(found: xr.Dataset) -> list[str]:
    """Return the sentences that belong under a table of `found`."""
    counts = {count: _by_label(found, count) for count in _WARNINGS if count in found.variables}
    remarks = [_WARNINGS[count].format(listed) for count, listed in counts.items() if listed]
    return remarks + ([found.attrs["bounds"]] if "bounds" in found.attrs else [])


def totals(found: xr.Dataset, count: str) -> xr.DataArray:
    """Add up a count for each method. Metrics share their replicates, so a cell counts by its worst."""
    counts = labels.by_method(found.reset_coords(count) if count in found.coords else found)[count]
    counts = counts.reduce(np.max, "metric", initial=0) if "metric" in counts.dims else counts
    return counts.sum([dim for dim in counts.dims if dim != "method"])


def _by_label(found: xr.Dataset, count: str) -> str:
    counted = totals(found, count)
    pairs = zip(formats.levels(counted["method"].values), counted.values, strict=True)
    return ", ".join(f"{label}: {total:,}".removeprefix(": ") for label, total in pairs if total)
