"""Moves traced landmarks onto the picture's own edges, at full size and to a fraction of a pixel."""

from dataclasses import replace

import numpy as np

from fish_core import landmarks
from fish_core.arrays import Array
from fish_core.compiled import kernel
from fish_core.frames import Frame, Image
from fish_detector.framing import outline_normals
from fish_detector.pyramid import pyramid_of
from fish_detector.tracer import Trace

_STEP_PX, _SAMPLES_ALONG = 0.5, 9
_STRETCH = 0.015  # in lengths: how far each way the edge is averaged along itself
_WEAKEST = 1.5  # grey levels a pixel
_EDGE_SD_PX = 0.33
_MOST_WEIGHT = 0.67  # against the tracer, which knows an outline from a stripe


def sharpened(frame: Frame, trace: Trace) -> Trace:
    """Only a lone, strong edge within the tracer's own doubt is taken: a flank's shading has edges too."""
    normals, outline, doubts = outline_normals(trace.outline), trace.outline.copy(), trace.doubts
    luma, stretch = pyramid_of(frame).luma, _STRETCH * trace.length_px
    for i in [*landmarks.BACK, *landmarks.BELLY]:
        offset = _edge(luma, outline[i], normals[i], stretch, min(2 * doubts[i, 0] + 1, 12))
        if abs(offset) < 1.5 * doubts[i, 0]:
            weight = _MOST_WEIGHT / (1 + (_EDGE_SD_PX / doubts[i, 0]) ** 2)
            outline[i] += weight * offset * normals[i]
    return replace(trace, outline=outline)


@kernel
def _edge(luma: Image, point: Array, normal: Array, stretch: float, reach: float) -> float:
    """The steepest slope's distance along the normal; or something huge, if it is weak or has a rival."""
    half = int(reach / _STEP_PX) + 3
    levels = np.zeros(2 * half + 1)
    for step in range(len(levels)):
        for sample in range(_SAMPLES_ALONG):
            out, along = (step - half) * _STEP_PX, stretch * (2 * sample / (_SAMPLES_ALONG - 1) - 1)
            x, y = (
                point[0] + out * normal[0] - along * normal[1],
                point[1] + out * normal[1] + along * normal[0],
            )
            if not (0 <= x < luma.shape[1] - 1 and 0 <= y < luma.shape[0] - 1):
                return 1e9
            column, row = int(x), int(y)
            for dy in range(2):
                for dx in range(2):
                    share = (1 - abs(x - column - dx)) * (1 - abs(y - row - dy))
                    levels[step] += share * luma[row + dy, column + dx] / _SAMPLES_ALONG
    slopes, best = np.zeros(len(levels)), 2
    for step in range(2, len(levels) - 2):
        slopes[step] = abs(levels[step + 2] + levels[step + 1] - levels[step - 1] - levels[step - 2]) / (
            6 * _STEP_PX
        )
        best = step if slopes[step] > slopes[best] else best
    if not 2 < best < len(levels) - 3 or slopes[best] < _WEAKEST:
        return 1e9
    for step in range(3, len(levels) - 3):
        if step != best and slopes[step] > max(0.3 * slopes[best], slopes[step - 1], slopes[step + 1]):
            return 1e9
    bend = 2 * slopes[best] - slopes[best - 1] - slopes[best + 1]
    return float((best - half + (slopes[best + 1] - slopes[best - 1]) / (2 * bend + 1e-9)) * _STEP_PX)
