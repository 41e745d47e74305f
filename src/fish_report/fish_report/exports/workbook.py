"""Writes tables as the sheets of a workbook, a row at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from io import TextIOWrapper
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from fish_report.exports.cells import STYLES, column_letters, header_xml, row_xml

MOST_ROWS = 1_048_576  # on one sheet, with its header
_LONGEST_TITLE = 26  # of 31, which leaves room for a number
_ROWS_THAT_SET_WIDTHS = 50

_SCHEMAS = "http://schemas.openxmlformats.org"
_SHEETS, _RELATIONS = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats-"


class Sheet(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]


def write_workbook(sheets: Iterable[Sheet], path: Path) -> None:
    """A table that is too long for a sheet goes on in the next, as `Passages 2`."""
    titles: list[str] = []
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=3) as book:
        for title, columns, given in sheets:
            rows = iter(given)
            first = list(islice(rows, min(_ROWS_THAT_SET_WIDTHS, MOST_ROWS - 1)))
            widths = [max(len(str(row[at] or "")) for row in (columns, *first)) for at in range(len(columns))]
            while True:
                titles.append(_free_title(title, titles))
                xml = _sheet_xml(columns, widths, islice(chain(first, rows), MOST_ROWS - 1))
                _add(book, f"xl/worksheets/sheet{len(titles)}.xml", "worksheet", _SHEETS, xml)
                if not (first := list(islice(rows, 1))):
                    break
        _add_contents(book, titles)


def _free_title(title: str, taken: Sequence[str]) -> str:
    plain = re.sub(r"[\\/*?:\[\]']", " ", title)[:_LONGEST_TITLE].strip()
    titles = chain([plain], (f"{plain} {number}" for number in count(2)))
    return next(each for each in titles if each.casefold() not in map(str.casefold, taken))


def _sheet_xml(columns: Sequence[str], widths: Sequence[int], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    letters = [column_letters(index) for index in range(len(columns))]
    yield '<sheetViews><sheetView workbookViewId="0">'
    yield '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
    yield "</sheetView></sheetViews><cols>"
    for number, width in enumerate(widths, 1):
        yield f'<col min="{number}" max="{number}" width="{min(width, 70) + 3}" customWidth="1"/>'
    yield "</cols><sheetData>" + header_xml(letters, columns)
    yield from (row_xml(letters, number, row) for number, row in enumerate(rows, 2))
    yield "</sheetData>"


def _add_contents(book: ZipFile, titles: Sequence[str]) -> None:
    """The parts that say what the others are."""
    parts = {f"worksheets/sheet{n}.xml": "worksheet" for n in range(1, len(titles) + 1)} | {
        "styles.xml": "styles"
    }
    listed = (
        f'<sheet name="{escape(title)}" sheetId="{n}" r:id="rId{n}"/>' for n, title in enumerate(titles, 1)
    )
    views = "<bookViews><workbookView/></bookViews><sheets>"
    _add(
        book,
        "xl/workbook.xml",
        "workbook",
        _SHEETS,
        [views, *listed, "</sheets>"],
        f' xmlns:r="{_RELATIONS}"',
    )
    _add(book, "xl/styles.xml", "styleSheet", _SHEETS, [STYLES])
    for name, targets in (
        ("_rels/.rels", {"xl/workbook.xml": "officeDocument"}),
        ("xl/_rels/workbook.xml.rels", parts),
    ):
        relations = (
            f'<Relationship Id="rId{n}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
            for n, (target, kind) in enumerate(targets.items(), 1)
        )
        _add(book, name, "Relationships", f"{_SCHEMAS}/package/2006/relationships", relations)
    types = [f'<Default Extension="rels" ContentType="{_TYPES}package.relationships+xml"/>']
    types += [
        f'<Override PartName="/xl/{part}" ContentType="{_TYPES}officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in (parts | {"workbook.xml": "sheet.main"}).items()
    ]
    _add(book, "[Content_Types].xml", "Types", f"{_SCHEMAS}/package/2006/content-types", types)


def _add(book: ZipFile, name: str, root: str, namespace: str, xml: Iterable[str], more: str = "") -> None:
    with TextIOWrapper(book.open(name, "w"), "utf-8", newline="") as part:
        part.write(
            f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n<{root} xmlns="{namespace}"{more}>'
        )
        part.writelines(xml)
        part.write(f"</{root}>")
