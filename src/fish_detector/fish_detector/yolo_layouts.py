"""The ways in which YOLO exports lay out their candidates."""

from typing import Literal, NamedTuple

import numpy as np

from fish_core.arrays import Array

Layout = Literal["columns", "objectness", "chosen"]

MOST_CHOSEN = 1000  # an end-to-end model gives 300 rows unless told otherwise
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_ANCHORS = 3


class Candidates(NamedTuple):
    boxes: Array  # centre x, centre y, width, height
    scores: Array
    classes: Array
    extras: Array  # keypoints, or the weights of masks


def layout_of(
    shape: tuple[int, ...], size: tuple[int, int], classes: int | None, extras: int, says_chosen: bool
) -> Layout | None:
    """From the output's shape for one picture. `classes` is None if the model does not name them."""
    if len(shape) != 2:
        return None
    rows, fields = shape

    def holds_classes(count: int) -> bool:
        return count == classes if classes else count > 0

    # YOLOv5 with one class has six fields too, but a row for each anchor of each cell.
    anchored = {_ANCHORS * sum(size[0] // step * (size[1] // step) for step in each) for each in _STRIDES}
    if not says_chosen and rows in anchored and holds_classes(fields - 5 - extras):
        return "objectness"
    if fields == 6 + extras and (says_chosen or rows <= MOST_CHOSEN):
        return "chosen"
    return "columns" if rows < fields and holds_classes(rows - 4 - extras) else None


def candidates_in(output: Array, layout: Layout, extras: int) -> Candidates:
    rows = output.T if layout == "columns" else output
    rows, rest = np.hsplit(rows, [rows.shape[1] - extras])
    if layout == "chosen":
        low, high = rows[:, :2], rows[:, 2:4]
        return Candidates(np.hstack([(low + high) / 2, high - low]), rows[:, 4], rows[:, 5], rest)
    scores = rows[:, 4:] if layout == "columns" else rows[:, 5:] * rows[:, 4:5]
    return Candidates(rows[:, :4], scores.max(1), scores.argmax(1).astype(float), rest)
