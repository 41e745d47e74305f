"""Points that both cameras see in a burst of frames: how far their rays miss, and how fast they move."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.frames import NS_PER_S, Frame
from fish_pdm.alignment.patches import Patches, corners
from fish_pdm.alignment.rectifying import Detail, Rectifier

CELLS = 256_000
MOVING_CORNERS, STILL_CORNERS = 120, 40
FASTEST = 1.0  # radians a second
SLOWEST = 0.025  # and what is slower counts as still
NEAREST_M, FURTHEST_M = 0.5, 3.0
RATE_NOISE = 7.0  # cells a second
BURST_STEP_S = 1 / 15  # between a burst's frames, if the camera is that fast
SURE_STEP_S = 0.26  # across more, some points are followed to look-alikes, which can hide a small offset
LONGEST_STEP_S = 0.55  # points cannot be followed across more
ALIKE = 0.8
CLEARLY_BEST = 1.3  # the next best place must be this much less alike

# Angles in radians, along and about the baseline. The rates are means of the two views. `parallax` is the
# disparity, but no less than that of the furthest fish that could be measured.
_FIELDS = ("along", "about", "disparity", "parallax", "miss", "variance", "rate_along", "rate_about")
MATCH = np.dtype([(name, float) for name in _FIELDS])
Matches = NDArray[np.void]
Views = tuple[
    Sequence[Frame], Sequence[Frame]
]  # three frames in a row from each camera, or a still from each


class Leeway(NamedTuple):
    """How far from its row a point is sought. The less it is, the fewer look-alikes there are."""

    angle: float = 0.02  # for a calibration that has drifted
    time_s: float = 0.12  # for frames that are out of step
    step_s: float = LONGEST_STEP_S  # between frames that points are followed through


WIDE = Leeway()


@dataclass(frozen=True, eq=False)
class Burst:
    time_s: float
    skew_s: float  # how much later the right frame is stamped
    matches: Matches
    corners: int  # that were looked for in the right view
    moving: int  # of those


def is_moving(matches: Matches) -> NDArray[np.bool_]:
    return np.asarray(np.hypot(matches["rate_along"], matches["rate_about"]) > SLOWEST)


def match_burst(rectifier: Rectifier, views: Views, leeway: Leeway = WIDE) -> Burst:
    left, right = views
    lefts = [rectifier.detail(0, frame) for frame in left]
    middle = len(left) // 2
    steps_ns = [after.time_ns - before.time_ns for side in (left, right) for before, after in pairwise(side)]
    is_film = bool(steps_ns) and min(steps_ns) > 0 and max(steps_ns) < leeway.step_s * NS_PER_S
    cells = corners(
        lefts[middle], rectifier.inside[0], lefts[0] if is_film else None, MOVING_CORNERS, STILL_CORNERS
    )
    patches = Patches(lefts[middle], cells)
    rates = np.zeros((len(cells), 2))
    if is_film:
        reach = FASTEST / rectifier.step
        rates, is_followed = _follow(patches, lefts, rectifier.inside[0], rates, reach)
        patches, rates = patches.only(is_followed), rates[is_followed]
    looked_for, moving = len(patches), int((np.hypot(*rates.T) * rectifier.step > SLOWEST).sum())

    rights = [rectifier.detail(1, frame) for frame in right]
    low, high = epipolar_boxes(
        rectifier, patches.cells, np.abs(rates) * leeway.time_s + leeway.angle / rectifier.step
    )
    found = patches.search(rights[middle], rectifier.inside[1], low, high)
    there, likeness, variance = patches.settle(rights[middle], found.cells)
    kept = (likeness > ALIKE) & (1 - found.rival > CLEARLY_BEST * (1 - found.likeness))
    here, there, rates, variance = patches.cells[kept], there[kept], rates[kept], variance[kept]
    right_rates, kept = rates, np.ones(len(here), bool)
    if is_film:
        reach = 0.3 * np.hypot(*rates.T)[:, None]
        twins = Patches(rights[middle], there.round().astype(np.intp))
        right_rates, kept = _follow(twins, rights, rectifier.inside[1], rates, reach)
        # One point crosses the rows at the same rate in both views. Its look-alikes do not.
        kept &= np.abs(rates - right_rates)[:, 1] < RATE_NOISE + 0.1 * np.abs(rates[:, 1])

    matches = np.zeros(len(here), MATCH)
    first, second = rectifier.angles(0, here.astype(float)), rectifier.angles(1, there)
    matches["along"], matches["about"] = (first + second).T / 2
    matches["disparity"], matches["miss"] = (first - second)[:, 0], (second - first)[:, 1]
    matches["rate_along"], matches["rate_about"] = (rates + right_rates).T * rectifier.step / 2
    matches["parallax"] = np.maximum(matches["disparity"], rectifier.rig.baseline / FURTHEST_M)
    matches["variance"] = variance
    skew_s = (right[middle].time_ns - left[middle].time_ns) / NS_PER_S
    return Burst(left[middle].time_ns / NS_PER_S, skew_s, matches[kept], looked_for, moving)


def epipolar_boxes(
    rectifier: Rectifier, cells: NDArray[np.intp], slack: Array | float
) -> tuple[Array, Array]:
    """The corners of the strips of the right view in which these cells of the left may be seen."""
    far = cells + np.array([rectifier.far_shift, 0])
    widest = 2 * np.arctan(rectifier.rig.baseline / 2 / NEAREST_M) / rectifier.step
    return far - (widest, 0) - slack, far + slack


def _follow(
    patches: Patches,
    details: Sequence[Detail],
    inside: NDArray[np.uint8],
    expected: Array,
    reach: Array | float,
) -> tuple[Array, NDArray[np.bool_]]:
    """Each one's cells a second, within `reach` of those expected, and whether it was found both ways."""
    before, middle, after = details
    back_s, on_s = ((each.time_ns - middle.time_ns) / NS_PER_S for each in (before, after))
    likely, slack = patches.cells + expected * on_s, reach * on_s + 2
    found = patches.search(after, inside, likely - slack, likely + slack)
    next_cells, next_likeness, _ = patches.settle(after, found.cells)
    likely = patches.cells + (next_cells - patches.cells) * back_s / on_s
    slack = 0.2 * np.abs(likely - patches.cells).max(1, keepdims=True, initial=0) + 2
    found = patches.search(before, inside, likely - slack, likely + slack)
    last_cells, last_likeness, _ = patches.settle(before, found.cells)
    return (next_cells - last_cells) / (on_s - back_s), np.minimum(next_likeness, last_likeness) > ALIKE


def stride_of(period_s: float) -> int:
    """How many frames apart a burst's three are."""
    return max(1, round(BURST_STEP_S / max(period_s, 1e-3)))
