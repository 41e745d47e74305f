"""Keeps two recordings in step, however late each of them plays."""

import math
import threading
from collections.abc import Iterable, Iterator

from fish_core.frames import Frame


class Abreast:
    """Each has a thread of its own, and goes on only once the other has come as far."""

    def __init__(self, count: int) -> None:
        self._reached = [(0.0, 0)] * count  # the lap, as a looped bag's times begin again, and the time
        self._moved = threading.Condition()

    def keep(self, place: int, frames: Iterable[Frame]) -> Iterator[Frame]:
        try:
            for frame in frames:
                with self._moved:
                    self._moved.wait_for(lambda: self._reached[place] == min(self._reached))
                yield frame
                lap, last_ns = self._reached[place]
                self._reach(place, lap + (frame.time_ns < last_ns), frame.time_ns)
        finally:
            self._reach(place, math.inf, 0)

    def _reach(self, place: int, lap: float, time_ns: int) -> None:
        with self._moved:
            self._reached[place] = lap, time_ns
            self._moved.notify_all()
