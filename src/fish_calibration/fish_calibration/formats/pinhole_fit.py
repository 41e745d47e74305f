"""Fits our pinhole with distortion to what another lens model sees."""

import cv2
import numpy as np

from fish_calibration.camera import Camera, Size
from fish_calibration.formats.foreign import rotation_from
from fish_calibration.optics import layout
from fish_core.arrays import Array

_SKEW = layout.K1 - 1
_STIFFNESS_PX = 0.01  # pulls unneeded terms to 0, or a ratio's top and bottom would grow together


def pixel_grid(size: Size, across: int) -> Array:
    """Out to the picture's edges."""
    xs, ys = np.meshgrid(*(np.linspace(0, side - 1, across) for side in size))
    return np.column_stack([xs.ravel(), ys.ravel()])


def fit_pinhole(
    points: Array, pixels: Array, size: Size, terms: int, *, skewed: bool = False, movable: bool = False
) -> tuple[Camera, Array, Array]:
    """The camera, and its rotation and position in the points' frame, which change only if `movable`."""
    from scipy.optimize import least_squares

    def unpack(values: Array) -> tuple[Camera, Array, Array]:
        fx, fy, cx, cy, skew, *distortion = values[6:]
        rotation = rotation_from(values[:3])
        return Camera.pinhole(size, (fx, fy), (cx, cy), distortion, skew), rotation, -values[3:6] @ rotation

    def evaluate(chosen: Array) -> tuple[Array, Array]:
        """OpenCV's projection, unlike ours, has a value beyond a fold, which the search may cross."""
        values[free] = chosen
        fx, fy, cx, cy, skew = values[6 : 6 + layout.K1]
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        seen, slopes = cv2.projectPoints(points, values[:3], values[3:6], matrix, values[6 + layout.K1 :])
        shear = np.zeros_like(pixels)
        shear[:, 0] = (seen[:, 0, 1] - cy) / fy
        errors = np.append(seen[:, 0] + skew * shear - pixels, stiffness @ values)
        return errors, np.vstack([np.insert(slopes, 6 + _SKEW, shear.ravel(), axis=1), stiffness])[:, free]

    flat = points[:, :2] / points[:, 2:]
    middle = np.hypot(*flat.T) <= np.median(np.hypot(*flat.T))
    (fx, cx), (fy, cy) = (np.polyfit(flat[middle, axis], pixels[middle, axis], 1) for axis in (0, 1))
    values = np.array([*np.zeros(6), fx, fy, cx, cy, 0, *np.zeros(terms)])
    free = np.array([movable] * 6 + [True] * _SKEW + [skewed] + [True] * terms)
    stiffness = _STIFFNESS_PX * np.eye(len(values))[-terms:]
    found = least_squares(
        lambda x: evaluate(x)[0],
        values[free],
        lambda x: evaluate(x)[1],
        method="lm",
        x_scale="jac",
        max_nfev=200,
    )
    values[free] = found.x
    return unpack(values)
