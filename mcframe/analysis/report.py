"""One self-contained HTML page about a study. It holds no script and loads nothing."""

import base64
import io
import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
import xarray as xr
from matplotlib.figure import Figure

from mcframe import __version__
from mcframe.analysis import formats, plots, risk, tables
from mcframe.analysis.formats import Table
from mcframe.analysis.notes import notes, totals
from mcframe.analysis.performance import performance
from mcframe.analysis.quantities import Quantity, quantities
from mcframe.analysis.summary import summarize
from mcframe.errors import InputError
from mcframe.study.failures import replay_command

_TABLE_CELLS, _PANELS, _LEVELS_LISTED = 500, 12, 40


@dataclass(frozen=True)
class _Section:
    title: str
    pictures: dict[str, str]
    tables: list[Table]
    notes: list[str]


def report(ds: xr.Dataset, store: str = "STORE") -> str:
    """Return the page for a study's results, finished or not. `store` is their path in replay commands."""
    study, summary = ds.attrs["study"], summarize(ds)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the browser draws the text
        sections = list(_sections(ds, summary))
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string((files(__package__) / "report.html").read_text(encoding="utf-8")).render(
        study=study,
        cells=tables.count_cells(ds),
        design=list(_design(study)),
        completeness=_completeness(summary),
        notes=notes(summary),
        failures=[
            failure | {"replay": replay_command(store, failure)} for failure in ds.attrs.get("failures", [])
        ],
        warnings=ds.attrs.get("warnings", []),
        sections=sections,
        provenance=ds.attrs.get("provenance", []),
        version=__version__,
    )


def _design(study: dict[str, Any]) -> Iterator[Table]:
    settings = {name: study.get(name) for name in ("model", "seed", "replicates", "time_limit")}
    settings["exclude"] = "; ".join(study.get("exclude") or []) or None
    if precision := study.get("precision"):
        settings["precision"] = f"an MCSE of {precision['mcse']:g} for {precision['metric']}"
    rows = [[name, str(value)] for name, value in settings.items() if value is not None]
    yield Table("Study", ["setting", "value"], rows, 2)
    if rows := [[name, _listed(levels)] for name, levels in study["data"].items()]:
        yield Table("Data", ["factor", "levels or formula"], rows, 2)
    rows = [
        [label, method["use"], ", ".join(f"{key} = {value}" for key, value in method["options"].items())]
        for label, method in study["methods"].items()
    ]
    yield Table("Methods", ["label", "method", "options"], rows, 3)


def _listed(levels: str | list[Any]) -> str:
    if isinstance(levels, str):
        return levels
    if len(levels) > _LEVELS_LISTED:
        return f"{_listed(levels[:5])}, …, {levels[-1]} ({len(levels):,} levels)"
    return ", ".join(map(str, levels))


def _completeness(summary: xr.Dataset) -> Table:
    counted = summary.assign(asked=summary["n"] + summary["failed"] + summary["pending"])
    asked, failed, pending = (totals(counted, name) for name in ("asked", "failed", "pending"))
    columns = [asked, (asked - failed - pending).clip(0), failed, pending]
    rows = [
        [label, *(f"{column.values[index]:,}" for column in columns)]
        for index, label in enumerate(formats.levels(asked["method"].values))
    ]
    return Table(
        "Replicates, over all cells", ["method", "asked for", "done", "failed or NaN", "pending"], rows, 1
    )


def _sections(ds: xr.Dataset, summary: xr.Dataset) -> Iterator[_Section]:
    if risk.has_risk(summary):
        found = risk.beside_theory(summary)
        risks, ratios = (_section(found, quantity) for quantity in quantities(found)[:2])
        yield replace(risks, notes=[*risks.notes, risk.BOUNDS])
        yield ratios
    yield from (_section(summary, quantity) for quantity in quantities(summary))
    if "estimate" in ds.data_vars and "theta" in ds.variables:
        measures = performance(ds)
        for quantity in quantities(measures):
            section = replace(_section(measures, quantity), title=f"{quantity.title} of the estimate")
            if quantity.name == "coverage":
                with suppress(InputError):  # too many panels
                    section.pictures["Intervals, stacked by how narrowly they cover"] = _embed(
                        plots.zip_plot(ds)
                    )
            yield section


def _section(found: xr.Dataset, quantity: Quantity) -> _Section:
    first = tables.first_cells(quantity.found, _TABLE_CELLS)
    shown, cells = tables.count_cells(first), tables.count_cells(quantity.found)
    cut = f"The tables hold {shown:,} of {cells:,} cells; mcframe summary gives them all."
    pictures = {}
    if quantity.found["n"].any():
        pictures = {caption: _embed(figure) for caption, figure in _figures(found, quantity)}
    laid_out = list(tables.layout(replace(quantity, found=first)))
    return _Section(quantity.title, pictures, laid_out, [cut] if shown < cells else [])


def _figures(found: xr.Dataset, quantity: Quantity) -> Iterator[tuple[str, Figure]]:
    """Choose the kind of plot that can show every cell."""
    methods, sizes = quantity.sizes["method"], sorted(quantity.sizes[dim] for dim in quantity.varying)
    bands = "with 1.96 MCSE either way"
    if math.prod(sizes[:-1]) <= _PANELS:
        yield f"{quantity.title}, {bands}", plots.curves(found, quantity.name)
    elif methods * math.prod(sizes[:-2]) <= _PANELS:
        yield f"{quantity.title}, over two factors", plots.heatmap(found, quantity.name)
    else:
        yield f"{quantity.title} in every cell, {bands}", plots.nested_loop(found, quantity.name)


def _embed(figure: Figure) -> str:
    """Return a figure as the address of an image, in which no label can act as markup."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mcframe"}):
        figure.savefig(picture := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
