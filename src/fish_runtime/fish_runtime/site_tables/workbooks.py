"""Opens a table that may be a workbook."""

import csv
import warnings
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from datetime import datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from fish_core import limits
from fish_core.errors import TableError
from fish_core.tables import Table, read_table


def open_table(path: Path, required: Iterable[str], optional: Iterable[str]) -> Table:
    """Of a workbook, the sheet that was showing when it was saved."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return read_table(path, required, optional)
    with TemporaryDirectory() as folder:
        copy = Path(folder, "sheet.csv")
        _save_as_csv(path, copy)
        try:
            return replace(read_table(copy, required, optional), path=path)
        except TableError as error:
            raise TableError(str(error).replace(str(copy), str(path))) from error


def _save_as_csv(path: Path, copy: Path) -> None:
    from openpyxl import load_workbook

    try:
        limits.WORKBOOK.check(path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions that it does not keep
            book = load_workbook(path, read_only=True, data_only=True)
            with closing(book), copy.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(map(_text, row) for row in book.active or ())
    except OSError as error:
        raise TableError(f"{path}: cannot be read ({error.strerror or error}). Check the path.") from error
    except (BadZipFile, KeyError, ParseError, ValueError) as error:
        raise TableError(f"{path}: is not a workbook that can be read. Save it as CSV.") from error


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date().isoformat()
    if isinstance(value, timedelta):  # as 24:00 is kept
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "" if value is None else str(value)
