"""Reads MOTChallenge and VIAME files, and tells them apart by their content."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.detected import as_label
from fish_core.errors import TableError
from fish_core.tables import Table
from fish_tracker.boxes.files.rows import Rows, read_rows

_MOT = ("frame", "id", "left", "top", "width", "height", "conf", "class", "y", "z")
_VIAME = ("id", "name", "frame", "left", "top", "right", "bottom", "confidence")
_WHOLE = re.compile(r"[-+]?\d+([.,]0*)?|[-+]?\d[.,]\d+e\+\d+", re.IGNORECASE)
_TIME = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)")
_RATE = re.compile(r"#\s*meta.*?\bfps\s*[:=]\s*(\d+(?:\.\d+)?)", re.IGNORECASE)
_VIDEO = re.compile(r".*\.(mp4|avi|mov|mkv|mpg|m4v)", re.IGNORECASE)
LEAST_PERCENT = 10  # scores that reach above this, and not above 100, are percentages


class Listed(NamedTuple):
    """A file's boxes, row by row."""

    frames: NDArray[np.int64]  # from 0, in the file's own count
    ids: NDArray[np.int64]
    edges: Array  # left, top, right and bottom, as written
    scores: Array  # 0 to 1; 0 for a box to ignore
    labels: list[bytes]
    origin_px: float  # the picture's left and top edges, as written
    rate: float | None = None  # frames a second, if the file says
    times_s: Array | None = None


def read_boxes(path: Path) -> Listed:
    rows = read_rows(path)
    if not rows.cells:
        return Listed(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, 4)), np.zeros(0), [], 0)
    # Where MOT has an id VIAME has a name or a time, and where MOT has z VIAME has a class.
    is_viame = "track-id" in rows.comments.lower() or (
        len(rows.cells[0]) > len(_VIAME)
        and any(
            (row[1] and not _WHOLE.fullmatch(row[1])) or "".join(row[9:10])[:1].isalpha()
            for row in rows.cells
        )
    )
    return _viame(path, rows) if is_viame else _mot(path, rows)


def _mot(path: Path, rows: Rows) -> Listed:
    table = _table(path, rows, _MOT)
    frames = _whole(table, "frame", least=0)
    left, top, width, height = (table.numbers(name) for name in _MOT[2:6])
    scores = table.numbers("conf", blank_ok=True)
    if (scores == 0).all():
        raise TableError(
            f"{path}: every conf is 0, which means ignore. Put 1 in column 7 to count the boxes."
        )
    # Columns 8 to 10 are a place in the world, unless the last is unused.
    has_classes = all(z in ("", "-1") or z.startswith(("-1.", "-1,")) for z in table.texts("z"))
    names = _class_names(path.with_name("labels.txt"))
    classes = [re.sub(r"[.,]0*$", "", name) if has_classes else "" for name in table.texts("class")]
    labels = {name: b"" if name.startswith("-") else as_label(names.get(name, name)) for name in set(classes)}
    return Listed(
        frames - min(frames.min(), 1),  # a file with a frame 0 counts from 0
        _ids(table),
        _checked(table, np.column_stack([left, top, left + width, top + height])),
        _as_chances(scores),
        [labels[name] for name in classes],
        origin_px=1,
    )


def _class_names(path: Path) -> dict[str, str]:
    """CVAT lists them beside its boxes, from class 1."""
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else []
    return {str(number): line for number, line in enumerate(lines, 1)}


def _viame(path: Path, rows: Rows) -> Listed:
    table = _table(path, rows, _VIAME)
    names = table.texts("name")
    if len(videos := sorted(filter(_VIDEO.fullmatch, set(names)))) > 1:
        raise TableError(f"{path}: holds boxes of {videos[0]} and {videos[1]}. Give each video its own file.")
    labels, class_scores = zip(*(_best_class(row[9:]) for row in rows.cells), strict=True)
    confidence = table.numbers("confidence", blank_ok=True)
    confidence[np.isin(confidence, (0, -1)) & ~np.isnan(class_scores)] = np.nan
    if (confidence == 0).all():
        confidence[:] = np.nan
    times = [_TIME.fullmatch(name) for name in names]
    seconds = [3600 * int(t[1] or 0) + 60 * int(t[2]) + float(t[3].replace(",", ".")) for t in times if t]
    rate = _RATE.search(rows.comments)
    return Listed(
        _whole(table, "frame", least=0),
        _ids(table),
        _checked(table, np.column_stack([table.numbers(name) for name in _VIAME[3:7]])),
        np.minimum(_as_chances(confidence), _as_chances(np.array(class_scores))),
        list(labels),
        origin_px=0,
        rate=float(rate[1]) or None if rate else None,
        times_s=np.array(seconds) if len(seconds) == len(names) else None,
    )


def _best_class(cells: Sequence[str]) -> tuple[bytes, float]:
    """Of the pairs of class and score, which end where the bracketed attributes begin."""
    pairs = []
    for name, score in zip(cells[::2], [*cells[1::2], ""], strict=False):
        if not name or name.startswith("("):
            break
        pairs.append((as_label(name), np.nan))
        with suppress(ValueError):
            pairs[-1] = as_label(name), float(score.replace(",", "."))
    return max(pairs, key=lambda pair: pair[1], default=(b"", np.nan))


def _table(path: Path, rows: Rows, names: Sequence[str]) -> Table:
    columns: list[Sequence[str]] = [
        [row[place] if place < len(row) else "" for row in rows.cells] for place in range(len(names))
    ]
    numeric = {name: place for place, name in enumerate(names)}
    return Table(path, list(names), columns, rows.lines, numeric)


def _whole(table: Table, name: str, least: float, blank: float | None = None) -> NDArray[np.int64]:
    values = np.nan_to_num(table.numbers(name, blank_ok=blank is not None), nan=blank or 0)
    for row in np.flatnonzero((values % 1 != 0) | (values < least) | (np.abs(values) > 2**53))[:1]:
        raise table.error(row, f"{values[row]:g} cannot be a box's {name}. Check the order of the columns.")
    return values.astype(np.int64)


def _ids(table: Table) -> NDArray[np.int64]:
    return _whole(table, "id", least=-np.inf, blank=-1)


def _checked(table: Table, edges: Array) -> Array:
    for row in np.flatnonzero((edges[:, 2:] < edges[:, :2]).any(1))[:1]:
        raise table.error(
            row, "the box's size is negative. MOT has left,top,width,height, and VIAME left,top,right,bottom."
        )
    return edges


def _as_chances(scores: Array) -> Array:
    """A blank or -1 is no score, and such a box is believed."""
    given = ~np.isnan(scores) & (scores != -1)
    low, high = scores[given].min(initial=0), scores[given].max(initial=0)
    if low >= 0 and LEAST_PERCENT < high <= 100:
        scores = scores / 100
    elif low < 0 or high > 1.01:
        scores = (1 + np.tanh(scores / 2)) / 2  # as log odds
    return np.where(given, np.minimum(scores, 1), 1.0)
