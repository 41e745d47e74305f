"""Ranges to points on the flank, from matching its spots and creases between the two pictures.

An outline that runs along the baseline says little of range, on which a turned fish's length rests.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fish_calibration.rig import Rig
from fish_core import landmarks
from fish_core.arrays import Array
from fish_core.compiled import kernel
from fish_core.pairs import Pair
from fish_detector.pyramid import pyramid_of
from fish_pdm.default.body import GIRTH, GIRTH_SD, SIZE
from fish_pdm.default.marks import marks_of, match

_LONGEST_PX = 130  # longer fish are shrunk, which keeps their marks and loses their noise
_MARGIN, _BOX_LENGTH = 0.1, 0.1  # in lengths
_LEAST_LIKENESS = 0.45
_FLOOR_PX = 0.08
_CORRELATED_PX = 12  # the area over which noise is alike, after the filter and the codec
_BULGE, _BULGE_SD = 0.9, 0.12  # of a box's skin from the midplane, as shares of the half thickness


class Exposure(NamedTuple):
    """Two pictures. If they were taken apart, two such pairs bracket the moment that is fitted."""

    pair: Pair
    lags_px: Array | float = 0.0  # (2, 26, 2) from the fitted outlines to the fish in these pictures
    weight: float = 1.0


class Flanks(NamedTuple):
    stations: np.typing.NDArray[np.int64]
    ranges: Array  # from the left camera to the skin, toward each station's middle
    sds: Array


def flanks_of(rig: Rig, exposures: Sequence[Exposure], pixels: Array, parallax: Array) -> Flanks:
    """`pixels` are a fit's two outlines, and `parallax` how far thickness shifts the flank between them."""
    found = np.array([_ranges(rig, each.pair, pixels + each.lags_px, parallax) for each in exposures])
    weights = np.array([each.weight for each in exposures])
    ranges, sds = 1 / (weights @ (1 / found[:, 0])), weights @ found[:, 1]  # disparity goes as 1 / range
    usable = np.flatnonzero(np.isfinite(ranges + sds))
    return Flanks(usable, ranges[usable], sds[usable])


def _ranges(rig: Rig, pair: Pair, pixels: Array, parallax: Array) -> tuple[Array, Array]:
    """And their standard deviations; NaN at a station with no good match."""
    outline, size, to_left, to_right = _patches(pixels[0], pixels[1] + parallax)
    left = marks_of(pyramid_of(pair.left).patch(to_left, size))
    right = marks_of(pyramid_of(pair.right).patch(to_right, size))
    back, belly = outline[landmarks.BACK], outline[landmarks.BELLY]
    middles, halves = (back + belly) / 2, abs(back - belly) / 2 + 1
    halves[:, 0] = _BOX_LENGTH / 2 * (outline[landmarks.FORK, 0] - outline[landmarks.SNOUT, 0])
    boxes = np.column_stack([middles - halves, middles + halves + 1]).round().astype(np.int64)
    shifts, likeness, curvatures = match(left, right, boxes)

    left_px = middles @ to_left[:, :2].T + to_left[:, 2]
    right_px = (middles + shifts) @ to_right[:, :2].T + to_right[:, 2]
    # A point a little farther along each left sight line shows how range moves the match.
    origins, directions = rig.rays(0, left_px)
    rough = np.linalg.norm(rig.triangulate(left_px, right_px)[0], axis=1, keepdims=True)
    near, far = (rig.project(1, origins + directions * rough * factor) for factor in (1, 1.01))
    into_patch = np.linalg.pinv(to_right[:, :2]).T
    per_metre, stray = (far - near) @ into_patch / (0.01 * rough), (right_px - near) @ into_patch
    with np.errstate(all="ignore"):
        stiffness = np.einsum("ni,nij,nj->n", per_metre, curvatures, per_metre)
        beyond = np.einsum("ni,nij,nj->n", per_metre, curvatures, stray) / stiffness
        noise = 2 * (1.02 - likeness) * _CORRELATED_PX / (4 * halves.prod(1))
        sds = np.sqrt(noise / stiffness + _FLOOR_PX**2 / (per_metre**2).sum(1))
        ranges = np.linalg.norm(origins + directions * (rough + beyond[:, None]), axis=1)
    return ranges, np.where(likeness > _LEAST_LIKENESS, sds, np.nan)


def _patches(left_px: Array, right_px: Array) -> tuple[Array, tuple[int, int], Array, Array]:
    """The outline in a patch along the fish, the patch's size, and the ways from it into each picture."""
    snout, fork = left_px[[landmarks.SNOUT, landmarks.FORK]]
    length = min(math.dist(snout, fork), _LONGEST_PX)
    along = (fork - snout) / length
    axes = np.stack([along, along[::-1] * (-1, 1)], 1)
    outline = (left_px - snout) @ axes / (along @ along)
    low, high = outline.min(0) - _MARGIN * length, outline.max(0) + _MARGIN * length
    to_right = np.linalg.lstsq(
        np.pad(outline - low, ((0, 0), (0, 1)), constant_values=1), right_px, rcond=None
    )[0]
    size = math.ceil(high[0] - low[0]), math.ceil(high[1] - low[1])
    return outline - low, size, np.column_stack([axes, snout + axes @ low]), to_right.T


@kernel
def gauge_flanks(
    points: Array,
    moves: Array,
    values: Array,
    axes: Array,
    widths: Array,
    stations: np.typing.NDArray[np.int64],
    ranges: Array,
    sds: Array,
    rows: Array,
) -> None:
    """Fill `rows` as `gauge` does, from the outline that the left camera sees."""
    middle = np.empty(3)
    for row in range(len(stations)):
        back, belly = 1 + stations[row], landmarks.COUNT - 1 - stations[row]
        distance = depth = facing = 0.0
        for k in range(3):
            middle[k] = (points[back, k] + points[belly, k]) / 2
            distance += middle[k] ** 2
            depth += (points[back, k] - points[belly, k]) ** 2
            facing += middle[k] * axes[k, 2]
        distance = np.sqrt(distance)
        width = widths[stations[row]] * np.exp(GIRTH_SD * values[GIRTH])
        skin = _BULGE * width * np.sqrt(depth) / 2 / max(abs(facing) / distance, 0.6)
        sd = np.hypot(sds[row], _BULGE_SD * skin)
        for j in range(len(values)):
            rows[row, j] = 0
            for k in range(3):
                rows[row, j] += middle[k] / distance * (moves[back, k, j] + moves[belly, k, j]) / 2 / sd
        rows[row, SIZE] -= skin / sd
        rows[row, GIRTH] -= GIRTH_SD * skin / sd
        rows[row, -1] = (distance - skin - ranges[row]) / sd
