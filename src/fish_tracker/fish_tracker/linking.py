"""Gathers sightings into tracks."""

from collections.abc import Sequence

import numpy as np

from fish_core.frames import NS_PER_S
from fish_core.tracks import POINT, Sighting, Track
from fish_core.window import Window
from fish_tracker.settings import CountSettings


class Linker:
    def __init__(self, settings: CountSettings, window: Window) -> None:
        self._max_gap_ns = settings.max_gap_s * NS_PER_S
        self._open: dict[int, list[tuple[float, ...]]] = {}

    def update(self, frame: int, time_ns: int, live: Sequence[Sighting]) -> list[Track]:
        for fish in live:
            self._open.setdefault(fish.track_id, []).append((frame, time_ns, *fish[1:]))
        over = [key for key, points in self._open.items() if time_ns - points[-1][1] > self._max_gap_ns]
        return [Track(key, np.array(self._open.pop(key), POINT)) for key in over]

    def finish(self) -> list[Track]:
        return [Track(key, np.array(self._open.pop(key), POINT)) for key in list(self._open)]
