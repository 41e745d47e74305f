"""The default detector: a small network that is shown the picture at a few sizes."""

import cmath
import math
from collections.abc import Iterator

import cv2
import numpy as np

from fish_core.arrays import Array
from fish_core.frames import Frame
from fish_detector.detections import Detection, distinct
from fish_detector.features import features
from fish_detector.network import shipped
from fish_detector.pyramid import Floats, Pyramid, pyramid_of

CELL = 4  # of the network's input pixels, along the side of one output cell
_SHORTEST, _LONGEST = 34, 100  # the fish that it finds at one size, in those pixels
_LEVEL_RATIO = 2.5
_AROUND = (176, 128)
_TILE = 16
_LEAST_SCORE, _LEAST_SCORE_AROUND = 0.3, 0.08  # a click says that there is a fish
_ODDS_OFFSET = 4


class Finder:
    def detect(self, frame: Frame, shortest_px: float, around: Array | None = None) -> list[Detection]:
        pyramid, found = pyramid_of(frame), []
        for step in _steps(shortest_px, max(frame.size)):
            columns, rows = (_TILE * math.ceil(side / step / _TILE) for side in frame.size)
            size, centre = (columns, rows), (np.array(frame.size) - 1) / 2
            if around is not None and columns * rows > math.prod(_AROUND):
                size, centre = _AROUND, around
            corner = centre - step * (np.array(size) - 1) / 2
            found += _search(
                pyramid, corner, step, size, _LEAST_SCORE if around is None else _LEAST_SCORE_AROUND
            )
        return distinct(found)


def _steps(shortest_px: float, longest_px: float) -> Iterator[float]:
    step = shortest_px / _SHORTEST
    yield step
    while step * _LONGEST < 0.7 * longest_px:
        step *= _LEVEL_RATIO
        yield step


def _search(
    pyramid: Pyramid, corner: Array, step: float, size: tuple[int, int], least: float
) -> list[Detection]:
    seen = features(pyramid, np.column_stack([np.eye(2) * step, corner]), size)
    cells = shipped("finder").run(None, {"features": seen[np.newaxis]})[0][0]
    odds = cells[0] - _ODDS_OFFSET
    peaks = (odds >= cv2.dilate(odds, np.ones((3, 3), np.uint8))) & (odds > math.log(least / (1 - least)))
    origin = complex(*corner) + step * (CELL - 1) / 2 * (1 + 1j)
    return [_read(cells, row, column, origin, step * CELL) for row, column in np.argwhere(peaks).tolist()]


def _read(cells: Floats, row: int, column: int, origin: complex, cell_px: float) -> Detection:
    """The peak and its neighbours vote, as in `training/pen/networks.py`."""
    top, left = max(row - 1, 0), max(column - 1, 0)
    near = cells[:, top : row + 2, left : column + 2]
    scores = 1 / (1 + np.exp(_ODDS_OFFSET - near[0]))
    weights = scores**2 / (scores**2).sum()
    _, to_x, to_y, cos2, sin2, cos, sin, length, depth = (near * weights).sum((1, 2)).tolist()
    x, y = left + weights.sum(0) @ range(near.shape[2]), top + weights.sum(1) @ range(near.shape[1])
    middle = origin + cell_px * complex(x + 2 * to_x, y + 2 * to_y)
    half = cmath.rect(7 * cell_px * math.exp(length / 2), math.atan2(sin2, cos2) / 2)
    half *= math.copysign(1, half.real * cos + half.imag * sin)
    snout, fork = (np.array([end.real, end.imag]) for end in (middle + half, middle - half))
    return Detection(snout, fork, 3 * cell_px * math.exp(depth / 2), float(scores.max()))
