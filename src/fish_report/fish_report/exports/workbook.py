"""Writes tables as the sheets of a workbook, a row at a time."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import chain, count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from openpyxl.worksheet._write_only import WriteOnlyWorksheet

MOST_ROWS = 1_048_576  # on one sheet, with its header
_LONGEST_TITLE = 26  # of 31, which leaves room for a number
_ROWS_THAT_SET_WIDTHS = 50
# What XML cannot hold, and text that Excel would take for its way of writing such a character.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Sheet(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]


def write_workbook(sheets: Iterable[Sheet], path: Path) -> None:
    """A table that is too long for a sheet goes on in the next, as `Passages 2`."""
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for title, columns, given in sheets:
        rows = iter(given)
        first = list(islice(rows, min(_ROWS_THAT_SET_WIDTHS, MOST_ROWS - 1)))
        widths = [max(len(str(row[at] or "")) for row in (columns, *first)) for at in range(len(columns))]
        while True:
            sheet = book.create_sheet(_free_title(title, book.sheetnames))
            _add_header(sheet, columns, widths)
            for row in islice(chain(first, rows), MOST_ROWS - 1):
                sheet.append([_cell(sheet, value) for value in row])
            if not (first := list(islice(rows, 1))):
                break
    book.save(path)


def _free_title(title: str, taken: Sequence[str]) -> str:
    plain = re.sub(r"[\\/*?:\[\]']", " ", title)[:_LONGEST_TITLE].strip()
    titles = chain([plain], (f"{plain} {number}" for number in count(2)))
    return next(each for each in titles if each.casefold() not in map(str.casefold, taken))


def _add_header(sheet: Any, columns: Sequence[str], widths: Sequence[int]) -> None:
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    for number, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(number)].width = min(width, 70) + 3
    sheet.freeze_panes = "A2"
    cells = [_text_cell(sheet, column) for column in columns]
    for cell in cells:
        cell.font = Font(bold=True)
    sheet.append(cells)


def _cell(sheet: "WriteOnlyWorksheet", value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)  # Excel has no time zones
    if value is None or isinstance(value, int | date):
        return value
    text = str(value)
    return (text or None) if not text or (text.isalpha() and text.isascii()) else _text_cell(sheet, text)


def _text_cell(sheet: "WriteOnlyWorksheet", text: str) -> Any:
    """Text even if it looks like a formula or an error, and it stays so when the cell is edited."""
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
    cell.data_type = "s"
    if text.startswith(("=", "+", "-", "@")):
        cell.quotePrefix = True
    return cell
