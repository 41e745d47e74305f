"""Candidates for a chessboard's corners: saddle points of the brightness."""

import math

import numpy as np

from fish_calibration.boards.lattice import Candidates, unlike
from fish_calibration.boards.pictures import Plane, sample, smoothed
from fish_core.arrays import Array
from fish_core.compiled import kernel
from fish_core.frames import Image

SIGMA_PX = 1.1
RING_PX = 2.5
BORDER_PX = 4
FAINTEST = 0.25  # grey levels a pixel squared, which is a sharp corner of contrast 2
OVER_NOISE = 4.5  # times the picture's median twist
MAX_CANDIDATES, MAX_SEEDS, NEIGHBOURS = 4000, 200, 8


def saddles(picture: Image) -> Candidates:
    """Strongest first. A trait is the saddle's direction, doubled, so that a neighbour's is its opposite."""
    plane = smoothed(picture, SIGMA_PX)
    twists = plane[2::11, 2::11] + plane[:-2:11, :-2:11] - plane[2::11, :-2:11] - plane[:-2:11, 2::11]
    found = _saddles(plane, max(FAINTEST, OVER_NOISE * float(np.median(np.abs(twists))) / 4))
    found = found[np.argsort(-np.hypot(found[:, 2], found[:, 3]))[:MAX_CANDIDATES]]
    pixels, traits = found[:, :2].copy(), found[:, 2:].copy()
    return Candidates(pixels, traits, -1.0, _steps_along_edges(plane, pixels, traits))


def first_square_is_dark(cells: Array, traits: Array, across: Array, down: Array) -> bool:
    """Whether brightness falls from corner (0, 0) towards (1, 1), given the steps along each axis."""
    x, y = across / np.linalg.norm(across) + down / np.linalg.norm(down)
    return bool((traits @ (x * x - y * y, 2 * x * y)) @ (1 - 2 * (cells.sum(axis=1) % 2)) < 0)


@kernel
def _saddles(plane: Plane, faintest: float) -> Array:
    """Rows of (x, y, half of xx - yy, xy), the last two being second derivatives."""
    height, width = plane.shape
    strength = np.zeros((height, width), np.float32)
    for y in range(1, height - 1):
        above, here, below, out = plane[y - 1], plane[y], plane[y + 1], strength[y]
        for x in range(width - 2):
            twice = here[x + 1] + here[x + 1]
            twist = (below[x + 2] + above[x] - below[x] - above[x + 2]) * np.float32(0.25)
            out[x + 1] = twist * twist - (here[x] + here[x + 2] - twice) * (
                above[x + 1] + below[x + 1] - twice
            )
    found, count = np.empty((height * width // 16 + 1, 4)), 0
    floor = np.float32(faintest * faintest)
    for y in range(BORDER_PX, height - BORDER_PX - 1):
        out = strength[y]
        for x in range(BORDER_PX, width - BORDER_PX - 1):
            peak = out[x]
            if peak < floor or peak < out[x - 1] or peak <= out[x + 1] or count == len(found):
                continue
            if peak < max(strength[y - 1, x - 1], strength[y - 1, x], strength[y - 1, x + 1]):
                continue
            if peak <= max(strength[y + 1, x - 1], strength[y + 1, x], strength[y + 1, x + 1]):
                continue
            xx = plane[y, x + 1] + plane[y, x - 1] - 2.0 * plane[y, x]
            yy = plane[y + 1, x] + plane[y - 1, x] - 2.0 * plane[y, x]
            xy = (plane[y + 1, x + 1] + plane[y - 1, x - 1] - plane[y + 1, x - 1] - plane[y - 1, x + 1]) / 4.0
            slope_x, slope_y = (
                (plane[y, x + 1] - plane[y, x - 1]) / 2.0,
                (plane[y + 1, x] - plane[y - 1, x]) / 2.0,
            )
            dx, dy = (yy * slope_x - xy * slope_y) / peak, (xx * slope_y - xy * slope_x) / peak
            if max(abs(dx), abs(dy)) < 1.4 and _is_symmetric(plane, x + dx, y + dy):
                found[count, 0], found[count, 1], found[count, 2] = x + dx, y + dy, (xx - yy) / 2
                found[count, 3] = xy
                count += 1
    return found[:count]


@kernel
def _is_symmetric(plane: Plane, x: float, y: float) -> bool:
    odd = level = power = 0.0
    for k in range(6):
        dx, dy = RING_PX * math.cos(k * math.pi / 6), RING_PX * math.sin(k * math.pi / 6)
        one, other = sample(plane, x + dx, y + dy)[0], sample(plane, x - dx, y - dy)[0]
        odd, level, power = odd + (one - other) ** 2, level + one + other, power + (one + other) ** 2
    return odd < 0.25 * (power - level * level / 6)


@kernel
def _steps_along_edges(plane: Plane, pixels: Array, traits: Array) -> Array:
    """From each of the strongest, the steps to two near corners that edges join it to."""
    steps, distances = np.zeros((len(pixels), 2, 2)), np.empty(len(pixels))
    for seed in range(min(len(pixels), MAX_SEEDS)):
        x, y = pixels[seed, 0], pixels[seed, 1]
        for other in range(len(pixels)):
            distances[other] = (pixels[other, 0] - x) ** 2 + (pixels[other, 1] - y) ** 2
        first_x = first_y = 0.0
        reached = RING_PX**2
        for _ in range(NEIGHBOURS):
            best, nearest = -1, 1e12
            for other in range(len(pixels)):
                if reached < distances[other] < nearest and not unlike(traits, -1.0, seed, other):
                    best, nearest = other, distances[other]
            if best < 0:
                break
            reached, dx, dy = nearest, pixels[best, 0] - x, pixels[best, 1] - y
            if not _is_edge(plane, x, y, dx, dy, math.hypot(traits[seed, 0], traits[seed, 1])):
                continue
            if first_x == 0 and first_y == 0:
                first_x, first_y = dx, dy
            elif (first_x * dy - first_y * dx) ** 2 > 0.1 * nearest * (first_x**2 + first_y**2):
                steps[seed, 0, 0], steps[seed, 0, 1] = first_x, first_y
                steps[seed, 1, 0], steps[seed, 1, 1] = dx, dy
                break
    return steps


@kernel
def _is_edge(plane: Plane, x: float, y: float, dx: float, dy: float, strength: float) -> bool:
    """Whether one side of the line is darker all along it."""
    length = math.hypot(dx, dy)
    lowest, highest = 1e9, -1e9
    for k in range(3):
        along = 0.3 + 0.2 * k
        at_x, at_y = x + along * dx, y + along * dy
        rise = sample(plane, at_x - dy / length, at_y + dx / length)[0]
        rise -= sample(plane, at_x + dy / length, at_y - dx / length)[0]
        lowest, highest = min(lowest, rise), max(highest, rise)
    return max(lowest, -highest) > max(strength, 0.4 * max(highest, -lowest))
