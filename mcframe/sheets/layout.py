"""Finding the delimiter, the header and the rows of a file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mcframe.errors import InputError, size
from mcframe.sheets import numbers

LARGEST_FILE = 2 * 10**9

_SAMPLE = 200
_NO_DELIMITER = "\x1f"
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average)\s*:?", re.IGNORECASE)

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    """Columns of text, and the line of the file that each row is on. A column with no name has ""."""

    names: list[str]
    columns: list[list[str]]
    lines: list[int]
    delimiter: str


def read(
    path: Path, encoding: str, expected: Collection[str], header: bool | None, decimal: str | None
) -> Sheet:
    """Read a table. A row that holds one of the lower-case names in `expected` is known to be the header."""
    text = _text(path, encoding)
    delimiter = _delimiter(text, decimal)
    rows = _rows(text, delimiter)
    if not rows:
        raise InputError(f"{path} is empty")
    top = None if header is False else _header(rows, expected, header)
    body = rows if top is None else rows[top + 1 :]
    if not body:
        raise InputError(f"{path} has no rows of numbers")
    width = _width(body)
    names = [""] * width if top is None else [name.strip() for name in rows[top][1]]
    if len(names) == width - 1 and any(cells[-1].strip() for _, cells in body):
        names.insert(0, "")  # R leaves out the name of its row names
    names += [""] * (width - len(names))
    least = max((place + 1 for place, name in enumerate(names) if name), default=width)
    for line, cells in body:
        if len(cells) < least or any(cell.strip() for cell in cells[len(names) :]):
            raise InputError(
                f"line {line} has {len(cells)} fields, where the table has {len(names)}: {cells[:6]}"
            )
        cells += [""] * (len(names) - len(cells))
    totals = [cell for cell in body[-1][1] if _TOTAL.fullmatch(cell.strip())]
    if totals and not any(totals[0] in cells for _, cells in body[:-1]):
        raise InputError(f"line {body[-1][0]} ({totals[0]!r}) seems to sum up the others; remove it")
    columns = [[cells[place] for _, cells in body] for place in range(len(names))]
    kept = [place for place, name in enumerate(names) if name or any(map(str.strip, columns[place]))]
    return Sheet([names[i] for i in kept], [columns[i] for i in kept], [line for line, _ in body], delimiter)


def _text(path: Path, encoding: str) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"{path} is larger than {size(LARGEST_FILE)}, the limit; use mcframe.fit in Python"
            )
        text = path.read_text(encoding)
        if "\0" in text:
            raise UnicodeError
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except LookupError:
        raise InputError(f"--encoding: {encoding!r} is not an encoding") from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    return text


def _rows(text: str, delimiter: str, strict: bool = True) -> list[Row]:
    """Return the rows, without blank ones and comments. A lone "" is how pandas writes a missing value."""
    lines = (line.strip(" \n") + "\n" if delimiter == " " else line for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    line = 1
    try:
        for cells in reader:
            if strict and reader.line_num - line > 20:
                raise csv.Error("a quotation mark is never closed")
            if "".join(cells).strip() or (cells == [""] and '""' in text):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"line {line}: {error}") from None
    width = _width(rows)
    return [row for row in rows if not _is_comment(row[1], width)]


def _is_comment(cells: list[str], width: int) -> bool:
    return cells[0].startswith("# ") or (cells[0].startswith("#") and len(cells) < width)


def _width(rows: list[Row]) -> int:
    """Return the usual number of fields. In a tie, the later rows have it."""
    return Counter(len(cells) for _, cells in reversed(rows[:_SAMPLE])).most_common(1)[0][0] if rows else 0


def _delimiter(text: str, decimal: str | None) -> str:
    sample = "\n".join(text.split("\n", _SAMPLE)[:_SAMPLE])
    for delimiter in "\t;|, ":
        rows = _rows(sample, delimiter, strict=False)
        if delimiter == "," and _has_decimal_commas(rows, decimal):
            continue
        if _width(rows) > 1 and any(numbers.is_number(cell) for _, cells in rows[-20:] for cell in cells):
            return delimiter
    return _NO_DELIMITER


def _has_decimal_commas(rows: list[Row], decimal: str | None) -> bool:
    """Say whether lines such as 1,25 are each one number, and not two."""
    lines = [",".join(cells).strip() for _, cells in rows]
    first = next((index for index, line in enumerate(lines) if numbers.is_number(line.split(" ")[-1])), None)
    if first is None or (first and len(rows[first - 1][1]) > 1 and ", " not in lines[first - 1]):
        return False
    lasts = [line.split(" ")[-1] for line in lines[first:]]
    if decimal == "." or any(
        "." in last or not (numbers.is_number(last) or "," not in last) for last in lasts
    ):
        return False
    if (
        decimal is None
        and len(lasts) > 1
        and all("," in last for last in lasts)
        and counts_rows([last.partition(",")[0] for last in lasts])
    ):
        raise InputError(
            f"line {rows[first][0]}: {lines[first]!r} may be one number or two; say which with --decimal "
            ", or --decimal ."
        )
    return True


def counts_rows(cells: list[str]) -> bool:
    """Say whether a column is 1, 2, 3, ... or 0, 1, 2, ..."""
    return any(all(cell.strip() == str(n) for n, cell in enumerate(cells, first)) for first in (0, 1))


def _header(rows: list[Row], expected: Collection[str], header: bool | None) -> int | None:
    """Return the header's index among the rows. What is above it is a title."""
    start = next((i for i, (_, cells) in enumerate(rows) if any(map(numbers.is_number, cells))), len(rows))
    width = _width(rows[start:])
    for index, (_, cells) in enumerate(rows[: start + 10]):
        is_above_data = index < start or not any(map(numbers.is_number, cells))
        if (
            is_above_data
            and len(cells) >= width - 1
            and any(cell.strip().lower() in expected for cell in cells)
        ):
            return index
    if start == len(rows):
        raise InputError("the file has no rows of numbers")
    line, cells = rows[start]
    if cells[cells[0] == "" :] == list(map(str, range(len(cells) - (cells[0] == "")))) and start == 0:
        if header or cells[0] == "":
            return start
        raise InputError(
            f"line {line}: {','.join(cells)!r} may be data, or the column numbers that pandas writes as a "
            "header; say which with --no-header or --header"
        )
    numeric = [place - len(cells) for place, cell in enumerate(cells) if numbers.is_number(cell)]
    candidates = [
        index
        for index, (_, above) in enumerate(rows[:start])
        if len(above) >= width - 1 and not numbers.is_missing(above[max(numeric[-1], -len(above))])
    ]
    if not candidates:
        return start if header else None
    *titles, index = candidates
    line, cells = rows[index]
    if (
        any(re.match(r"[-+−.]?\d|-?inf$|#\w+[/!?]", cell.strip(), re.IGNORECASE) for cell in cells[-1:])
        and not header
    ):
        raise InputError(
            f"line {line}: {cells[-1]!r} is not a number; if that line is the header, add --header"
        )
    if titles and not header and not any(" " in cell.strip() for cell in rows[titles[-1]][1]):
        raise InputError(
            f"line {rows[titles[-1]][0]} and line {line} could each be the header; name a column with "
            "--column"
        )
    return index
