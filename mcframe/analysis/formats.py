"""Numbers rounded to what their MCSE supports, and tables in which a user's labels stay text."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

MISSING = "n/a"

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # these would be read as arguments of the row break before them
    "]": "{]}",
    "*": "{*}",
}
for _letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ":
    _name = unicodedata.name(_letter).split()[-1].replace("LAMDA", "LAMBDA")
    _LATEX[_letter] = f"$\\{_name.lower() if _letter.islower() else _name.title()}$"
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")  # _ inside a word is already text
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


@dataclass(frozen=True)
class Table:
    """A table of plain text, not yet escaped for any format. Its first `labels` columns name the row."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int


def with_mcse(estimate: float, mcse: float) -> str:
    """Write "estimate (MCSE)", with two digits of the MCSE and the estimate to the same place."""
    if math.isnan(estimate):
        return MISSING
    if not (math.isfinite(estimate) and math.isfinite(mcse)):
        return f"{estimate:.3g} ({MISSING})"
    if mcse <= 1e-14 * abs(estimate):  # no spread, or only that of rounding
        return f"{estimate:.6g} ({mcse:.1g})"
    place = _exponent(f"{mcse:.1e}") - 1
    estimate, mcse = round(estimate, -place) + 0.0, round(mcse, -place)
    size = _exponent(f"{max(abs(estimate), mcse):.15e}")
    if -6 <= size < 9:
        return f"{estimate:.{max(-place, 0)}f} ({mcse:.{max(-place, 0)}f})"
    digits = _exponent(f"{estimate:.15e}") - place if estimate else 0
    return f"{estimate:.{digits}e} ({mcse:.1e})"


def _exponent(scientific: str) -> int:
    return int(scientific.partition("e")[2])


def exact(value: float) -> str:
    """Write a number that has no Monte Carlo error."""
    return MISSING if math.isnan(value) else f"{value:.5g}"


def levels(values: Iterable[Any]) -> list[str]:
    """Write a factor's levels briefly, but with enough digits to tell them apart."""
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    for digits in (4, 8, 12, 17):
        texts = [_level(value, digits) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def _level(value: Any, digits: int) -> str:
    if not isinstance(value, float):
        return printable(str(value))
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.{digits}g}"


def printable(text: str) -> str:
    """Spell out control characters, so that a label can neither break a line nor drive a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _grid(table: Table, style: str, escape: Callable[[str], str]) -> str:
    align = ["left"] * table.labels + ["right"] * (len(table.header) - table.labels)
    rows = [[escape(cell) for cell in row] for row in table.rows]
    return tabulate(rows, list(map(escape, table.header)), style, disable_numparse=True, colalign=align)


def _text(tables: list[Table], notes: list[str]) -> list[str]:
    return [f"{table.title}\n{_grid(table, 'simple', str)}" for table in tables] + notes


def _markdown(tables: list[Table], notes: list[str]) -> list[str]:
    def escape(text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", text)

    parts = [f"**{escape(table.title)}**\n\n{_grid(table, 'pipe', escape)}" for table in tables]
    return parts + [escape(note) for note in notes]


def _latex(tables: list[Table], notes: list[str]) -> list[str]:
    replacements = str.maketrans(_LATEX)

    def line(cells: list[str]) -> str:
        escaped = " & ".join(cell.translate(replacements) for cell in cells)
        return re.sub(r"(?:^|(?<=& ))-(?=\d)", "$-$", escaped) + r" \\"

    def environment(table: Table) -> str:
        columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{table.title.translate(replacements)}}}"]
        body = [r"\toprule", line(table.header), r"\midrule", *map(line, table.rows), r"\bottomrule"]
        return "\n".join(
            [*opening, rf"\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}", r"\end{table}"]
        )

    return [environment(table) for table in tables] + [note.translate(replacements) for note in notes]


WRITERS = {"text": _text, "markdown": _markdown, "latex": _latex}
"""For each format, what turns tables and notes into paragraphs."""


def inert(value: Any) -> Any:
    """Put a ' before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def csv(frame: pd.DataFrame) -> str:
    """Write CSV at full precision, with labels that stay text."""
    labels = {name: frame[name].map(inert) for name in frame.select_dtypes(exclude=["number", "bool"])}
    return frame.assign(**labels).rename(columns=inert).to_csv(index=False, lineterminator="\n")
