"""How fast a pen grows: SGR, and TGC from the farm's temperatures."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from fish_core.arrays import Array
from fish_report.pen.trend import Reading, Trend, fit_trend

PERIOD_DAYS = 42
FEWEST_DAYS = 7
TEMPERATURE_WITHIN_DAYS = 16  # monthly readings will do
COLDEST_C = 1.0  # on average: nearer to zero, a TGC divides by almost nothing
CUBE_ROOT = 1 / 3
_GRAMS_ROOT = 10  # the cube root of the grams in a kilogram

Temperatures = Sequence[tuple[date, float]]


class Bounded(NamedTuple):
    value: float
    low: float
    high: float


class Growth(NamedTuple):
    """Over one period."""

    readings: Sequence[Reading]
    sgr: Bounded  # % a day
    tgc: Bounded | None
    by_days: Trend
    by_degree_days: Trend | None
    mean_c: float | None


def span_days(readings: Sequence[Reading]) -> int:
    """From the first date to the last."""
    return int(readings[-1].day) - int(readings[0].day) if readings else 0


def periods(readings: Sequence[Reading], temperatures: Temperatures) -> Iterator[Growth]:
    """The latest first. Each ends on the day that the next one starts."""
    while span_days(readings) >= FEWEST_DAYS:
        ages = np.array([int(readings[-1].day) - int(each.day) for each in readings])
        # Where the pen is seldom sampled, a period reaches back until it is long enough to show growth.
        first = min(int(np.sum(ages > PERIOD_DAYS)), max(int(np.sum(ages >= PERIOD_DAYS / 3)) - 1, 0))
        yield growth_over(readings[first:], temperatures)
        readings = readings[: first + 1]


def growth_over(readings: Sequence[Reading], temperatures: Temperatures) -> Growth:
    days = np.array([each.day for each in readings])
    sgr, by_days = _rate(fit_trend(readings, days, 0), 100), fit_trend(readings, days, CUBE_ROOT)
    warmth = degree_days(days.tolist(), temperatures)
    mean_c = None if warmth is None else float(warmth[-1] / (days[-1] - days[0]))
    if warmth is None or mean_c is None or mean_c < COLDEST_C:
        return Growth(readings, sgr, None, by_days, None, mean_c)
    by_warmth = fit_trend(readings, warmth, CUBE_ROOT)
    # An error that every day shares cancels in a ratio of weights, but a third of it stays in a TGC.
    tgc = _rate(by_warmth, 1000 * _GRAMS_ROOT, CUBE_ROOT * by_warmth.latest.shared)
    return Growth(readings, sgr, tgc, by_days, by_warmth, mean_c)


def degree_days(days: Sequence[float], temperatures: Temperatures) -> Array | None:
    """Since the first of `days`. None unless there is a temperature near every day between them."""
    if not temperatures:
        return None
    noons, degrees = np.array(sorted((when.toordinal() + 0.5, value) for when, value in temperatures)).T
    edges = np.arange(int(days[0]), int(days[-1]) + 2)
    middles = edges[:-1] + 0.5
    if np.abs(middles[:, None] - noons).min(axis=1).max() > TEMPERATURE_WITHIN_DAYS:
        return None
    sums = np.interp(days, edges, np.cumsum([0, *np.interp(middles, noons, degrees)]))
    return np.asarray(sums - sums[0])


def _rate(trend: Trend, scale: float, relative_error: float = 0.0) -> Bounded:
    rate, reach = scale * trend.slope, scale * trend.slope_reach(relative_error)
    return Bounded(rate, rate - reach, rate + reach)
