"""A line through the mean weights of several days, whose errors are partly shared."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from fish_core.arrays import Array
from fish_report.pen_mean import reach_of

DAY_ERROR = 0.02  # assumed: which of the stock swims past differs from day to day
DAY_ERROR_FREEDOM = 3  # that assumption counts as this many days, and the days' own scatter does the rest
DEPTH_ERROR = 0.04  # in weight, for each metre that the rig is moved: small salmon swim higher
SIZE_ERROR = 0.03  # of any gain in weight, since a mass model's power of length is not exact


class Reading(NamedTuple):
    """A day's mean weight. Errors are relative standard deviations."""

    day: float  # the mean time of its fish, as the ordinal of the local date and the share of that day gone
    fish: int
    mass: float
    sampling: float
    freedom: float  # of `sampling`
    time_offset: float
    calibrations: Array  # the error that each of the pen's calibrations gives it
    depth_m: float  # of the rig; NaN if it is not known
    lasting: float  # selection, mass model and fitter, which are much the same on every day

    @property
    def date(self) -> date:
        return date.fromordinal(int(self.day))

    @property
    def variance(self) -> float:
        """Of the errors that no other day shares."""
        return self.sampling**2 + self.time_offset**2 + DAY_ERROR**2

    @property
    def shared(self) -> float:
        return math.hypot(self.lasting, self.time_offset, float(self.calibrations.sum()))

    def apart_from(self, other: "Reading", depth_error: float) -> float:
        """What does not cancel between two days, of the errors that days share."""
        return math.hypot(
            *(self.calibrations - other.calibrations),
            depth_error * float(np.nan_to_num(self.depth_m - other.depth_m)),
            SIZE_ERROR * math.log(self.mass / other.mass),
        )


@dataclass(frozen=True)
class Trend:
    """Of the weight to a power, or for a power of 0 its logarithm, against days or degree-days.

    It is what the rig would read with its latest calibration, at its mean depth. The errors that every
    day shares are left out: they move the whole line, and are those of `latest`.
    """

    power: float
    origin: float  # the place of the latest day
    level: float  # at the origin
    slope: float
    covariance: Array  # of those two
    freedom: float
    scatter: float  # the days' variance about the line, as a multiple of what was expected
    depth_error: float  # for each metre, now that the days have shown what they can of it
    latest: Reading
    pulls: Array  # (2, days): how the level and the slope follow a relative error in each day

    def mass_at(self, place: float) -> float:
        value = self.level + self.slope * (place - self.origin)
        return float(max(value, 0) ** (1 / self.power)) if self.power else math.exp(value)

    def reach_at(self, place: float) -> float:
        """Relative, in weight."""
        return reach_of(self.error_at(place), self.freedom)

    def error_at(self, place: float) -> float:
        along = self._along(place)
        return math.sqrt(along @ self.covariance @ along)

    def pulls_at(self, place: float) -> Array:
        """The share of each day's error that passes into the weight there."""
        return self._along(place) @ self.pulls

    def _along(self, place: float) -> Array:
        """From the level and the slope to a relative change in weight."""
        per_share = self.power * self.mass_at(place) ** self.power if self.power else 1
        along: Array = np.array([1, place - self.origin]) / float(per_share)
        return along

    def slope_reach(self, relative_error: float = 0.0) -> float:
        own = reach_of(math.sqrt(self.covariance[1, 1]), self.freedom)
        return math.hypot(own, reach_of(self.slope * math.hypot(SIZE_ERROR, relative_error)))


def fit_trend(readings: Sequence[Reading], places: Array, power: float) -> Trend:
    """Generalised least squares, on two days or more in order."""
    masses, depths = np.array([(each.mass, each.depth_m) for each in readings]).T
    depth_m = float(np.nanmean(depths)) if np.isfinite(depths).any() else math.nan
    latest = readings[-1]._replace(depth_m=depth_m)
    shared = np.column_stack(
        [
            [each.calibrations - latest.calibrations for each in readings],
            DEPTH_ERROR * np.nan_to_num(depths - depth_m),
        ]
    )
    own = np.diag([each.variance for each in readings])
    design = np.column_stack([np.ones(len(masses)), places - places[-1]])
    values = masses**power if power else np.log(masses)
    # From a smooth curve, since a day that happens to read light must not count for more.
    per_share = power * np.exp(power * design @ np.linalg.lstsq(design, np.log(masses), rcond=None)[0])
    per_share = per_share if power else np.ones(len(masses))

    def solve(scatter: float) -> tuple[Array, Array, Array]:
        precision = np.linalg.inv((scatter * own + shared @ shared.T) * np.outer(per_share, per_share))
        covariance = np.linalg.inv(design.T @ precision @ design)
        solver = covariance @ design.T @ precision
        return solver, covariance, precision - precision @ design @ solver

    freedom = DAY_ERROR_FREEDOM + len(masses) - 2
    scatter = float(DAY_ERROR_FREEDOM + values @ solve(1)[2] @ values) / freedom
    solver, covariance, to_misses = solve(scatter)
    level, slope = solver @ values
    by_depth = shared[:, -1] * per_share
    seen, unseen = by_depth @ to_misses @ values, max(1 - by_depth @ to_misses @ by_depth, 0)
    depth_error = DEPTH_ERROR * math.sqrt(seen**2 + unseen)
    return Trend(
        power,
        float(places[-1]),
        float(level),
        float(slope),
        covariance,
        freedom,
        scatter,
        depth_error,
        latest,
        solver * per_share,
    )
