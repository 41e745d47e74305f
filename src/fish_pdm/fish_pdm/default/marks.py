"""Finds where a box of skin in one patch lies in another, to a fraction of a pixel."""

import cv2
import numpy as np

from fish_core.arrays import Array
from fish_core.compiled import kernel
from fish_detector.pyramid import Floats

_REACH = 4


def marks_of(patch: Floats) -> Floats:
    """Fine detail with its strength levelled: glare is strong and broad, and differs between the cameras."""
    detail = cv2.GaussianBlur(patch, (3, 3), 0.7) - cv2.GaussianBlur(patch, (9, 9), 1.6)
    return np.asarray(detail / (cv2.blur(np.abs(detail), (7, 7)) + 0.5), np.float32)


@kernel
def match(left: Floats, right: Floats, boxes: np.typing.NDArray[np.int64]) -> tuple[Array, Array, Array]:
    """For each box (x0, y0, x1, y1): its shift, its correlation there, and that peak's curvature (2, 2).

    A box with no clear peak gets zeros.
    """
    shifts, likeness, curvatures = (
        np.zeros((len(boxes), 2)),
        np.zeros(len(boxes)),
        np.zeros((len(boxes), 2, 2)),
    )
    side = 2 * _REACH + 1
    scores = np.empty((side, side))
    for i in range(len(boxes)):
        x0, y0, x1, y1 = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        if min(x0, y0) < _REACH or x1 + _REACH > left.shape[1] or y1 + _REACH > left.shape[0]:
            continue
        row = column = 0
        for dy in range(side):
            for dx in range(side):
                both = ours = theirs = np.float32(1e-6)
                for y in range(y0, y1):
                    a, b = left[y, x0:x1], right[y + dy - _REACH, x0 + dx - _REACH : x1 + dx - _REACH]
                    for x in range(len(a)):
                        both, ours, theirs = both + a[x] * b[x], ours + a[x] * a[x], theirs + b[x] * b[x]
                scores[dy, dx] = both / np.sqrt(ours * theirs)
                if scores[dy, dx] > scores[row, column]:
                    row, column = dy, dx
        if min(row, column) == 0 or max(row, column) == side - 1:
            continue
        near = scores[row - 1 : row + 2, column - 1 : column + 2]
        gx, gy = (near[1, 2] - near[1, 0]) / 2, (near[2, 1] - near[0, 1]) / 2
        xx, yy = 2 * near[1, 1] - near[1, 0] - near[1, 2], 2 * near[1, 1] - near[0, 1] - near[2, 1]
        xy = (near[0, 2] + near[2, 0] - near[0, 0] - near[2, 2]) / 4
        determinant = xx * yy - xy * xy
        if determinant > 1e-6:
            shifts[i, 0] = column - _REACH + (yy * gx - xy * gy) / determinant
            shifts[i, 1] = row - _REACH + (xx * gy - xy * gx) / determinant
            likeness[i] = near[1, 1]
            curvatures[i, 0, 0], curvatures[i, 0, 1], curvatures[i, 1, 0], curvatures[i, 1, 1] = (
                xx,
                xy,
                xy,
                yy,
            )
    return shifts, likeness, curvatures
