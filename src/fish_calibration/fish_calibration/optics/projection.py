"""From points to pixels and from pixels to rays, through the lens and any flat port."""

import math

import numpy as np

from fish_calibration.optics.layout import (
    CX,
    CY,
    DISTANCE,
    FLAT_PORT,
    FOLD,
    FX,
    FY,
    GLASS_INDEX,
    K1,
    KIND,
    SKEW,
    THICKNESS,
    TILT_X,
    TILT_Y,
    WATER_INDEX,
)
from fish_calibration.optics.lens import distort, undistort
from fish_core.arrays import Array
from fish_core.compiled import exact_kernel

NOT_WANTED = np.empty((0, 0, 0))


@exact_kernel
def _normal(c: Array) -> tuple[float, float, float]:
    x, y = math.tan(c[TILT_X]), math.tan(c[TILT_Y])
    z = 1 / math.sqrt(1 + x * x + y * y)
    return x * z, y * z, z


@exact_kernel
def project(c: Array, points: Array, pixels: Array, by_point: Array, by_camera: Array) -> None:
    """Fills pixels (N, 2), and the derivatives (N, 2, 3) and (N, 2, PARAMETERS) that are not NOT_WANTED.

    Behind a port with normal n, a point h n + v is seen along n + m v, where m solves Snell's law.
    The derivatives must come as zeros, and stay so where the pixel is NaN.
    """
    ported = c[KIND] == FLAT_PORT
    nx, ny, nz = _normal(c)
    gap, glass, n_glass, n_water = c[DISTANCE], c[THICKNESS], c[GLASS_INDEX], c[WATER_INDEX]
    glass2, water2 = n_glass * n_glass, n_water * n_water
    by = np.zeros((2 if len(by_camera) else 0, DISTANCE))
    h = vx = vy = vz = m = t2 = g = w = water = rise = 0.0
    for i in range(len(points)):
        pixels[i, 0] = pixels[i, 1] = math.nan
        ax, ay, az = points[i, 0], points[i, 1], points[i, 2]
        if ported:
            h = ax * nx + ay * ny + az * nz
            vx, vy, vz = ax - h * nx, ay - h * ny, az - h * nz
            r2, water = vx * vx + vy * vy + vz * vz, h - gap - glass
            m, step = 1 / (gap + glass / n_glass + water / n_water), 1.0
            for _ in range(30):
                t2 = m * m * r2
                g, w = 1 / math.sqrt(glass2 + (glass2 - 1) * t2), 1 / math.sqrt(water2 + (water2 - 1) * t2)
                rise = gap + glass * glass2 * g * g * g + water * water2 * w * w * w
                step = (1 - m * (gap + glass * g + water * w)) / rise
                m += step
                if abs(step) < 1e-8 * m:
                    break
            if not (water > 0 and abs(step) < 1e-8 * m):
                continue
            ax, ay, az = nx + m * vx, ny + m * vy, nz + m * vz
        x, y = ax / az, ay / az
        if not (az > 0 and x * x + y * y <= c[FOLD]):
            continue
        u, v, u_x, u_y, v_x, v_y = distort(c, x, y, by)
        pixels[i, 0], pixels[i, 1] = c[FX] * u + c[SKEW] * v + c[CX], c[FY] * v + c[CY]
        if not len(by_point):
            continue
        if len(by_camera):
            by_camera[i, 0, FX], by_camera[i, 0, SKEW], by_camera[i, 1, FY] = u, v, v
            by_camera[i, 0, CX] = by_camera[i, 1, CY] = 1.0
            for k in range(K1, DISTANCE):
                by_camera[i, 0, k] = c[FX] * by[0, k] + c[SKEW] * by[1, k]
                by_camera[i, 1, k] = c[FY] * by[1, k]
        for row in range(2):
            of_u, of_v = (0.0, c[FY]) if row else (c[FX], c[SKEW])
            dx, dy = (of_u * u_x + of_v * v_x) / az, (of_u * u_y + of_v * v_y) / az
            dz = -dx * x - dy * y
            if not ported:
                by_point[i, row, 0], by_point[i, row, 1], by_point[i, row, 2] = dx, dy, dz
                continue
            on_n, on_m = dx * nx + dy * ny + dz * nz, -m * (dx * vx + dy * vy + dz * vz) / rise
            in_glass, in_water = glass * g * g * g, water * w * w * w
            of_n = on_m * w - m * on_n
            of_v = -on_m * m * m * (in_glass * (glass2 - 1) + in_water * (water2 - 1))
            by_point[i, row, 0] = m * dx + of_n * nx + of_v * vx
            by_point[i, row, 1] = m * dy + of_n * ny + of_v * vy
            by_point[i, row, 2] = m * dz + of_n * nz + of_v * vz
            if len(by_camera):
                by_camera[i, row, DISTANCE], by_camera[i, row, THICKNESS] = on_m * (1 - w), on_m * (g - w)
                by_camera[i, row, GLASS_INDEX] = -on_m * in_glass * n_glass * (1 + t2)
                by_camera[i, row, WATER_INDEX] = -on_m * in_water * n_water * (1 + t2)
                direct, aside = 1 - m * h, of_n - h * of_v
                by_camera[i, row, TILT_X] = (direct * (dx - on_n * nx) + aside * vx) * (nz + nx * nx / nz)
                by_camera[i, row, TILT_Y] = (direct * (dy - on_n * ny) + aside * vy) * (nz + ny * ny / nz)


@exact_kernel
def cast(c: Array, pixels: Array, origins: Array, directions: Array) -> None:
    """Fills origins and unit directions (N, 3). Behind a port, a ray starts where it leaves the glass."""
    nx, ny, nz = _normal(c)
    empty = np.zeros((0, 0))
    for i in range(len(pixels)):
        v = (pixels[i, 1] - c[CY]) / c[FY]
        x, y = undistort(c, (pixels[i, 0] - c[CX] - c[SKEW] * v) / c[FX], v, empty)
        z = 1 / math.sqrt(1 + x * x + y * y)
        x, y = x * z, y * z
        out = along = 0.0 * z
        if c[KIND] == FLAT_PORT:
            cosine = x * nx + y * ny + z * nz
            cosine = cosine if cosine > 0 else math.nan
            sine2 = 1 - cosine * cosine
            in_glass = c[THICKNESS] / math.sqrt(c[GLASS_INDEX] ** 2 - sine2)
            out, along = c[DISTANCE] / cosine + in_glass, c[THICKNESS] - in_glass * cosine
        origins[i, 0] = out * x + along * nx
        origins[i, 1] = out * y + along * ny
        origins[i, 2] = out * z + along * nz
        if c[KIND] == FLAT_PORT:
            n = c[WATER_INDEX]
            bend = math.sqrt(n * n - sine2) - cosine
            x, y, z = (x + bend * nx) / n, (y + bend * ny) / n, (z + bend * nz) / n
        directions[i, 0], directions[i, 1], directions[i, 2] = x, y, z
