"""The coarse grid on which evidence is weighed, and the way back from it to pixels."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fish_core.tracks import Sighting
from fish_core.window import Window


@dataclass(frozen=True)
class Grid:
    """Cells that tile the window's region. It is turned so that fish always pass along its rows."""

    window: Window
    columns: int
    rows: int

    @classmethod
    def with_columns(cls, window: Window, columns: int) -> "Grid":
        """A grid whose cells are as square as whole numbers allow."""
        breadth_px = window.region.width if window.vertical else window.region.height
        return cls(window, columns, max(1, round(columns * breadth_px / window.length_px)))

    @property
    def cell_px(self) -> tuple[float, float]:
        """A cell's extent along the flow and across it."""
        region = self.window.region
        breadth_px = region.width if self.window.vertical else region.height
        return self.window.length_px / self.columns, breadth_px / self.rows

    def turned(self, plane: NDArray[np.float32]) -> NDArray[np.float32]:
        """An upright plane as the grid holds it, or the other way round."""
        return np.ascontiguousarray(plane.swapaxes(-1, -2)) if self.window.vertical else plane

    def unmasked(self) -> NDArray[np.float32]:
        """1 for each cell that no mask touches, else 0."""
        region = self.window.region
        shape = (self.columns, self.rows) if self.window.vertical else (self.rows, self.columns)
        clear = np.ones(shape, np.float32)
        per_y, per_x = shape[0] / region.height, shape[1] / region.width
        for mask in self.window.masks:
            top, left = (mask.y - region.y) * per_y, (mask.x - region.x) * per_x
            bottom, right = top + mask.height * per_y, left + mask.width * per_x
            rows = slice(max(0, math.floor(top)), max(0, math.ceil(bottom)))
            clear[rows, max(0, math.floor(left)) : max(0, math.ceil(right))] = 0
        return self.turned(clear)

    def to_pixels(self, fish: Sighting) -> Sighting:
        """From cells (0-based centres, cells a second) to raw-image pixels."""
        along, across = self.cell_px
        x, y = (fish.x + 0.5) * along - 0.5, (fish.y + 0.5) * across - 0.5
        axis = math.cos(fish.angle) * along, math.sin(fish.angle) * across  # cells are not quite square
        vx, vy, angle, scale = (
            fish.vx * along,
            fish.vy * across,
            math.atan2(axis[1], axis[0]),
            math.hypot(*axis),
        )
        if self.window.vertical:
            x, y, vx, vy, angle = y, x, vy, vx, math.pi / 2 - angle
        x, y = x + self.window.region.x, y + self.window.region.y
        half_length, half_depth = fish.half_length * scale, fish.half_depth * along * across / scale
        return Sighting(fish.track_id, x, y, half_length, half_depth, angle, vx, vy, *fish[8:])
