"""Summaries, comparisons and theory as tables: text, CSV, Markdown and LaTeX."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from mcframe.analysis import formats, labels, risk, stored
from mcframe.analysis.formats import Table
from mcframe.analysis.notes import notes
from mcframe.analysis.quantities import Quantity, quantities
from mcframe.analysis.summary import as_summary, chain_counts, summarize
from mcframe.errors import unknown

_METHODS_ACROSS = 4
_CELLS_AFTER_A_RUN = 50


def table(found: xr.Dataset, format: str = "text") -> str:
    """Write out what `summarize`, `compare`, `against_theory` or `performance` found.

    Parameters
    ----------
    found
        Their result, or a selection from it. A study's results are summarised first.
    format
        "text", "markdown" or "latex" (booktabs), which round each estimate to the digits that its MCSE
        supports and end with notes on what is missing; or "csv", at full precision.
    """
    if format not in (known := ["csv", *formats.WRITERS]):
        raise unknown("format", format, known)
    found = as_summary(found)
    if format == "csv":
        return formats.csv(_frame(found)).rstrip("\n")
    tables = [table for quantity in quantities(found) for table in layout(quantity)]
    return "\n\n".join(formats.WRITERS[format](tables, notes(found)))


def run_summary(ds: xr.Dataset) -> str:
    """Write the summary that ends a run. Of a large study, it reads and shows only the first cells."""
    first = first_cells(ds, _CELLS_AFTER_A_RUN)
    summary = summarize(first)
    shown = quantities(summary)
    remarks = notes(summary.drop_vars("unconverged", errors="ignore"))
    if chains := chain_counts(ds):
        remarks += notes(labels.labelled(ds, ["rhat"], [chains]))
    if risk.has_risk(summary):
        risks, ratios, *_ = quantities(risk.beside_theory(summary))
        shown += [replace(risks, beside={"oracle_risk": "exact oracle"}), replace(ratios, beside={})]
    if (cells := count_cells(first)) < count_cells(ds):
        remarks.append(f"These are {cells:,} of {count_cells(ds):,} cells; `mcframe summary` gives them all.")
    tables = [table for quantity in shown for table in layout(quantity)]
    return "\n\n".join(formats.WRITERS["text"](tables, remarks))


def count_cells(ds: xr.Dataset) -> int:
    """Count the combinations of the factors' levels."""
    return math.prod(size for dim, size in ds.sizes.items() if dim not in ("metric", "method", "replicate"))


def first_cells(ds: xr.Dataset, most: int) -> xr.Dataset:
    """Cut the factors short, the first ones first, until at most `most` cells are left."""
    for dim in stored.cell_dims(ds):
        if dim not in ("metric", "method") and (cells := count_cells(ds)) > most:
            ds = ds.isel({dim: slice(max(most * ds.sizes[dim] // cells, 1))})
    return ds


def _frame(found: xr.Dataset) -> pd.DataFrame:
    """Return a row for each entry that the study asks for, with the columns of the CSV format."""
    labels.check(found)
    found = labels.by_method(found)
    if "metric" in found.coords and "metric" not in found.dims:
        found = found.expand_dims("metric")
    keys = ["method", *labels.factors(found), *(["metric"] if "metric" in found.dims else [])]
    columns = found.reset_coords(drop=True).assign(_asked=labels.was_asked(found).variable)
    frame = columns.to_dataframe(keys)
    return frame[frame.pop("_asked")].reset_index()


def layout(quantity: Quantity) -> Iterator[Table]:
    """Give a column to each method if all have the same n and no failures; else a row, with the counts."""
    found, grid = quantity.found, quantity.grid
    if not (asked := labels.was_asked(found)).any():
        return
    asked_in = grid(asked)
    entries = np.frompyfunc(formats.with_mcse, 2, 1)(grid(quantity.estimate), grid(quantity.mcse))
    n, failed = grid(found["n"]), grid(found["failed"])
    fixed, varied = labels.described(found)
    left = {heading: grid(texts)[0] for heading, texts in varied.items()}
    right = {head: list(map(formats.exact, grid(found[name])[0])) for name, head in quantity.beside.items()}
    methods = formats.levels(found["method"].values)
    title = f"{quantity.title}: estimate (MCSE)" + (f" at {fixed}" if fixed else "")

    if len(counts := set(n[asked_in])) > 1 or failed.any() or not counts - {0}:
        rows = [
            [
                *(column[cell] for column in left.values()),
                methods[method],
                entries[method, cell],
                f"{n[method, cell]:,}",
                f"{failed[method, cell]:,}",
                *(column[cell] for column in right.values()),
            ]
            for cell, method in np.argwhere(asked_in.T)
        ]
        yield Table(title, [*left, "method", "estimate (MCSE)", "n", "failed", *right], rows, len(left) + 1)
        return
    title += f"; {counts.pop():,} replicates each"
    entries[~asked_in] = ""
    shown, cells = np.flatnonzero(asked_in.any(axis=1)), np.flatnonzero(asked_in.any(axis=0))
    for group in np.array_split(shown, math.ceil(len(shown) / _METHODS_ACROSS)):
        columns = [*left.values(), *entries[group], *right.values()]
        header = [*left, *(methods[method] for method in group), *right]
        yield Table(title, header, [[column[cell] for column in columns] for cell in cells], len(left))
