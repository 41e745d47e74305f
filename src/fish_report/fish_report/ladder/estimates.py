"""Expanded counts with their 95% intervals, by day and for the season."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_report.ladder.errors import Errors, errors
from fish_report.ladder.expansion import Coverage, fit, ratio

_UNTRIED_ERROR = 1.0  # relative, of the fish put into an outage that no other days can vouch for


class Estimate(NamedTuple):
    """Of one number, or of one for each day. The interval's ends are whole fish."""

    value: Array
    low: Array
    high: Array


class Expanded(NamedTuple):
    daily: Estimate
    season: Estimate
    errors: Errors
    seen: Array  # each day, in usable time
    stands_alone: NDArray[np.bool_]  # the other days take their level from those nearby


def expand(counts: Array, halves: Array, cover: Coverage) -> Expanded:
    """One direction's fish. The interval is of the unseen ones, so it never reaches under the count."""
    fitted = fit(counts, cover)
    found = errors(fitted, halves, cover)
    seen, unseen = counts.sum(axis=1), fitted.unseen
    missed = 1 - ratio(fitted.share_seen, fitted.share_in_season)
    missed[fitted.share_in_season == 0] = 0
    untried = (_UNTRIED_ERROR * found.untried) ** 2
    missed_in_all = 1 - ratio(fitted.share_seen.sum(), fitted.share_in_season.sum())
    squares = found.season**2
    variance = squares.sum() + untried.sum()
    clump = np.maximum(ratio(variance, unseen.sum()), 1 / np.maximum(1 - missed_in_all, 0.01))
    season = _interval(
        seen.sum(), unseen.sum(), clump, missed_in_all, ratio(squares**2 @ found.overlap, variance**2)
    )
    squares = found.daily**2
    variances = squares.sum(axis=1) + untried
    # One day's few fish cannot show how large the schools are that it may have missed.
    clumps = np.maximum(ratio(variances, unseen), found.clump)
    daily = _interval(seen, unseen, clumps, missed, ratio((squares**2).sum(axis=1), variances**2))
    return Expanded(daily, season, found, seen, fitted.stands_alone)


def with_glimpsed(expanded: Expanded, glimpsed: Array, cover: Coverage) -> Expanded:
    """Takes in each cell's fish that were seen in unusable time.

    They are some of the fish that the expansion has already put there, so they only set a floor.
    """
    outside = (glimpsed * (cover.span == 0)).sum(axis=1)
    floor = expanded.seen + glimpsed.sum(axis=1)
    daily = Estimate(*(np.maximum(each + outside, floor) for each in expanded.daily))
    total, (_, low, high) = daily.value.sum(), expanded.season
    season = Estimate(
        total, np.maximum(low + outside.sum(), floor.sum()), np.maximum(high + outside.sum(), np.rint(total))
    )
    return expanded._replace(daily=daily, season=season)


def net(up: Expanded, down: Expanded) -> tuple[Estimate, Estimate]:
    """By day, and for the season."""
    return (
        _difference(up.daily, down.daily, _correlation(up.errors.daily, down.errors.daily)),
        _difference(up.season, down.season, _correlation(up.errors.season, down.errors.season)),
    )


def _interval(seen: Array, unseen: Array, clump: Array, missed: Array, doubt: Array) -> Estimate:
    """The unseen fish as a gamma variable with variance `clump` times its mean.

    Half a clump is added, as Jeffreys' prior does, so that seeing none does not prove that none passed.
    `doubt` is the share of the variance that rests on one term; it widens the interval as Student's t does.
    """
    if not np.any(missed > 1e-9):
        return Estimate(seen, seen, seen)
    from scipy.special import gammaincinv, stdtrit

    widened = clump * (stdtrit(3 / np.clip(doubt, 1e-6, 0.75), 0.975) / 1.96) ** 2
    shape = np.maximum(unseen / widened + missed / 2, 1e-9)
    low, high = (gammaincinv(shape, chance) * widened for chance in (0.025, 0.975))
    return Estimate(
        seen + unseen, seen + np.rint(np.minimum(low, unseen)), seen + np.rint(np.maximum(high, unseen))
    )


def _correlation(first: Array, second: Array) -> Array:
    return ratio((first * second).sum(axis=-1), np.sqrt((first**2).sum(axis=-1) * (second**2).sum(axis=-1)))


def _difference(up: Estimate, down: Estimate, correlation: Array) -> Estimate:
    """Each end joins the two margins that push that way, which keeps the intervals' skew."""

    def joined(first: Array, second: Array) -> Array:
        variance: Array = first**2 + second**2 - 2 * correlation * first * second
        return np.sqrt(np.maximum(variance, 0))

    value = up.value - down.value
    low = np.ceil(value - joined(up.value - up.low, down.high - down.value) - 1e-6)
    high = np.floor(value + joined(up.high - up.value, down.value - down.low) + 1e-6)
    return Estimate(value, np.minimum(low, np.rint(value)), np.maximum(high, np.rint(value)))
