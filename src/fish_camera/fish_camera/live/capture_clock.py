"""Works out when a live frame was taken, by this machine's monotonic clock."""

from collections import deque

from fish_core.frames import NS_PER_S

MAX_DRIFT = 0.05
MEMORY_NS = 2 * NS_PER_S
MAX_DISAGREEMENT_NS = 2 * NS_PER_S


class CaptureClock:
    """A camera's own times are evenly spaced, and arrivals are not. Keep the spacing, and drift toward the
    offset of the frame that was least delayed of late.
    """

    def __init__(self) -> None:
        self._offsets: deque[tuple[int, int]] = deque()
        self._offset_ns = self._own_ns = self._taken_ns = 0

    def taken_ns(self, own_ns: int | None, arrived_ns: int) -> int:
        """Always later than the last. `own_ns` is the camera's time for the frame, if it gives one."""
        taken_ns = arrived_ns if own_ns is None else own_ns + self._offset_for(own_ns, arrived_ns)
        self._taken_ns = max(taken_ns, self._taken_ns + 1)
        return self._taken_ns

    def _offset_for(self, own_ns: int, arrived_ns: int) -> int:
        offsets, offset_ns = self._offsets, arrived_ns - own_ns
        step_ns, self._own_ns = own_ns - self._own_ns, own_ns
        has_jumped = step_ns < 0 or abs(offset_ns - self._offset_ns) > MAX_DISAGREEMENT_NS
        if not offsets or has_jumped:
            offsets.clear()
            self._offset_ns = offset_ns
        offsets.append((arrived_ns, offset_ns))
        while offsets[0][0] < arrived_ns - MEMORY_NS:
            offsets.popleft()
        most_ns = round(MAX_DRIFT * max(step_ns, 0))
        wanted_ns = min(offset for _, offset in offsets) - self._offset_ns
        self._offset_ns += max(-most_ns, min(wanted_ns, most_ns))
        return self._offset_ns
