"""Turns traced landmarks into sight lines, so that the fit needs no camera model and suits them all."""

from typing import NamedTuple

import numpy as np

from fish_calibration.rig import Rig
from fish_core import landmarks
from fish_core.arrays import Array
from fish_core.compiled import kernel
from fish_detector.framing import outline_normals
from fish_detector.tracer import Trace

# Neighbouring landmarks err together, above all along the body, so each counts for less than it would alone.
_SHARED = np.ones((landmarks.COUNT, 2))
_SHARED[[*landmarks.BACK, *landmarks.BELLY]] = 1.4, 2.5
_LEAST_DOUBT_PX = 0.1


class Sights(NamedTuple):
    """For each camera and landmark."""

    origins: Array  # (2, 26, 3)
    directions: Array  # (2, 26, 3)
    gauges: Array  # (2, 26, 2, 3): from a direction to its miss across and along the outline, in deviations


def sights_of(rig: Rig, traces: tuple[Trace, Trace]) -> Sights | None:
    """None if a landmark lies where the calibration has no sight line."""
    sides = []
    for side, trace in enumerate(traces):
        across = outline_normals(trace.outline)
        pixels = np.concatenate(
            [trace.outline, trace.outline + across, trace.outline + across[:, ::-1] * (1, -1)]
        )
        origins, directions = (each.reshape(3, -1, 3) for each in rig.rays(side, pixels))
        if not np.isfinite(directions).all() or np.hypot(*across.T).min() < 0.5:
            return None
        # The rows of the inverse read off a direction's parts: along the sight line, across, and along.
        gauges = np.linalg.inv(np.stack([directions[0], *(directions[1:] - directions[0])], 2))[:, 1:]
        doubts = np.hypot(trace.doubts, _LEAST_DOUBT_PX) * _SHARED
        sides.append((origins[0], directions[0], gauges / doubts[..., None]))
    return Sights(*map(np.array, zip(*sides, strict=True)))


@kernel
def gauge(points: Array, moves: Array, origins: Array, directions: Array, gauges: Array, rows: Array) -> None:
    """Fill one camera's `rows` (26, 2, parameters + 1) with each miss's derivatives, and then the miss."""
    for i in range(len(points)):
        x, y, z = points[i, 0] - origins[i, 0], points[i, 1] - origins[i, 1], points[i, 2] - origins[i, 2]
        ahead = x * directions[i, 0] + y * directions[i, 1] + z * directions[i, 2]
        for way in range(2):
            miss = (x * gauges[i, way, 0] + y * gauges[i, way, 1] + z * gauges[i, way, 2]) / ahead
            a = (gauges[i, way, 0] - miss * directions[i, 0]) / ahead
            b = (gauges[i, way, 1] - miss * directions[i, 1]) / ahead
            c = (gauges[i, way, 2] - miss * directions[i, 2]) / ahead
            for j in range(moves.shape[2]):
                rows[i, way, j] = a * moves[i, 0, j] + b * moves[i, 1, j] + c * moves[i, 2, j]
            rows[i, way, -1] = miss
