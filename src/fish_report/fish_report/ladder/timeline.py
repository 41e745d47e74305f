"""The season's local hours and days, and how much of each was watched."""

from datetime import date, datetime, tzinfo

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fish_core.arrays import Array
from fish_core.moments import from_ns
from fish_report.effort import Watch, covered_ns, local_hours
from fish_report.effort import local_days as local_day_edges
from fish_report.ladder.expansion import LONGEST_FILL_DAYS, Coverage, coverage, runs
from fish_runtime.clocks.intervals import Intervals, union
from fish_runtime.clocks.plausible import DAY_NS, HOUR_NS

Ints = NDArray[np.int64]
PERIODS_H = (2, 3, 4, 6)
LONGEST_LISTED_DAYS = 60  # of a longer break, such as a winter, only the first days have rows


class Timeline:
    """Its hours fill whole days. The season runs from the first moment of footage to the last."""

    def __init__(self, watch: Watch, passed_ns: Ints, zone: tzinfo, scheduled: bool) -> None:
        self._usable, self._scheduled = watch.usable, scheduled
        footage = union(np.vstack([watch.usable, watch.unusable]))
        strays = passed_ns[~within(footage, passed_ns)]
        known = union(np.vstack([footage, np.column_stack([strays, strays + 1])]))
        self.first_ns, self.last_ns = int(known[0, 0]), int(known[-1, 1])
        self.is_cut, self.starts_ns, self.ends_ns = _hours(known, zone)
        self.lengths_ns = self.ends_ns - self.starts_ns
        self.moments: list[datetime] = [from_ns(each, zone) for each in self.starts_ns.tolist()]
        ordinals, self.day_of = np.unique([each.toordinal() for each in self.moments], return_inverse=True)
        self.days = [date.fromordinal(each) for each in ordinals.tolist()]
        self.hour_of = np.array([each.hour for each in self.moments])
        self.watched_ns, self.unusable_ns = self._covered(watch.usable), self._covered(watch.unusable)
        self._period_h = self._schedule_step() if scheduled else 1
        self._cell_of = (self.day_of * 24 + self.hour_of) // self._period_h
        self.span_ns = self._covered(np.array([[self.first_ns, self.last_ns]]))
        if scheduled:  # a sample stands for its whole period
            in_season = np.isin(self._cell_of, self._cell_of[self.span_ns > 0])
            self.span_ns = self.lengths_ns * in_season

    def hours_of(self, utc_ns: Ints) -> Ints:
        return np.searchsorted(self.starts_ns, utc_ns, "right") - 1

    def tally(self, hours: Ints) -> Ints:
        return np.bincount(hours, minlength=len(self.starts_ns))

    def by_day(self, hourly: ArrayLike) -> Array:
        return _summed(self.day_of, hourly, len(self.days))

    def by_time_of_day(self, hourly: ArrayLike) -> Array:
        return _summed(self.hour_of, hourly, 24)

    def by_day_and_hour(self, hourly: ArrayLike) -> Array:
        return _summed(self.day_of * 24 + self.hour_of, hourly, len(self.days) * 24).reshape(-1, 24)

    def coverage(self) -> Coverage:
        span, watched = (
            self.cells(each) / (self._period_h * HOUR_NS) for each in (self.span_ns, self.watched_ns)
        )
        return coverage(span, watched, self._scheduled)

    def sides(self, utc_ns: Ints, hours: Ints) -> Array:
        """1 for a moment in the first half of its period's watched time, and -1 in the second."""
        watched = self.cells(self.watched_ns).ravel()
        middles = np.cumsum(watched) - watched / 2
        so_far = np.cumsum(covered_ns(self._usable, np.r_[self.starts_ns[0], utc_ns]))
        return np.where(so_far < middles[self._cell_of[hours]], 1.0, -1.0)

    def grids(self, hours: Ints, sides: Array) -> tuple[Array, Array]:
        """The counts and halves that `estimates.expand` takes."""
        return self.cells(self.tally(hours)), self.cells(_summed(hours, sides, len(self.starts_ns)))

    def cells(self, hourly: ArrayLike) -> Array:
        periods = 24 // self._period_h
        return _summed(self._cell_of, hourly, len(self.days) * periods).reshape(-1, periods)

    def _covered(self, intervals: Intervals) -> Ints:
        return covered_ns(intervals, np.column_stack([self.starts_ns, self.ends_ns]).ravel())[::2]

    def _schedule_step(self) -> int:
        """The hours in which the schedule comes round."""
        sampled = self.watched_ns > self.watched_ns.max() / 20
        # A sample may reach into the next hour, so first see whether the spells of such hours are regular.
        starts, ends = np.array(runs(sampled), int).reshape(-1, 2).T
        for step in PERIODS_H:
            if 2 * (ends - starts)[:-1][np.diff(starts) == step].sum() > sampled.sum():
                return step
        steps = np.diff(np.flatnonzero(sampled))
        step = int(np.median(steps)) if len(steps) else 1
        return step if step in PERIODS_H else 1


def within(intervals: Intervals, times_ns: Ints) -> NDArray[np.bool_]:
    """Whether each time is in this union."""
    return np.asarray(np.searchsorted(intervals.ravel(), times_ns, "right") % 2, bool)


def _hours(known: Intervals, zone: tzinfo) -> tuple[bool, Ints, Ints]:
    breaks = np.flatnonzero(known[1:, 0] - known[:-1, 1] > LONGEST_LISTED_DAYS * DAY_NS)
    firsts = known[np.r_[0, breaks + 1], 0]
    lasts = np.r_[known[breaks, 1] + (LONGEST_FILL_DAYS + 2) * DAY_NS, known[-1, 1] - 1]
    spells = (local_day_edges(first, last, zone) for first, last in zip(firsts, lasts, strict=True))
    edges = [local_hours(days[0], days[-1] - 1, zone) for days in spells]
    return bool(len(breaks)), np.concatenate([e[:-1] for e in edges]), np.concatenate([e[1:] for e in edges])


def _summed(places: Ints, values: ArrayLike, size: int) -> Array:
    return np.bincount(places, np.asarray(values, float), size).astype(float)
