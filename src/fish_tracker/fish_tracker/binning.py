"""Averages a frame's planes straight onto the grid, with no full-size conversion."""

import numpy as np
from numpy.typing import NDArray

from fish_core.compiled import kernel
from fish_core.frames import TO_BGR, Frame, Image
from fish_tracker.grid import Grid

_FROM_BGR = np.linalg.inv(np.vstack([TO_BGR["yuv_full"], [0, 0, 0, 1]]))
_TO_YUV = {
    layout: (_FROM_BGR @ np.vstack([to_bgr, [0, 0, 0, 1]]))[:3].astype(np.float32)
    for layout, to_bgr in TO_BGR.items()
}


def bin_yuv(frame: Frame, grid: Grid) -> NDArray[np.float32]:
    """Full-range Y, U and V (grey is 128) of each cell, with shape (3, rows, columns)."""
    shape = (grid.columns, grid.rows) if grid.window.vertical else (grid.rows, grid.columns)
    cells = np.full((3, *shape), 128, np.float32)
    region, (width, height) = grid.window.region, frame.size
    for index, plane in enumerate(frame.planes):
        per_x, per_y = plane.shape[1] / width, plane.shape[0] / height
        box = (region.x * per_x, region.y * per_y, region.width * per_x, region.height * per_y)
        channels = 3 if plane.ndim == 3 else 1
        _bin_plane(plane.reshape(len(plane), -1), box, cells[index : index + channels])
    _transform(cells.reshape(3, -1), _TO_YUV[frame.layout])
    return grid.turned(cells)


@kernel
def _bin_plane(plane: Image, box: tuple[float, ...], cells: NDArray[np.float32]) -> None:
    """Area-weighted means of `box` (x, y, width, height) for each interleaved channel."""
    channels, rows, columns = cells.shape
    height, width = len(plane), plane.shape[1] // channels
    step_x, step_y = box[2] / columns, box[3] / rows
    taps = int(np.ceil(step_x)) + (0 if step_x % 1 == 0 and box[0] % 1 == 0 else 1)
    pixel = np.empty((taps, columns), np.uint32)
    share = np.empty((taps, columns), np.float32)
    for column in range(columns):
        left = box[0] + column * step_x
        for tap in range(taps):
            x = int(left) + tap
            pixel[tap, column] = min(x, width - 1) * channels
            share[tap, column] = max(0.0, min(x + 1, left + step_x) - max(x, left)) / (step_x * step_y)
    sums = np.empty(width * channels, np.float32)
    for row in range(rows):
        top = box[1] + row * step_y
        sums[:] = 0
        for y in range(int(top), min(height, int(np.ceil(top + step_y)))):
            weight = np.float32(min(y + 1, top + step_y) - max(y, top))
            line = np.ascontiguousarray(plane[y])  # no copy; it lets the loop be vectorised
            for x in range(len(sums)):
                sums[x] += weight * np.float32(line[x])
        for channel in range(channels):
            out, source = cells[channel, row], sums[channel:]
            out[:] = 0
            for tap in range(taps):
                at, weights = pixel[tap], share[tap]
                for column in range(columns):
                    out[column] += weights[column] * source[at[column]]


@kernel
def _transform(cells: NDArray[np.float32], matrix: NDArray[np.float32]) -> None:
    first, second, third = cells[0], cells[1], cells[2]
    m00, m01, m02, m03 = matrix[0]
    m10, m11, m12, m13 = matrix[1]
    m20, m21, m22, m23 = matrix[2]
    for cell in range(len(first)):
        a, b, c = first[cell], second[cell], third[cell]
        first[cell] = m00 * a + m01 * b + m02 * c + m03
        second[cell] = m10 * a + m11 * b + m12 * c + m13
        third[cell] = m20 * a + m21 * b + m22 * c + m23
