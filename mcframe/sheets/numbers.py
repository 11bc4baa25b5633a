"""A column of text as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mcframe.errors import InputError

MISSING = frozenset({"", ".", "na", "n/a", "nan", "-nan", "<na>", "null", "none", "#n/a", "missing"})

_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_GROUPED = {
    ".": r"[1-9][0-9]{0,2}(?:[, '\xa0\u202f][0-9]{3})+",
    ",": r"[1-9][0-9]{0,2}(?:[. '\xa0\u202f][0-9]{3})+",
}
_NUMBER = {
    mark: re.compile(rf"[-+−]?(?:(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}")
    for mark, grouped in _GROUPED.items()
}
_TO_PYTHON = {
    mark: str.maketrans(dict.fromkeys(" '\xa0\u202f" + other) | {mark: ".", "−": "-"})
    for mark, other in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell.strip()) for pattern in _NUMBER.values())


def with_point(cell: str) -> str:
    """Rewrite a number that has a decimal comma. Anything else stays as it is."""
    return (
        cell.strip().translate(_TO_PYTHON[","])
        if "," in cell and _NUMBER[","].fullmatch(cell.strip())
        else cell
    )


def parse(
    cells: Sequence[str], lines: Sequence[int], name: str, mark: str | None, delimiter: str
) -> tuple[NDArray[np.float64], str]:
    """Return the numbers, with NaN for the missing ones, and their decimal mark. None has it worked out."""
    present = {row: text for row, cell in enumerate(cells) if (text := cell.strip()).lower() not in MISSING}
    mark = mark or _decimal_mark(present, lines, name, delimiter)
    for row, text in present.items():
        if not _NUMBER[mark].fullmatch(text):
            cause = (
                f"does not have {mark!r} as its decimal mark" if is_number(text) else "is not a finite number"
            )
            raise InputError(
                f"line {lines[row]}, column {name!r}: {text[:40]!r} {cause}. Write NA if it is missing"
            )
    values = np.full(len(cells), np.nan)
    values[list(present)] = [float(text.translate(_TO_PYTHON[mark])) for text in present.values()]
    return values, mark


def _decimal_mark(present: dict[int, str], lines: Sequence[int], name: str, delimiter: str) -> str:
    """Take the mark from the first number that can be read only one way."""
    doubtful = None
    for row, text in present.items():
        fits = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
        if len(fits) == 1:
            return fits[0]
        if fits and doubtful is None and ("," in text or ("." in text and delimiter == ";")):
            doubtful = row
    if doubtful is not None:
        raise InputError(
            f"line {lines[doubtful]}, column {name!r}: {present[doubtful]!r} may have a decimal mark or a "
            "thousands separator; say which with --decimal . or --decimal ,"
        )
    return "."
