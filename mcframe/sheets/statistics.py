"""Choosing a file's columns of statistics and standard errors, and writing the fit beside them."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from mcframe.analysis.formats import inert
from mcframe.errors import InputError, unknown
from mcframe.sheets import layout, numbers
from mcframe.sheets.layout import Sheet

_Z = {"z", "zscore", "z_score", "z-score", "z score", "z.score", "zvalue", "z_value", "z value", "z.value"}
_ESTIMATE = {"estimate", "effect", "beta", "y"}
_SE = {
    "se",
    "s.e.",
    "stderr",
    "std_err",
    "std.error",
    "std_error",
    "std. error",
    "standard error",
    "standard_error",
}
_SAMPLE = 1000


@dataclass(frozen=True)
class Statistics:
    """A file's table, the values to fit, their standard errors if it has any, and which columns those are."""

    sheet: Sheet
    y: NDArray[np.float64]
    se: NDArray[np.float64] | None
    y_name: str
    se_name: str | None
    decimal: str


def read(
    path: Path,
    column: str | None,
    se: str | None,
    *,
    finds_se: bool,
    decimal: str | None,
    header: bool | None,
    encoding: str,
) -> Statistics:
    """Read the columns that are named, or else the only ones that they can be."""
    named = {name.strip().lower() for name in (column, se) if name and not name.isdigit()}
    sheet = layout.read(path, encoding, named or _Z | _ESTIMATE | _SE, header, decimal)
    errors = [_place(sheet, se)] if se else [i for i, name in enumerate(sheet.names) if name.lower() in _SE]
    values = _place(sheet, column) if column else _only_column(sheet, errors, prefers_z=not se)
    if not se and (not finds_se or values in errors or sheet.names[values].lower() in _Z | {"t"}):
        errors = []
    if len(errors) > 1:
        raise InputError("several columns may be the standard errors; choose one with --se, or give --sigma")

    def parse(place: int, mark: str | None) -> tuple[NDArray[np.float64], str]:
        return numbers.parse(sheet.columns[place], sheet.lines, _name(sheet, place), mark, sheet.delimiter)

    y, mark = parse(values, decimal)
    found = parse(errors[0], decimal or ("," if mark == "," else None))[0] if errors else None
    if found is not None and (found < 0).any():
        row = int((found < 0).argmax())
        raise InputError(
            f"line {sheet.lines[row]} (row {row + 1}): the standard error {found[row]:g} is negative"
        )
    return Statistics(
        sheet, y, found, _name(sheet, values), _name(sheet, errors[0]) if errors else None, mark
    )


def _name(sheet: Sheet, place: int) -> str:
    return sheet.names[place] or str(place + 1)


def _place(sheet: Sheet, wanted: str) -> int:
    for matches in (
        [place for place, name in enumerate(sheet.names) if name == wanted],
        [place for place, name in enumerate(sheet.names) if name.lower() == wanted.strip().lower()],
        [place for place in range(len(sheet.names)) if str(place + 1) == wanted],
    ):
        if len(matches) > 1:
            raise InputError(
                f"several columns are called {wanted!r}; give the number of one, counting from 1"
            )
        if matches:
            return matches[0]
    raise unknown("column", wanted, [_name(sheet, place) for place in range(len(sheet.names))])


def _only_column(sheet: Sheet, errors: list[int], prefers_z: bool) -> int:
    places = [place for place in range(len(sheet.names)) if place not in errors]
    for names in (_Z, _ESTIMATE) if prefers_z else (_ESTIMATE,):
        if len(found := [place for place in places if sheet.names[place].lower() in names]) == 1:
            return found[0]
    if len(sheet.names) > 1:  # leave out labels, and row numbers
        has_header = any(sheet.names)
        places = [
            place
            for place in places
            if any(map(numbers.is_number, sheet.columns[place][:_SAMPLE]))
            and not (
                place == 0 and ((has_header and not sheet.names[0]) or layout.counts_rows(sheet.columns[0]))
            )
        ]
    if len(places) != 1:
        listed = ", ".join(repr(_name(sheet, place)) for place in places)
        raise InputError(
            f"choose the column to fit with --column: {listed}" if places else "no column holds statistics"
        )
    if re.fullmatch(r"p([-_. ]?val(ue)?s?)?", name := sheet.names[places[0]], re.IGNORECASE):
        raise InputError(
            f"the column {name!r} seems to hold p-values, and z-scores are needed; if not, add --column "
            f"{name}"
        )
    return places[0]


def write(file: IO[str], found: Statistics, added: Mapping[str, NDArray[Any]], delimiter: str) -> None:
    """Write the user's columns and then the `added` ones. A name that clashes gains "_input"."""
    sheet, names = found.sheet, []
    for name in sheet.names if sheet.names != [""] else ["y"]:
        while name in added or (name.endswith("_input") and name in names):
            name += "_input"
        names.append(inert(name))
    columns = []
    for cells in sheet.columns:
        is_numeric = found.decimal == "," and all(
            numbers.is_number(c) or numbers.is_missing(c) for c in cells
        )
        cells = list(map(numbers.with_point, cells)) if is_numeric else cells
        columns.append(
            [
                cell if (safe := inert(cell)) is cell or numbers.is_number(cell) or cell == "-" else safe
                for cell in cells
            ]
        )
    missing = np.isnan(found.y if found.se is None else found.y + found.se)
    columns += [np.where(missing, None, values.astype(object)).tolist() for values in added.values()]  # type: ignore[call-overload]
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerow([*names, *added])
    writer.writerows(zip(*columns, strict=True))
