"""Splits a file of detections into cells. It need have no header, and its rows may vary in width."""

import csv
import json
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from fish_core import limits
from fish_core.errors import TableError
from fish_core.tables import HEADER_WITHIN_LINES, column_key

LEAST_CELLS = 6
NONE_FOUND = "# no fish"
FORMS = "Give MOT (frame,id,left,top,width,height,conf,...) or VIAME CSV."
_HEADERS = re.compile(  # the first six names, as people put them above either format
    r"frame\w*,\w*id\w*,\w*,\w*,\w*w(idth)?,\w*h(eight)?|\w*(track|id)\w*,\w*,\w*frame\w*,\w*tlx,\w*,\w*"
)


class Rows(NamedTuple):
    cells: list[list[str]]
    lines: list[int]  # of each row in the file, from 1
    comments: str
    header: list[str]  # as `column_key` leaves its names; empty if there is none


def read_rows(path: Path) -> Rows:
    try:
        limits.TABLE.check(path)
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content), "replace")
    except OSError as error:
        raise TableError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    if "\0" in text:
        raise TableError(f"{path}: is not text. {FORMS}")
    if not text.strip():
        raise TableError(
            f"{path}: is empty, as when a detector or a copy fails. Make it again; "
            f"or, if the detector finished and found nothing, put the line `{NONE_FOUND}` in it."
        )
    lines = re.split(r"\r\n|\r|\n", unicodedata.normalize("NFC", text).replace("\N{MINUS SIGN}", "-"))
    comments = [line for line in lines if _is_comment(line)]
    body = {
        number: line.strip(" ")
        for number, line in enumerate(lines, 1)
        if line.strip(' ,;|\t"') and not _is_comment(line) and not line.lower().startswith("sep=")
    }
    head = list(body.values())[:HEADER_WITHIN_LINES]
    # Commas come after those that are used where the comma marks decimals.
    delimiters = (
        mark
        for mark in "\t;|, "
        if 2 * sum(line.count(mark) >= LEAST_CELLS - 1 for line in head) >= len(head)
    )
    delimiter = next(delimiters, ",")
    # NumPy writes a header as a comment.
    headers = (list(map(column_key, line.lstrip(' "#').split(delimiter))) for line in comments)
    rows = Rows([], [], "\n".join(comments), next(filter(_is_header, headers), []))
    for number, line in body.items():
        try:
            cells = [
                cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
        except csv.Error as error:
            raise TableError(f"{path}, line {number}: {error}. {FORMS}") from error
        is_title = cells[0][:1].isalpha() and sum(map(bool, cells)) < 3
        if is_title and not rows.cells and number != next(reversed(body)):
            continue
        if len(cells) < LEAST_CELLS:
            raise TableError(f"{path}, line {number}: has only {len(cells)} of a box's cells. {FORMS}")
        if not cells[0][:1].isalpha():
            rows.cells.append(cells)
            rows.lines.append(number)
        elif _is_header(names := list(map(column_key, cells))):
            rows.header[:] = names
        else:
            raise TableError(f"{path}, line {number}: begins {', '.join(cells[:LEAST_CELLS])[:80]}. {FORMS}")
    return rows


def _is_header(names: list[str]) -> bool:
    return bool(_HEADERS.fullmatch(",".join(names[:LEAST_CELLS])))


def _is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith("#")
