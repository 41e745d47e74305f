"""Asks whether one ellipse is really two fish, and whether two are really one."""

import math

import numpy as np

from fish_tracker.bernoulli.particles import WALL_WEIGHT
from fish_tracker.bernoulli.state import ANGLE, A, B, Doubles, Floats, X, Y
from fish_tracker.compiled import kernel
from fish_tracker.ellipses import chords, from_moments

REACH = 1.25  # how far beyond its ellipse a fish's cells are gathered
MOST_CELLS = 300
EM_ROUNDS = 6
SMALLEST_PART = 0.22
STUBBIEST_PART = 1.9
WIDEST_FORK = 0.5  # radians between the two parts


@kernel
def gather(ratio: Floats, claims: Floats, shapes: Doubles) -> Floats:
    """Rows of x, y and evidence for the unclaimed cells in and around `shapes`, thinned if there are many."""
    top, bottom, left, right, area = 1e9, -1e9, 1e9, -1e9, 0.0
    for shape in shapes:
        a, b = shape[A] * REACH, shape[B] * REACH + 1.5
        height, width = chords(a, b, shape[ANGLE])[0], chords(b, a, shape[ANGLE])[0]
        top, bottom = min(top, shape[Y] - height), max(bottom, shape[Y] + height)
        left, right = min(left, shape[X] - width), max(right, shape[X] + width)
        area += math.pi * a * b
    step = 1 + int(math.sqrt(area / MOST_CELLS / 2))
    rows = range(max(0, int(top)), min(ratio.shape[0], int(bottom) + 1), step)
    columns = range(max(0, int(left)), min(ratio.shape[1], int(right) + 1), step)
    cells, count = np.empty((3, len(rows) * len(columns)), np.float32), 0
    for y in rows:
        for x in columns:
            if claims[y, x] < 0.5 or ratio[y, x] < 0:
                cells[0, count], cells[1, count] = x, y
                cells[2, count] = ratio[y, x] * (1.0 if ratio[y, x] > 0 else WALL_WEIGHT)
                count += 1
    cells = cells[:, :count].copy()
    near = np.full(count, 9, np.float32)
    for shape in shapes:
        grown = shape.copy()
        grown[A], grown[B] = shape[A] * REACH, shape[B] * REACH + 1.5
        near = np.minimum(near, _radii(cells, grown))
    for index in range(count):
        if near[index] > 1:
            cells[2, index] = min(cells[2, index], 0)
    return cells


@kernel
def _radii(cells: Floats, shape: Doubles) -> Floats:
    """Each cell's squared distance from the centre, where the outline is 1."""
    sin, cos = math.sin(shape[ANGLE]), math.cos(shape[ANGLE])
    ax, ay = np.float32(cos / shape[A]), np.float32(sin / shape[A])
    bx, by = np.float32(-sin / shape[B]), np.float32(cos / shape[B])
    x, y, radii = np.float32(shape[X]), np.float32(shape[Y]), np.empty(cells.shape[1], np.float32)
    for index in range(len(radii)):
        dx, dy = cells[0, index] - x, cells[1, index] - y
        radii[index] = (ax * dx + ay * dy) ** 2 + (bx * dx + by * dy) ** 2
    return radii


@kernel
def _fit(cells: Floats, shares: Floats, shape: Doubles) -> float:
    x0, y0 = cells[0, 0], cells[1, 0]
    total = sx = sy = sxx = sxy = syy = np.float32(1e-6)
    for index in range(len(shares)):
        weight = shares[index] * min(max(cells[2, index] * np.float32(2), np.float32(0)), np.float32(1))
        x, y = cells[0, index] - x0, cells[1, index] - y0
        total += weight
        sx += weight * x
        sy += weight * y
        sxx += weight * x * x
        sxy += weight * x * y
        syy += weight * y * y
    from_moments(np.array([total, sx, sy, sxx, sxy, syy], np.float64), shape)
    shape[X] += x0
    shape[Y] += y0
    return float(total)


@kernel
def _explained(cells: Floats, radii: Floats) -> float:
    """The evidence inside an outline, at the best of a few scales: tails and fins inflate moments."""
    best = np.float32(-1e9)
    for limit in (np.float32(0.7), np.float32(0.85), np.float32(1)):
        total = np.float32(0)
        for index in range(len(radii)):
            total += cells[2, index] if radii[index] < limit else np.float32(0)
        best = max(best, total)
    return float(best)


@kernel
def gain_from_two(cells: Floats, pair: Doubles, whole: Doubles) -> float:
    """Refine `pair`, fit `whole`, and return the extra share of the evidence that the pair explains."""
    if cells.shape[1] < 8:
        whole[:] = pair[0]
        return 0.0
    shares = np.ones(cells.shape[1], np.float32)
    mass = _fit(cells, shares, whole)
    first = mass / 2
    for _ in range(EM_ROUNDS):
        near, far = _radii(cells, pair[0]), _radii(cells, pair[1])
        for index in range(len(shares)):
            # The fourth power gives each part the flat top and sharp edge of a solid body.
            lean = (near[index] + np.float32(0.5)) / (far[index] + np.float32(0.5))
            shares[index] = np.float32(1) / (np.float32(1) + (lean * lean) * (lean * lean))
        first = _fit(cells, shares, pair[0])
        _fit(cells, np.float32(1) - shares, pair[1])
    if mass < 8 or min(first, mass - first) < SMALLEST_PART * mass:
        return 0.0
    two = _explained(cells, np.minimum(_radii(cells, pair[0]), _radii(cells, pair[1])))
    gain = (two - _explained(cells, _radii(cells, whole))) / mass
    stubbiest = min(pair[0, A] / pair[0, B], pair[1, A] / pair[1, B])
    fork = abs(math.sin(pair[0, ANGLE] - pair[1, ANGLE]))
    return gain * min(1.0, stubbiest / STUBBIEST_PART) ** 2 * min(1.0, WIDEST_FORK / (fork + 1e-6))


@kernel
def best_split(cells: Floats, shape: Doubles, best: Doubles) -> float:
    """Try the ellipse as two fish nose to tail, and as two side by side. The better goes in `best`."""
    pair, whole, most = np.empty((2, 5)), np.empty(5), -1.0
    sin, cos = math.sin(shape[ANGLE]), math.cos(shape[ANGLE])
    for along, across in ((0.5, 0.0), (0.0, 0.5)):
        for side in range(2):
            da, db = (2 * side - 1) * along * shape[A], (2 * side - 1) * across * shape[B]
            pair[side, X], pair[side, Y] = shape[X] + da * cos - db * sin, shape[Y] + da * sin + db * cos
            pair[side, A], pair[side, B] = shape[A] * (1 - along), shape[B] * (1 - across)
            pair[side, ANGLE] = shape[ANGLE]
        gain = gain_from_two(cells, pair, whole)
        if gain > most:
            most = gain
            best[:] = pair
    return most


@kernel
def separation(one: Doubles, other: Doubles) -> float:
    """The distance between two ellipses' centres, where 1 is about touching."""
    sin, cos = math.sin(one[ANGLE]), math.cos(one[ANGLE])
    dx, dy = other[X] - one[X], other[Y] - one[Y]
    return math.hypot(
        (dx * cos + dy * sin) / (one[A] + other[A]), (dy * cos - dx * sin) / (one[B] + other[B] + 1)
    )
