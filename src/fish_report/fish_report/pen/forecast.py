"""When a pen's mean will reach a target weight, if it grows on as it has."""

import math
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from fish_report.pen.growth import COLDEST_C, Growth, Temperatures, degree_days, span_days
from fish_report.pen.trend import SIZE_ERROR
from fish_report.pen_mean import around, reach_of

FEWEST_DAYS = 14
AHEAD_PER_DAY_SEEN = 3
MOST_DAYS_AHEAD = 180
RECENT_DAYS = 7  # their temperature is taken to hold


class Forecast(NamedTuple):
    """Days count from the latest day of the growth, and are 0 for a weight that has been reached."""

    days: int
    soonest: int
    latest: int | None  # None if it is beyond the horizon
    horizon: int
    due: date
    at_c: float | None  # the temperature that it assumes
    curve: list[tuple[float, float, float]]  # each day's weight and the ends of its interval


def forecast(
    growth: Growth | None,
    temperatures: Temperatures,
    target_kg: float,
    factor: float = 1.0,
    level_reach: float | None = None,
) -> Forecast | str:
    """Or why there is none. With a correction, `level_reach` replaces the errors that all days share."""
    if not growth or (span := span_days(growth.readings)) < FEWEST_DAYS:
        return f"it needs days that are at least {FEWEST_DAYS} days apart"
    trend, pace, at_c = growth.by_days, 1.0, None
    today = trend.latest.day
    recent = degree_days([today - RECENT_DAYS, today], temperatures)
    if growth.by_degree_days and recent is not None and recent[-1] >= COLDEST_C * RECENT_DAYS:
        trend, pace = growth.by_degree_days, float(recent[-1]) / RECENT_DAYS
        at_c = pace
    now_kg, horizon = trend.mass_at(trend.origin), min(AHEAD_PER_DAY_SEEN * span, MOST_DAYS_AHEAD)
    is_growing = trend.slope > trend.slope_reach()
    if not is_growing and factor * now_kg < target_kg:
        return "the days so far do not show beyond doubt that the fish are growing"
    level_reach = reach_of(trend.latest.shared) if level_reach is None else level_reach
    horizon, curves = horizon * is_growing, []
    for ahead in range(horizon + 1):
        place = trend.origin + pace * ahead
        mass = trend.mass_at(place)
        gain_reach = reach_of(SIZE_ERROR * math.log(mass / now_kg))
        low, high = around(factor * mass, trend.reach_at(place), level_reach, gain_reach)
        curves.append((factor * mass, low, high))
    days, latest, soonest = (
        int(reached.argmax()) if reached.any() else None for reached in np.transpose(curves) >= target_kg
    )
    if days is None or soonest is None:
        return f"the target is over {horizon} days away, which is too far to tell from {span} days of growth"
    return Forecast(days, soonest, latest, horizon, trend.latest.date + timedelta(days), at_c, curves)
