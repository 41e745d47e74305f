"""Tells a break in a run of frames from a frame rate that is merely slow or uneven."""

from collections import deque
from statistics import median_low

from fish_core.frames import NS_PER_S, ClockReset, Gap

MIN_GAP_NS = 2 * NS_PER_S
MIN_GAP_PERIODS = 4
MAX_JITTER_NS = NS_PER_S // 2  # a smaller step back is a recorder's untidiness, not a reset


class BreakDetector:
    """Give it each frame's time, in order. `period_ns` stands in until the real rate is seen."""

    def __init__(self, period_ns: int = 0) -> None:
        self._recent = deque([period_ns] if period_ns else [], maxlen=5)
        self._last_ns: int | None = None

    @property
    def period_ns(self) -> int:
        """The usual time between frames of late, or 0 if that is not known yet."""
        return median_low(self._recent) if self._recent else 0

    def before(self, time_ns: int) -> Gap | ClockReset | None:
        """The break, if any, between the last frame and one at this time."""
        last_ns, self._last_ns = self._last_ns, time_ns
        if last_ns is None or time_ns == last_ns:
            return None
        if time_ns < last_ns:
            return ClockReset(last_ns, time_ns)
        step_ns = time_ns - last_ns
        is_gap = step_ns > MIN_GAP_NS and step_ns > MIN_GAP_PERIODS * self.period_ns
        gap = Gap(last_ns + self.period_ns, time_ns) if is_gap else None
        self._recent.append(step_ns)
        return gap
