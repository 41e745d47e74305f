"""The time that was watched. Whatever no interval covers is downtime."""

from typing import NamedTuple


class Interval(NamedTuple):
    start_ns: int
    end_ns: int
    usable: bool


class EffortLog:
    """Turns frame times into intervals. A frame lasts until the next one."""

    def __init__(self) -> None:
        self._done: list[Interval] = []
        self._start_ns: int | None = None
        self._last_ns = self._period_ns = 0
        self._usable = False

    def add(self, time_ns: int, usable: bool) -> None:
        if self._start_ns is None:
            self._start_ns = time_ns
        elif time_ns > self._last_ns:
            self._period_ns = time_ns - self._last_ns
            if usable != self._usable:
                self._cut(time_ns)
        self._last_ns, self._usable = time_ns, usable

    def end(self) -> None:
        """At a break. The last frame is taken to last as long as the one before it."""
        self._cut(self._last_ns + self._period_ns)
        self._start_ns, self._period_ns = None, 0

    def take(self) -> list[Interval]:
        """What has been watched since the last call."""
        self._cut(self._last_ns)
        taken, self._done = self._done, []
        return taken

    def _cut(self, time_ns: int) -> None:
        if self._start_ns is not None and time_ns > self._start_ns:
            self._done.append(Interval(self._start_ns, time_ns, self._usable))
            self._start_ns = time_ns
