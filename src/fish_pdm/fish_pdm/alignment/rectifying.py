"""Redraws both views so that a point lies on the same row in each, for any rig and lens."""

import math
from functools import cached_property
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from fish_calibration.rig import Rig
from fish_core.arrays import Array
from fish_core.frames import Frame

Plane = NDArray[np.float32]

NOMINAL_RANGE_M = 2.0  # behind a flat port, where a point is seen depends a little on its range
KNOT_SPACING = 8  # the maps are smooth, so only some of their cells are projected
REACH = 6  # from a patch's middle to its edge, in cells
MARGIN = REACH + 4  # by a picture's edge, where a patch that is moved a little would reach beyond it
FINE, BROAD = 1.0, 3.0  # the band of detail that is kept, in cells


class Detail:
    """A rectified picture's fine detail, without the shading that differs between cameras."""

    def __init__(self, values: Plane, time_ns: int) -> None:
        self.values, self.time_ns = values, time_ns

    @cached_property
    def energy(self) -> Plane:
        """Of the patch about each cell, in the cells that a search compares."""
        comb = np.array([1, 0] * REACH + [1], np.float32)
        return cast(Plane, cv2.sepFilter2D(self.values * self.values, -1, comb, comb))


class Rectifier:
    """A row is one angle about the baseline, and a column one angle along it. A cell is `step` radians."""

    def __init__(self, rig: Rig, cells: int) -> None:
        self.rig = rig
        along = rig.right_position / rig.baseline
        ahead = np.array([0, 0, 1]) + rig.rotation[2]
        ahead -= along * (ahead @ along)
        ahead /= np.linalg.norm(ahead)
        self._axes = np.array([along, np.cross(ahead, along), ahead])
        self._sizes = [cast(tuple[int, int], camera.size) for camera in rig.cameras]
        seen = [self._angles_seen(side) for side in (0, 1)]
        lows, highs = np.nanmin(seen, axis=1), np.nanmax(seen, axis=1)
        lows[:, 1], highs[:, 1] = lows[:, 1].max(), highs[:, 1].min()
        spans = np.maximum(highs - lows, 0.1)
        # Radians to a pixel, on average over each picture.
        self.pixel = math.sqrt(
            np.ptp(seen[0][np.isfinite(seen[0][:, 0])], axis=0).prod() / math.prod(self._sizes[0])
        )
        self.step = max(self.pixel, math.sqrt(spans[0].prod() / cells))
        self._corners, self._shapes = lows, (spans / self.step).astype(int) // KNOT_SPACING + 1
        self._shrink = max(1, round(self.step / self.pixel))
        self._maps = [self._map(side) for side in (0, 1)]
        self.inside = [self._inside(side) for side in (0, 1)]
        # Where the right view has what the left has in column 0, if it is very far away.
        self.far_shift = (lows[0, 0] - lows[1, 0]) / self.step

    def detail(self, side: int, frame: Frame) -> Detail:
        luma: NDArray[Any] = frame.planes[0]
        if self._shrink > 1:
            luma = cv2.resize(
                luma, None, fx=1 / self._shrink, fy=1 / self._shrink, interpolation=cv2.INTER_AREA
            )
        if luma.ndim == 3:
            luma = cv2.cvtColor(luma, cv2.COLOR_BGR2GRAY)
        flat = cv2.remap(
            luma.astype(np.float32), *self._maps[side], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        values = cv2.GaussianBlur(flat, (7, 7), FINE) - cv2.GaussianBlur(flat, (15, 15), BROAD)
        return Detail(cast(Plane, values), frame.time_ns)

    def angles(self, side: int, cells: Array) -> Array:
        """Along and about the baseline (N, 2), from columns and rows."""
        angles: Array = self._corners[side] + cells * self.step
        return angles

    def _angles_seen(self, side: int) -> Array:
        width, height = self._sizes[side]
        grid = np.stack(np.meshgrid(np.linspace(0, width - 1, 17), np.linspace(0, height - 1, 17)), axis=-1)
        x, y, z = self._axes @ self.rig.rays(side, grid)[1].T
        return np.column_stack([np.arcsin(x), np.arctan2(y, z)])

    def _map(self, side: int) -> tuple[Plane, Plane]:
        # With a ring of knots to spare, since `resize` does not extrapolate.
        columns, rows = ((np.arange(-1, n + 1) + 0.5) * KNOT_SPACING - 0.5 for n in self._shapes[side])
        along, about = self.angles(side, np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)).T
        rays = np.column_stack([np.sin(along), np.cos(along) * np.sin(about), np.cos(along) * np.cos(about)])
        pixels = self.rig.project(side, side * self.rig.right_position + NOMINAL_RANGE_M * rays @ self._axes)
        pixels = (np.nan_to_num(pixels, nan=-1e4).clip(-1e4, 1e5) + 0.5) / self._shrink - 0.5
        x, y = (
            cv2.resize(
                knots.reshape(len(rows), -1).astype(np.float32), None, fx=KNOT_SPACING, fy=KNOT_SPACING
            )
            for knots in pixels.T
        )
        within = np.s_[KNOT_SPACING:-KNOT_SPACING, KNOT_SPACING:-KNOT_SPACING]
        return np.ascontiguousarray(x[within], np.float32), np.ascontiguousarray(y[within], np.float32)

    def _inside(self, side: int) -> NDArray[np.uint8]:
        (x, y), (width, height) = self._maps[side], np.divide(self._sizes[side], self._shrink)
        seen = ((x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)).astype(np.uint8)
        square = np.ones((2 * MARGIN + 1,) * 2, np.uint8)
        return cast(NDArray[np.uint8], cv2.erode(seen, square, borderType=cv2.BORDER_CONSTANT, borderValue=0))
