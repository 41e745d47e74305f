"""The paper's counting rule: a counting zone at each end of the window, and a tracking zone between."""

import numpy as np
from numpy.typing import NDArray

from fish_core.tracks import Track
from fish_core.window import Window
from fish_tracker.settings import CountSettings


def zone_of(along: NDArray[np.float64], settings: CountSettings) -> NDArray[np.int64]:
    """-1 or +1 in the counting zones and 0 between, for distances from the mid-line in widths."""
    return np.asarray(np.sign(along) * (np.abs(along) >= 0.5 - settings.morais_zone_widths), np.int64)


class ZonesRule:
    """A fish has passed if the last counting zone that its centre was in is not the first."""

    def __init__(self, settings: CountSettings, window: Window) -> None:
        self._settings, self._window = settings, window

    def net_crossing(self, track: Track) -> int:
        zones = zone_of(self._window.along(track.points["x"], track.points["y"]), self._settings)
        visited = zones[zones != 0]
        return int(visited[-1] - visited[0]) // 2 if len(visited) else 0
