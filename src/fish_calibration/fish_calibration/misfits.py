"""Tells when points as a whole do not belong to a rig: swapped cameras, another picture size, another rig."""

import numpy as np

from fish_calibration.rig import Rig
from fish_core.arrays import Array
from fish_core.errors import CalibrationError

_SAMPLE_ROWS = 2000
_FLOOR_PX = 0.5  # no click is better, so a smaller miss is no better evidence
_CEILING_PX = 50.0  # as bad as rays that meet behind the cameras
_SCALES = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 4 / 3, 3 / 2, 2, 3, 4)


def misses_px(rig: Rig, points: Array, misses: Array) -> Array:
    """The gaps between rays (N,), as the left picture shows them at its centre."""
    index = rig.left.port.water_index if rig.left.port else 1.0
    return np.asarray(misses / np.linalg.norm(points, axis=-1) * rig.left.focal[0] * index)


def fit_px(rig: Rig, pixels: Array) -> Array:
    """How far the rays miss (N, ends), for pixels (N, ends, sides, 2). NaN if they do not meet in front."""
    return misses_px(rig, *rig.triangulate(pixels[:, :, 0], pixels[:, :, 1])).reshape(pixels.shape[:2])


def evidence(usual_px: Array, other_px: Array) -> Array:
    """For each row, the log of how much better another reading of its points makes their rays meet."""
    usual, other = (np.hypot(np.fmin(each, _CEILING_PX), _FLOOR_PX) for each in (usual_px, other_px))
    return np.asarray(np.log(usual / other).sum(axis=1))


def beyond_edges(rig: Rig, pixels: Array) -> Array:
    """By how many pixels each row (N,) passes the right or bottom edge. 1-based clicks still fit."""
    sizes = np.array([camera.size or (np.inf, np.inf) for camera in rig.cameras])
    return np.asarray((pixels - sizes).max(axis=(1, 2, 3)))


def check_points(rig: Rig, pixels: Array, *, size_known: bool, max_miss_px: float) -> list[str]:
    """Raises CalibrationError if the points cannot be this rig's. Returns lesser doubts, for the user."""
    pixels = pixels[np.isfinite(pixels).all(axis=(1, 2, 3)) & pixels.any(axis=(1, 2, 3))]
    pixels = pixels[:: max(1, len(pixels) // _SAMPLE_ROWS)]
    if not len(pixels):
        return []
    usual = fit_px(rig, pixels)
    notes = [] if size_known else _check_size(rig, pixels, usual)
    exchanged = fit_px(rig, pixels[:, :, ::-1])
    swapped = evidence(usual, exchanged)
    if swapped.sum() > 3 and np.median(swapped) > 0.5 and (exchanged <= max_miss_px).all(axis=1).mean() > 0.5:
        raise CalibrationError(
            "The left and right cameras look swapped: the rays meet better the other way round. Exchange the "
            "left and right columns, or calibrate again with the cameras in the other order."
        )
    wide = ~(usual <= max_miss_px).all(axis=1)
    if len(pixels) >= 5 and wide.mean() > 0.5:
        raise CalibrationError(
            f"The points do not fit this calibration: in {wide.mean():.0%} of the rows the rays miss by over "
            f"{max_miss_px:g} px, or do not meet. Check that it is this rig's, for pictures of this size, "
            "and that y counts down from the top."
        )
    if (typical := float(np.median(np.fmin(usual, _CEILING_PX)))) > 5 and not wide.all():
        notes.append(
            f"The rays miss by {typical:.0f} px (median), which is more than clicking explains. The cameras "
            "may have moved or be out of step: run fishgauge check-rig."
        )
    return notes


def _check_size(rig: Rig, pixels: Array, usual_px: Array) -> list[str]:
    size = rig.left.size or tuple(round(2 * each) for each in rig.left.centre)
    calibrated = "The calibration is for " + "about " * (rig.left.size is None) + "{}x{} px".format(*size)
    remedy = "Give --binning if the pictures are binned, or --image-size if they are of that size after all."
    reach = (pixels.max(axis=(0, 1, 2)) / size).max()
    outside = beyond_edges(rig, pixels) > 0 if rig.left.size else (pixels / size > 1.25).any(axis=(1, 2, 3))
    if outside.sum() >= 2 and outside.mean() > 0.2:
        raise CalibrationError(
            f"{calibrated}, and {outside.mean():.0%} of the rows lie beyond that. {remedy}"
        )
    scales = [scale for scale in _SCALES if reach * scale <= 1.05 and (scale > 1 or reach > 1)]
    gains = {scale: evidence(usual_px, fit_px(rig, (pixels + 0.5) * scale - 0.5) / scale) for scale in scales}
    if gains:
        scale, gain = max(gains.items(), key=lambda each: float(each[1].sum()))
        if gain.sum() > 8 and np.median(gain) > 1.5:
            clicked = "{:.0f}x{:.0f}".format(*np.divide(size, scale))
            doubt = f"{calibrated}, but the points fit pictures of about {clicked} better. {remedy}"
            if gain.sum() > 15:  # a few rows can do less by chance, with so many scales to try
                raise CalibrationError(doubt)
            return [doubt]
    if len(pixels) >= 10 and reach <= 0.51:
        raise CalibrationError(
            f"{calibrated}, but every point lies in the top left quarter of that. {remedy}"
        )
    if len(pixels) >= 10 and reach <= 0.68:
        return [f"{calibrated}, and the points reach only {reach:.0%} of that. Were the pictures smaller?"]
    return []
