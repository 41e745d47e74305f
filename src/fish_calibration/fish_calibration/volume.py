"""Trial fish through the water that both cameras see, and the error that a rig expects for them."""

import numpy as np

from fish_calibration.calibration import RangeError
from fish_calibration.optics.rotations import rotation_of
from fish_calibration.rig import TRUSTED_ERROR, Rig
from fish_core.arrays import Array

_FISH_SHARE = 0.2  # a trial fish's length, as a share of the picture's width
_REACHES = (4, 10)  # no length is trusted this many times nearer than the nearest board, or further off
_RANGE_STEP = 0.05  # how finely the trusted range is found
_RANGES_M = np.outer([0.01, 0.1, 1, 10], [1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel().round(4)


def trial_fish(rig: Rig, ranges: Array, across: int = 9) -> tuple[Array, Array, Array]:
    """Snouts, tails and ranges, on a grid over the left picture, yawed up to 30 degrees."""
    assert rig.left.size and rig.right.size
    shares = (np.arange(across) + 0.5) / across
    origins, directions = rig.rays(0, np.stack(np.meshgrid(shares, shares), axis=-1) * rig.left.size)
    count = np.arange(len(origins))
    rolls = rotation_of(np.outer(count * 2.4, [0, 0, 1]))[:, :, 0]  # the golden angle spreads them evenly
    sideways = np.cross(rolls, directions)
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
    yaws = np.radians(30) * np.sin(count)[:, None]
    halves = (sideways * np.cos(yaws) + directions * np.sin(yaws)) * _FISH_SHARE / 2
    halves *= min(rig.left.size[0] / rig.left.focal[0], 1.0)
    ends = [
        (origins + ranges[:, None, None] * (directions + way)).reshape(-1, 3) for way in (halves, -halves)
    ]
    seen = np.ones(len(ends[0]), dtype=bool)
    for side, size in enumerate((rig.left.size, rig.right.size)):
        for end in ends:
            seen &= (np.abs(rig.project(side, end) / size - 0.5) < 0.5).all(axis=1)
    return ends[0][seen], ends[1][seen], np.repeat(ranges, len(origins))[seen]


def ranges_about(nearest: float, farthest: float) -> Array:
    """Round ranges from well before the nearest board to well past the farthest."""
    ranges: Array = _RANGES_M[(nearest / 2 <= _RANGES_M) & (farthest * 4 >= _RANGES_M)]
    return ranges


def errors_by_range(rig: Rig, ranges: Array) -> list[RangeError]:
    """For those of the ranges at which the pictures overlap."""
    snouts, tails, at = trial_fish(rig, ranges)
    errors = rig.length_error(snouts, tails)
    return [
        RangeError(float(each), *np.percentile(errors[at == each], (50, 95)).tolist())
        for each in np.unique(at)
    ]


def central_error(rig: Rig, ranges: Array) -> float:
    """The median at those ranges, over the inner half of what both cameras see; infinite if none."""
    snouts, tails, _ = trial_fish(rig, ranges, across=12)
    if not len(snouts):
        return np.inf
    sides = enumerate(rig.cameras)
    places = [rig.project(side, (snouts + tails) / 2) / np.array(camera.size) for side, camera in sides]
    outward = np.abs(np.hstack(places) - 0.5).max(axis=1)
    inner = outward <= np.median(outward)
    return float(np.median(rig.length_error(snouts[inner], tails[inner])))


def trusted_ranges(rig: Rig, nearest: float, farthest: float) -> tuple[float, float]:
    """From the board's ranges outward, for as long as the central error stays small enough."""
    return (
        _last_trusted(rig, nearest, nearest / _REACHES[0]),
        _last_trusted(rig, farthest, farthest * _REACHES[1]),
    )


def _last_trusted(rig: Rig, start: float, limit: float) -> float:
    def holds(range_m: float) -> bool:
        return central_error(rig, np.array([range_m])) <= TRUSTED_ERROR

    good, bad = (limit, limit) if holds(limit) else (start, limit)
    while abs(np.log(good / bad)) > _RANGE_STEP:
        middle = float(np.sqrt(good * bad))
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return round(bad, 2)
