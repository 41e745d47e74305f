"""Lengths from a snout and a tail that were clicked in both pictures, each with how far to trust it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fish_calibration import misfits
from fish_calibration.length_settings import LengthSettings
from fish_calibration.rig import TRUSTED_ERROR, Rig
from fish_core.arrays import Array

_BLOCK_ROWS = 4096  # the derivatives take some 10 kB a row
_ROW_LOOKS_SWAPPED = 5.0


@dataclass(frozen=True)
class Lengths:
    """One value a row, in metres, and NaN where there is none. Errors are standard deviations."""

    length: Array
    precision: Array  # from the clicks
    calibration_error: Array
    range: Array  # from the left camera to halfway between the ends
    rms: Array  # EventMeasure's name for the gap between two rays, at the end where it is wider
    refusals: list[str]  # why the row has no length, or ""
    notes: list[str]


def measure_lengths(rig: Rig, pixels: ArrayLike, settings: LengthSettings | None = None) -> Lengths:
    """`pixels` is (N, snout and tail, left and right, x and y), or the same as (N, 8)."""
    settings = settings or LengthSettings()
    clicks = np.asarray(pixels, float).reshape(-1, 2, 2, 2)
    if settings.image_size:
        rig = rig.for_pictures(settings.image_size, settings.image_size)
    size_known = settings.image_size is not None
    notes = misfits.check_points(rig, clicks, size_known=size_known, max_miss_px=settings.max_miss_px)
    figures, refusals = np.empty((5, len(clicks))), []
    for start in range(0, len(clicks), _BLOCK_ROWS):
        with np.errstate(all="ignore"):
            figures[:, start : start + _BLOCK_ROWS], reasons = _measure(
                rig, clicks[start : start + _BLOCK_ROWS], settings
            )
        refusals += reasons
    length, precision, calibration_error, reach, rms = figures
    return Lengths(length, precision, calibration_error, reach, rms, refusals, notes)


def _measure(rig: Rig, clicks: Array, limits: LengthSettings) -> tuple[Array, list[str]]:
    points, misses = rig.triangulate(clicks[:, :, 0], clicks[:, :, 1])
    miss_px = misfits.misses_px(rig, points, misses).reshape(-1, 2)
    snouts, tails = points[0::2], points[1::2]
    length = np.linalg.norm(snouts - tails, axis=1)
    along = np.repeat((snouts - tails) / length[:, None], 2, axis=0)
    slopes = np.einsum("ni,nij->nj", along, rig.triangulation_jacobian(points)).reshape(-1, 8)
    precision = limits.click_px * np.linalg.norm(slopes, axis=1)
    error = rig.length_error(snouts, tails)
    reach = np.linalg.norm(snouts + tails, axis=1) / 2
    rms = misses.reshape(-1, 2).max(axis=1)
    blank = (np.abs(clicks).sum(axis=3) == 0).any(axis=(1, 2))  # many tools write 0, 0 for no click
    outside = (clicks < -1).any(axis=(1, 2, 3)) | (misfits.beyond_edges(rig, clicks) > 0)
    faults = {  # the first that holds is given
        "a point is missing": np.isnan(clicks).any(axis=(1, 2, 3)) | blank,
        "a point is outside the picture": outside,
        "a point is beyond the lens model": np.isnan(rms),
        "left and right look swapped": _swapped(rig, clicks, miss_px),
        "the rays meet behind the cameras": np.isnan(length),
        "snout and tail are one point": length == 0,
        "snout and tail are the other way round in one picture": _reversed(rig, snouts, tails),
        f"the rays miss by over {limits.max_rms_mm:g} mm": rms * 1000 > limits.max_rms_mm,
        f"the rays miss by over {limits.max_miss_px:g} px": miss_px.max(axis=1) > limits.max_miss_px,
        f"the range is over {limits.max_range_m:g} m": reach > limits.max_range_m,
        "the calibration is trusted only from {:g} to {:g} m".format(*rig.trusted_m): rig.is_out_of_range(
            snouts, tails
        ),
        "the calibration cannot be trusted there": ~(error <= TRUSTED_ERROR) & (rig.deviations is not None),
        f"the precision is worse than {limits.max_precision_percent:g}% of the length": ~(
            100 * precision <= limits.max_precision_percent * length
        ),
    }
    first = np.argmax([*faults.values(), np.ones(len(clicks), bool)], axis=0)
    length[first < len(faults)] = np.nan
    reasons = [*faults, ""]
    return np.array([length, precision, error * length, reach, rms]), [
        reasons[each] for each in first.tolist()
    ]


def _swapped(rig: Rig, clicks: Array, miss_px: Array) -> NDArray[np.bool_]:
    """On a converging rig, a swapped row still meets in front, at the wrong range."""
    doubted = ~(miss_px < 2).all(axis=1)
    swapped = np.zeros(len(clicks), bool)
    other_px = misfits.fit_px(rig, clicks[doubted, :, ::-1])
    swapped[doubted] = misfits.evidence(miss_px[doubted], other_px) > _ROW_LOOKS_SWAPPED
    return swapped


def _reversed(rig: Rig, snouts: Array, tails: Array) -> NDArray[np.bool_]:
    """The rays to a level fish still meet if one picture's snout is paired with the other's tail."""
    left, right = (np.cross(snouts - eye, tails - eye) for eye in (0, rig.right_position))
    return np.asarray((left * right).sum(axis=1) < 0)
