"""How well the way that a fish was going fits the way that one went on. Lengths are in widths."""

import math
from collections.abc import Sequence

import numpy as np

from fish_core.arrays import Array
from fish_core.compiled import kernel
from fish_core.frames import NS_PER_S
from fish_core.window import Window
from fish_tracker.chains import Mark
from fish_tracker.skins import Skin, cost_of_skins

# The columns of a course, and the fields of an end.
TIME, ALONG, ACROSS, LOG_LENGTH, LOG_DEPTH, FACING, FISH_LIKE, SPEED, DRIFT, SKIN = range(10)
SPAN = SKIN + len(Skin._fields)

FIT_S = 0.7
SURGE = 0.09  # standard deviations of the speed after a second,
SURGE_PER_SPEED = 0.35  # and its growth with speed
PLACE_SLACK = 0.25  # of a half axis
SIZE_SLACK = 0.13
TAIL = 4.0  # Student's degrees of freedom
ABOUT_FACE = 2.0
VANISHING = 4.5  # the cost of a plain fish that comes from nowhere, or goes there
LEAVING = 1.5  # and of one that does so at an end of the window
LOST_S = 0.25  # it may have swum on unseen for this long
PLAINLY_FISH = 0.5


def course_of(marks: Sequence[Mark], window: Window, zero_ns: int) -> Array:
    """A row for each mark."""
    _, x, y, length, depth, angle, vx, vy, support, *unlike, heading = np.array([m.fish for m in marks]).T
    across, speed, drift, facing = (
        (x, vy, vx, np.sin(angle)) if window.vertical else (y, vx, vy, np.cos(angle))
    )
    across, length, depth, speed, drift = np.array([across, length, depth, speed, drift]) / window.length_px
    times = np.array([mark.time_ns - zero_ns for mark in marks]) / NS_PER_S
    sizes = np.log(length), np.log(depth + 0.004)
    fish_like, skins = support * (1 - unlike[0]), [mark.skin for mark in marks]
    return np.column_stack(
        [times, window.along(x, y), across, *sizes, heading * facing, fish_like, speed, drift, skins]
    )


@kernel
def end_of(course: Array, cut_s: float, side: int) -> Array:
    """At its last mark before the cut (`side` -1), or its first after it (1). SPAN is -1 if there is none."""
    end = np.zeros(SPAN + 1)
    first = np.searchsorted(course[:, TIME], cut_s) - (side < 0)
    end[SPAN] = -1
    if not 0 <= first < len(course):
        return end
    row, total, square, along, across = first, 0.0, 0.0, 0.0, 0.0
    while 0 <= row < len(course) and abs(course[row, TIME] - course[first, TIME]) <= FIT_S:
        since = course[row, TIME] - course[first, TIME]
        for column in range(ALONG, SPAN):
            end[column] += course[row, column]
        end[TIME] += since
        end[SPAN] = abs(since)
        total, square = total + 1, square + since * since
        along, across = along + since * course[row, ALONG], across + since * course[row, ACROSS]
        row += side
    for column in range(SPAN):
        end[column] /= total
    if total > 2:
        spread = square - total * end[TIME] ** 2
        end[SPEED] = (along - total * end[TIME] * end[ALONG]) / spread
        end[DRIFT] = (across - total * end[TIME] * end[ACROSS]) / spread
    end[ALONG] -= end[SPEED] * end[TIME]
    end[ACROSS] -= end[DRIFT] * end[TIME]
    end[TIME] = course[first, TIME]
    return end


@kernel
def cost_of_joining(before: Array, after: Array) -> float:
    """A negative log likelihood, which is near 0 for one fish that swims straight on."""
    gap_s = after[TIME] - before[TIME]
    surge = SURGE + SURGE_PER_SPEED * (abs(before[SPEED]) + abs(after[SPEED])) / 2
    place = pace = size = 0.0
    at_an_end = max(_cut_off(before), _cut_off(after))
    for axis in range(2):
        reach = (
            PLACE_SLACK * (1 + at_an_end) * math.exp(max(before[LOG_LENGTH + axis], after[LOG_LENGTH + axis]))
        )
        reach += 0.004
        push = surge * (1 - 0.4 * axis)
        vague = (reach / (before[SPAN] + 0.1)) ** 2 + (reach / (after[SPAN] + 0.1)) ** 2
        moved = (
            after[ALONG + axis]
            - before[ALONG + axis]
            - gap_s * (before[SPEED + axis] + after[SPEED + axis]) / 2
        )
        place += moved**2 / (2 * reach**2 + push**2 * gap_s**3 / 12 + vague * gap_s**2 / 4)
        pace += (after[SPEED + axis] - before[SPEED + axis]) ** 2 / (push**2 * (gap_s + FIT_S / 2) + vague)
        size += ((after[LOG_LENGTH + axis] - before[LOG_LENGTH + axis]) / (SIZE_SLACK * (1 + at_an_end))) ** 2
    misfit = (TAIL + 2) / 2 * math.log((1 + place / TAIL) * (1 + pace / TAIL) * (1 + size / TAIL))
    turned = ABOUT_FACE * max(0.0, -before[FACING] * after[FACING])
    recoloured = cost_of_skins(before[SKIN:SPAN], after[SKIN:SPAN])
    return float(misfit + turned + recoloured + max(0.0, math.log(max(gap_s, 1e-3))))


@kernel
def cost_of_stopping(end: Array, side: int) -> float:
    """That of a track with nothing beyond this end."""
    beyond = abs(end[ALONG] - side * end[SPEED] * LOST_S) + 0.5 * math.exp(end[LOG_LENGTH]) - 0.5
    inside = min(max(-beyond / 0.1, 0.0), 1.0)
    plain = min(1.0, end[FISH_LIKE] / PLAINLY_FISH) * min(1.0, 0.4 + end[SPAN] / FIT_S)
    return float(LEAVING + inside * plain * (VANISHING - LEAVING))


@kernel
def kinks(course: Array, guard_s: float) -> Array:
    """For each mark, the cost of what comes before it going on as what comes after."""
    costs = np.zeros(len(course))
    for row in range(len(course)):
        before = end_of(course, course[row, TIME] - guard_s, -1)
        after = end_of(course, course[row, TIME] + guard_s, 1)
        if before[SPAN] >= 0 and after[SPAN] >= 0:
            costs[row] = cost_of_joining(before, after)
    return costs


@kernel
def _cut_off(end: Array) -> float:
    """0 if the whole fish is in view, to 1 if half of it is not."""
    half_length = math.exp(end[LOG_LENGTH])
    return float(min(max((abs(end[ALONG]) + half_length - 0.5) / half_length, 0.0), 1.0))
