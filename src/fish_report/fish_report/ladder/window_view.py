"""The region that fish are counted in, as the camera sees it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_report.ladder.season import Season

Points = NDArray[np.void]


class View(NamedTuple):
    corner: Array
    size: Array
    axis: int  # of the flow
    sign: int  # +1 if upstream is toward larger pixels

    def upstream(self, points: Points) -> Array:
        """From the counting line, in widths."""
        along: Array = (points["xy"[self.axis]] - self.corner[self.axis] + 0.5) / self.size[self.axis] - 0.5
        return along * self.sign


def view_of(season: Season, paths: Sequence[Points]) -> View:
    settings = season.ledger.settings
    sizes = Counter(source.size for source in season.ledger.sources.values() if source.size)
    if roi := settings.get("roi"):
        corner, size = np.array(roi.split(","), float).reshape(2, 2)
    elif sizes:
        corner, size = np.zeros(2), np.array(sizes.most_common(1)[0][0], float)
    else:  # a live source's size is not stored, but fish cross the line at its middle
        corner, size = np.zeros(2), np.array([max(1, *(each[name].max() for each in paths)) for name in "xy"])
    upstream = settings.get("upstream", "right")
    axis = int(upstream in ("up", "down"))
    if not roi and not sizes and len(season.fish):
        size[axis] = max(1, 2 * np.median(season.fish[("x_px", "y_px")[axis]]) + 1)
    return View(corner, size, axis, 1 if upstream in ("right", "down") else -1)
