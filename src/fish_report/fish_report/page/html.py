"""Chapters as one page that needs no script and no network."""

import re
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import quote

import jinja2

from fish_report.page import Chapter, Chart, Figure, Item, Table
from fish_report.page.cells import heading, is_number, shown_column

MOST_ROWS = 400  # a year of days
FIRST_ROWS = 48  # of a table that is longer than that
_COMMAND = re.compile("`(fishgauge [^`]*)`")


class _Shown(NamedTuple):
    headings: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]


def csv_name(chapters: Sequence[Chapter], place: int, table: Table) -> str:
    """Safe on any file system, and apart from those of other chapters."""
    prefix = f"{place + 1}-{chapters[place].title[:40]}-" * (len(chapters) > 1)
    return re.sub(r"[^\w-]+", "-", prefix + table.name).strip("-").lower() + ".csv"


def page(chapters: Sequence[Chapter], csv_folder: str, footer: str) -> str:
    return _template().render(
        chapters=chapters,
        footer=footer,
        style=_packed("style.css"),
        link=lambda place, table: quote(f"{csv_folder}/{csv_name(chapters, place, table)}", errors="replace"),
        kind=_kind,
        parts=_COMMAND.split,
        shown=_shown,
        base64=lambda jpeg: b64encode(jpeg).decode(),
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(_packed("report.html"))


def _packed(name: str) -> str:
    return files("fish_report.page").joinpath(name).read_text("utf-8")


def _kind(item: Item) -> str:
    if isinstance(item, Table):
        return "table"
    if isinstance(item, Chart):
        return "chart"
    if isinstance(item, str):
        return "paragraph"
    return "figures" if item and isinstance(item[0], Figure) else "pictures"


def _shown(table: Table) -> _Shown:
    rows = table.rows if len(table.rows) <= MOST_ROWS else table.rows[:FIRST_ROWS]
    columns = [[row[place] for row in rows] for place in range(len(table.columns))]
    return _Shown(
        [heading(name) for name in table.columns],
        [all(value is None or is_number(value) for value in column) for column in columns],
        list(zip(*map(shown_column, table.columns, columns), strict=True)),
    )
