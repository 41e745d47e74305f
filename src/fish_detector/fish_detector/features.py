"""What the networks see: local contrast, so that a faint fish looks like a plain one in any water."""

import cv2
import numpy as np

from fish_core.arrays import Array
from fish_detector.pyramid import Floats, Pyramid

CHANNELS = 4
_BLOCK = 8


def features(pyramid: Pyramid, to_frame: Array, size: tuple[int, int]) -> Floats:
    """(4, rows, columns) of a patch whose sides are multiples of 16: shade, fine detail and two colours."""
    out = np.empty((CHANNELS, size[1], size[0]), np.float32)
    luma = pyramid.patch(to_frame, size)
    shade = luma - _surround(luma)
    np.divide(shade, _surround(np.abs(shade)) * 1.5 + 1, out=out[0])
    detail = luma - cv2.blur(luma, (5, 5))
    np.divide(detail, np.abs(detail) * 0.5 + 1, out=out[1])
    halved = to_frame @ [[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]
    for plane in (1, 2):
        colour = pyramid.patch(halved, (size[0] // 2, size[1] // 2), plane)
        tint = colour - _surround(colour, _BLOCK // 2)
        cv2.resize(tint / (np.abs(tint) * 0.4 + 1.5), size, out[plane + 1])
    return out


def _surround(plane: Floats, block: int = _BLOCK) -> Floats:
    rows, columns = plane.shape
    small = cv2.resize(cv2.blur(plane, (block + 1, block + 1)), (columns // block, rows // block))
    return np.asarray(cv2.resize(cv2.GaussianBlur(small, (9, 9), 2), (columns, rows)), np.float32)
