"""The images that wait for a live pipeline. When there are too many, it thins them evenly.

Dropping the oldest or the newest would leave one long hole, which ends every track and starts a new warm-up.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from fish_runtime.stream import MAX_HOLE_NS


class Arrival(NamedTuple):
    number: int  # among all images, the lost ones included
    time_ns: int
    arrived_s: float  # by the monotonic clock
    is_now: bool  # it was taken this moment, and is no replay
    decode: Callable[[int, int], Any]  # the frame or the pair, from its number and time
    after_pause: int = 0  # how many pauses came before it


class Backlog:
    """One thread puts and another takes."""

    def __init__(self, capacity: int, max_lag_s: float) -> None:
        self.dropped = 0
        self._capacity, self._max_lag_s = capacity, max_lag_s
        self._waiting: list[Arrival] = []
        self._taken_ns = 0
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, arrival: Arrival) -> None:
        with self._changed:
            waiting = self._waiting
            waiting.append(arrival)
            if len(waiting) > self._capacity:
                self._drop(min(range(1, len(waiting) - 1), key=self._hole_without))
            self._changed.notify()

    def take(self, timeout_s: float) -> Arrival | None:
        with self._changed:
            waiting = self._waiting
            if not self._changed.wait_for(lambda: waiting, timeout_s):
                return None
            overdue_s = time.monotonic() - self._max_lag_s
            while (
                len(waiting) > 1
                and waiting[0].arrived_s < overdue_s
                and 0 < waiting[1].time_ns - self._taken_ns <= MAX_HOLE_NS
            ):
                self._drop(0)
            self._taken_ns = waiting[0].time_ns
            return waiting.pop(0)

    def _hole_without(self, place: int) -> float:
        hole_ns = self._waiting[place + 1].time_ns - self._waiting[place - 1].time_ns
        return hole_ns if hole_ns > 0 else math.inf

    def _drop(self, place: int) -> None:
        del self._waiting[place]
        self.dropped += 1
