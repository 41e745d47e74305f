"""Patches of foreground that no fish explains, as ellipses with the same moments."""

import numpy as np
from numpy.typing import NDArray

from fish_tracker.bernoulli.state import Doubles, Floats
from fish_tracker.compiled import kernel
from fish_tracker.ellipses import from_moments

MOST_BLOBS = 64
SURE = 0.2


@kernel
def find_blobs(ratio: Floats, claims: Floats, min_area: float) -> Doubles:
    """Cells count only in 2x2 squares, which drops specks and threads."""
    rows, columns = ratio.shape
    free = np.zeros((rows + 1, columns + 1), np.uint8)
    weakest = np.empty(columns, np.float32)
    total = 0
    for y in range(rows - 1):
        for x in range(columns):
            weakest[x] = min(ratio[y, x], ratio[y + 1, x]) - 2 * (claims[y, x] + claims[y + 1, x])
        out = free[y + 1, 1:]
        for x in range(columns - 1):
            found = np.uint8(min(weakest[x], weakest[x + 1]) > np.float32(SURE))
            out[x] = found
            total += found
    blobs, count = np.empty((MOST_BLOBS, 5)), 0
    if total < min_area:
        return blobs[:0]
    flat, stack, sums = free.ravel(), np.empty(total, np.int64), np.empty(6)
    for seed in range(len(flat)):
        if flat[seed] and count < MOST_BLOBS:
            _flood(flat, columns + 1, seed, stack, sums)
            if sums[0] >= min_area:
                from_moments(sums, blobs[count])
                blobs[count, 2:4] += 0.5
                count += 1
    return blobs[:count]


@kernel
def _flood(free: NDArray[np.uint8], stride: int, seed: int, stack: NDArray[np.int64], sums: Doubles) -> None:
    sums[:] = 0
    free[seed], stack[0], depth = 0, seed, 1
    while depth:
        depth -= 1
        cell = stack[depth]
        add_moments(sums, cell % stride - 0.5, cell // stride - 0.5, 1.0)
        for neighbour in (cell - 1, cell + 1, cell - stride, cell + stride):
            if free[neighbour]:
                free[neighbour], stack[depth] = 0, neighbour
                depth += 1


@kernel
def add_moments(sums: Doubles, x: float, y: float, weight: float) -> None:
    sums[0] += weight
    sums[1] += weight * x
    sums[2] += weight * y
    sums[3] += weight * x * x
    sums[4] += weight * x * y
    sums[5] += weight * y * y
