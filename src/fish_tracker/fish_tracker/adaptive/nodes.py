"""Smooth fields, held at one node for each block of cells."""

import numpy as np
from numpy.typing import NDArray

from fish_core.compiled import kernel

Floats = NDArray[np.float32]

BLOCK = 4  # cells along a node's side


@kernel
def shrink(cells: NDArray[np.float32 | np.uint8], nodes: Floats) -> None:
    """The mean of each block."""
    sums = np.empty(cells.shape[1], np.float32)
    for row in range(nodes.shape[0]):
        a, b, c, d = cells[4 * row], cells[4 * row + 1], cells[4 * row + 2], cells[4 * row + 3]
        for x in range(len(sums)):
            sums[x] = np.float32(a[x]) + np.float32(b[x]) + np.float32(c[x]) + np.float32(d[x])
        out = nodes[row]
        for x in range(len(out)):
            out[x] = (sums[4 * x] + sums[4 * x + 1] + sums[4 * x + 2] + sums[4 * x + 3]) * np.float32(1 / 16)


@kernel
def enlarge(nodes: Floats, cells: Floats) -> None:
    """Bilinear interpolation back to cells."""
    rows, columns = nodes.shape
    wide = np.empty((rows, cells.shape[1]), np.float32)
    for row in range(rows):
        source, out = nodes[row], wide[row]
        for x in range(columns):
            here = source[x]
            left, right = source[max(x - 1, 0)] - here, source[min(x + 1, columns - 1)] - here
            out[4 * x] = here + np.float32(0.375) * left
            out[4 * x + 1] = here + np.float32(0.125) * left
            out[4 * x + 2] = here + np.float32(0.125) * right
            out[4 * x + 3] = here + np.float32(0.375) * right
    for y in range(cells.shape[0]):
        offset = (y % 4 - 1.5) / 4
        near, far = wide[y // 4], wide[min(y // 4 + 1, rows - 1) if offset > 0 else max(y // 4 - 1, 0)]
        share, out = np.float32(abs(offset)), cells[y]
        for x in range(len(out)):
            out[x] = near[x] + share * (far[x] - near[x])


@kernel
def spread(planes: Floats, reach: float) -> None:
    """Sum each plane in place under a two-sided exponential of `reach` nodes.

    Its long tail lets a weighted mean bridge a hole of any size, such as a fish.
    """
    count, rows, columns = planes.shape
    keep = np.float32(np.exp(-1 / reach))
    turned = np.empty((columns, count * rows), np.float32)
    for plane in range(count):
        _spread_down(planes[plane], keep)
        for y in range(rows):
            for x in range(columns):
                turned[x, plane * rows + y] = planes[plane, y, x]
    _spread_down(turned, keep)
    for plane in range(count):
        for y in range(rows):
            for x in range(columns):
                planes[plane, y, x] = turned[x, plane * rows + y]


@kernel
def _spread_down(plane: Floats, keep: np.float32) -> None:
    rows, columns = plane.shape
    for y in range(1, rows):
        for x in range(columns):
            plane[y, x] += keep * plane[y - 1, x]
    # The last row starts the way back from its steady state, which makes the filter symmetric.
    for x in range(columns):
        plane[rows - 1, x] /= np.float32(1) - keep * keep
    for y in range(rows - 2, -1, -1):
        for x in range(columns):
            plane[y, x] += keep * plane[y + 1, x]
