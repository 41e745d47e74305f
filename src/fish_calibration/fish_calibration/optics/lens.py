"""Lens distortion: from the slope of a ray as it reaches the lens to the sensor, and back."""

import math

import numpy as np

from fish_calibration.optics.layout import (
    FISHEYE,
    FOLD,
    K1,
    K2,
    K3,
    K4,
    K5,
    K6,
    KIND,
    P1,
    P2,
    S1,
    S2,
    S3,
    S4,
    TAU_X,
    TAU_Y,
)
from fish_core.arrays import Array
from fish_core.compiled import exact_kernel

_ANGLES = np.radians(np.linspace(0.0, 89.5, 896))
_SLOPES = np.tan(_ANGLES)


def fold_of(camera: Array) -> float:
    """Past this squared slope, rays further out land nearer the centre, and a pixel means two rays."""
    if camera[KIND] == FISHEYE:
        radii = _ANGLES * np.polyval([*camera[K1 : K1 + 4][::-1], 1.0], _ANGLES**2)
    else:
        above = np.polyval([camera[K3], camera[K2], camera[K1], 1.0], _SLOPES**2)
        radii = _SLOPES * above / np.polyval([camera[K6], camera[K5], camera[K4], 1.0], _SLOPES**2)
    falling = np.flatnonzero(np.diff(radii) <= 0)
    return float(_SLOPES[falling[0] if len(falling) else -1] ** 2)


@exact_kernel
def distort(c: Array, x: float, y: float, by: Array) -> tuple[float, float, float, float, float, float]:
    """The distorted (u, v), then du/dx, du/dy, dv/dx and dv/dy.

    `by` (2, PARAMETERS) takes the derivatives by the distortion's terms, unless it is empty.
    """
    r2 = x * x + y * y
    if c[KIND] == FISHEYE:
        r = math.sqrt(r2 + 1e-18)
        angle = math.atan(r)
        term, scale, rise = angle / r, angle / r, 1.0
        for k in range(4):
            term *= angle * angle
            scale += c[K1 + k] * term
            rise += (2 * k + 3) * c[K1 + k] * term * r / angle
            if len(by):
                by[0, K1 + k], by[1, K1 + k] = x * term, y * term
        bend = (rise / (1 + r2) - scale) / (r * r)
        return x * scale, y * scale, scale + bend * x * x, bend * x * y, bend * x * y, scale + bend * y * y

    under = 1 / (1 + r2 * (c[K4] + r2 * (c[K5] + r2 * c[K6])))
    scale = (1 + r2 * (c[K1] + r2 * (c[K2] + r2 * c[K3]))) * under
    rise = c[K1] + r2 * (2 * c[K2] + 3 * r2 * c[K3]) - scale * (c[K4] + r2 * (2 * c[K5] + 3 * r2 * c[K6]))
    u = x * scale + 2 * c[P1] * x * y + c[P2] * (r2 + 2 * x * x) + r2 * (c[S1] + r2 * c[S2])
    v = y * scale + 2 * c[P2] * x * y + c[P1] * (r2 + 2 * y * y) + r2 * (c[S3] + r2 * c[S4])
    u_r = 2 * (x * rise * under + c[P2] + c[S1] + 2 * r2 * c[S2])
    v_r = 2 * (y * rise * under + c[P1] + c[S3] + 2 * r2 * c[S4])
    ux, uy = scale + u_r * x + 2 * c[P1] * y + 4 * c[P2] * x, u_r * y + 2 * c[P1] * x
    vx, vy = v_r * x + 2 * c[P2] * y, scale + v_r * y + 2 * c[P2] * x + 4 * c[P1] * y
    if len(by):
        for row in range(2):
            term = (y if row else x) * under * r2
            by[row, K1], by[row, K2], by[row, K3] = term, term * r2, term * r2 * r2
            term *= -scale
            by[row, K4], by[row, K5], by[row, K6] = term, term * r2, term * r2 * r2
        by[0, P1], by[0, P2] = 2 * x * y, r2 + 2 * x * x
        by[1, P1], by[1, P2] = r2 + 2 * y * y, 2 * x * y
        by[0, S1], by[0, S2], by[0, S3], by[0, S4] = r2, r2 * r2, 0.0, 0.0
        by[1, S1], by[1, S2], by[1, S3], by[1, S4] = 0.0, 0.0, r2, r2 * r2
        by[0, TAU_X], by[0, TAU_Y], by[1, TAU_X], by[1, TAU_Y] = u * v, -u * u, v * v, -u * v
    if c[TAU_X] == 0 and c[TAU_Y] == 0:
        return u, v, ux, uy, vx, vy

    # A sensor that is not square to the lens adds a homography.
    sx, cx, sy, cy = math.sin(c[TAU_X]), math.cos(c[TAU_X]), math.sin(c[TAU_Y]), math.cos(c[TAU_Y])
    w = 1 / (sy * u - cy * sx * v + cy * cx)
    p, q = cx * u * w, (cy * v - sx * sy * u) * w
    pu, pv, qu, qv = (cx - p * sy) * w, p * cy * sx * w, -sy * (sx + q) * w, cy * (1 + q * sx) * w
    if len(by):
        for k in range(K1, TAU_X):
            by[0, k], by[1, k] = pu * by[0, k] + pv * by[1, k], qu * by[0, k] + qv * by[1, k]
        w_x, w_y = -cy * (cx * v + sx), cy * u + sy * (sx * v - cx)
        by[0, TAU_X], by[0, TAU_Y] = (-sx * u - p * w_x) * w, -p * w_y * w
        by[1, TAU_X], by[1, TAU_Y] = (-cx * sy * u - q * w_x) * w, (-sy * v - sx * cy * u - q * w_y) * w
    return p, q, pu * ux + pv * vx, pu * uy + pv * vy, qu * ux + qv * vx, qu * uy + qv * vy


@exact_kernel
def undistort(c: Array, u: float, v: float, empty: Array) -> tuple[float, float]:
    """By Newton's method, kept inside the fold. NaN if no ray lands there."""
    x, y, step_x, step_y = 0.0, 0.0, u, v
    for _ in range(60):
        if (x + step_x) ** 2 + (y + step_y) ** 2 > c[FOLD]:
            step_x, step_y = step_x / 2, step_y / 2
            continue
        x, y = x + step_x, y + step_y
        at_u, at_v, ux, uy, vx, vy = distort(c, x, y, empty)
        du, dv, area = u - at_u, v - at_v, ux * vy - uy * vx
        if du * du + dv * dv < 1e-26:
            return x, y
        step_x, step_y = (vy * du - uy * dv) / area, (ux * dv - vx * du) / area
    return math.nan, math.nan
