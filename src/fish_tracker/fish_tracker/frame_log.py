"""The recent frames, through which a fish's marks are interpolated into a point for each."""

import bisect
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fish_core.tracks import POINT, Sighting
from fish_tracker.chains import Mark


class FrameLog:
    def __init__(self) -> None:
        self._frames: list[tuple[int, int, bool]] = []

    def add(self, frame: int, time_ns: int, examined: bool) -> None:
        self._frames.append((time_ns, frame, examined))

    def forget_before(self, time_ns: int) -> None:
        del self._frames[: bisect.bisect_left(self._frames, (time_ns,))]

    def points(self, marks: Sequence[Mark]) -> NDArray[np.void]:
        """Support is 0 in frames that were examined and did not show the fish."""
        start_ns, end_ns = marks[0].time_ns, marks[-1].time_ns
        first, last = (bisect.bisect_left(self._frames, (time_ns,)) for time_ns in (start_ns, end_ns + 1))
        times_ns, frames, examined = np.array(self._frames[first:last], np.int64).T
        points = np.empty(len(frames), POINT)
        points["frame"], points["time_ns"] = frames, times_ns

        # From the start, since a float cannot hold nanoseconds since 1970.
        since_ns, seen_ns = times_ns - start_ns, np.array([mark.time_ns - start_ns for mark in marks])
        seen = np.array([mark.fish[1:] for mark in marks]).T
        for name, values in zip(Sighting._fields[1:], seen, strict=True):
            points[name] = np.interp(since_ns, seen_ns, values)
        looks_ns = since_ns[examined > 0]
        support = points["support"][examined > 0] * np.isin(looks_ns, seen_ns)
        points["support"] = np.interp(since_ns, looks_ns, support)
        return points
