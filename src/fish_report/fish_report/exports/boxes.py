"""The box round the part of an ellipse, or of an outline, that is in the picture."""

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array


def visible_boxes(points: NDArray[np.void], size: tuple[float, float]) -> Array:
    """Left, top, right and bottom for each `POINT`, measured from the picture's corner. NaN if none shows."""
    cos, sin = np.cos(points["angle"]), np.sin(points["angle"])
    long, short = (np.maximum(points[name], 0.5) ** 2 for name in ("half_length", "half_depth"))
    xx, yy, xy = long * cos**2 + short * sin**2, long * sin**2 + short * cos**2, (long - short) * cos * sin
    x, y = points["x"] + 0.5, points["y"] + 0.5
    left, right = np.clip(x + _reach(xx, yy, xy, -y, size[1] - y), 0, size[0])
    top, bottom = np.clip(y + _reach(yy, xx, xy, -x, size[0] - x), 0, size[1])
    return np.where((right > left) & (bottom > top), [left, top, right, bottom], np.nan).T


def outline_boxes(outlines: Array, rough: Array, size: tuple[float, float]) -> Array:
    """As `visible_boxes`. The box of an outline that is known only in part takes in its `rough` one too."""
    is_partial = np.isnan(outlines).any(axis=(1, 2), keepdims=True)
    known = np.hstack([outlines + 0.5, np.where(is_partial, rough.reshape(-1, 2, 2), np.nan)])
    return np.hstack([np.clip(edge.reduce(known, axis=1), 0, size) for edge in (np.fmin, np.fmax)])


def _reach(own: Array, other: Array, shared: Array, low: Array, high: Array) -> Array:
    """How far each way, along one axis, the ellipse goes while the other axis is between `low` and `high`."""
    sides = np.array([[-1.0], [1.0]])
    at = np.clip(sides * shared / np.sqrt(own), low, high)
    half_chord = np.sqrt(np.maximum((own - shared**2 / other) * (1 - at**2 / other), 0))
    return np.where(at**2 <= other, shared / other * at + sides * half_chord, np.nan)
