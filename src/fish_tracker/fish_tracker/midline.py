"""The default counting rule."""

from fish_core.tracks import Track
from fish_core.window import Window
from fish_tracker.settings import CountSettings


class MidlineRule:
    """Compares the side on which a fish was first seen with the side on which it was last seen."""

    def __init__(self, settings: CountSettings, window: Window) -> None:
        self._window = window
        self._min_travel = settings.min_travel_widths

    def net_crossing(self, track: Track) -> int:
        ends = track.points[[0, -1]]
        first, last = self._window.along(ends["x"], ends["y"])
        if abs(last - first) < self._min_travel:
            return 0
        return int(last > 0) - int(first > 0)
