"""Small patches of one picture, and where they are in another."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.compiled import kernel
from fish_pdm.alignment.rectifying import REACH, Detail, Plane

Mask = NDArray[np.uint8]

SPACING = 7
ABOVE_NOISE = 6.0  # how many times the picture's median a corner's strength must be
FAINTEST = 0.02
ROUNDS = 5
_ACROSS, _DOWN = (
    each.ravel().astype(np.float32) for each in np.meshgrid(*[np.arange(-REACH, REACH + 1)] * 2)
)
_WINDOW = np.exp(-(_ACROSS**2 + _DOWN**2) / (4 * (0.7 * REACH) ** 2))  # the root of each cell's weight


class Found(NamedTuple):
    cells: Array  # (N, 2): column and row
    likeness: Array  # the correlation with the patch, or -1 if it was not found
    rival: Array  # the correlation at the next best place


def corners(detail: Detail, inside: Mask, other: Detail | None, moving: int, still: int) -> NDArray[np.intp]:
    """The strongest (N, 2), so many from where `other` differs, and so many from the rest."""
    strength = cv2.cornerMinEigenVal(detail.values, 5)
    seen = strength[::5, ::5][inside[::5, ::5] > 0]
    floor = max(ABOVE_NOISE * float(np.median(seen)) if len(seen) else 0, FAINTEST)
    peaks = (
        (strength >= cv2.dilate(strength, np.ones((2 * SPACING - 1,) * 2)))
        & (strength > floor)
        & (inside > 0)
    )
    cells = np.column_stack(np.divmod(np.flatnonzero(peaks), peaks.shape[1])[::-1])
    cells = cells[np.argsort(-strength[cells[:, 1], cells[:, 0]])]
    if other is None:
        return cells[: moving + still]
    now, then = _cut(detail.values, cells), _cut(other.values, cells)
    has_changed = ((now - then) ** 2).sum(1) > 0.4 * (now**2).sum(1)
    return np.concatenate([cells[has_changed][:moving], cells[~has_changed][:still]])


class Patches:
    def __init__(self, detail: Detail, cells: NDArray[np.intp]) -> None:
        self.cells, self._detail = cells, detail
        self._values = _cut(detail.values, cells)
        sparse = self._values.reshape(-1, 2 * REACH + 1, 2 * REACH + 1)[:, ::2, ::2]
        self._sparse = np.ascontiguousarray(sparse / np.sqrt((sparse**2).sum((1, 2), keepdims=True) + 1e-9))

    def __len__(self) -> int:
        return len(self.cells)

    def only(self, wanted: NDArray[np.bool_]) -> "Patches":
        return Patches(self._detail, self.cells[wanted])

    def search(self, detail: Detail, inside: Mask, low: Array, high: Array) -> Found:
        """The best whole cell for each, between its corners `low` and `high`."""
        last = np.array(inside.shape[::-1]) - REACH - 1
        boxes = np.hstack([np.maximum(np.floor(low), REACH), np.minimum(np.ceil(high), last) + 1])
        found = np.zeros((len(self), 4))
        _search(self._sparse, detail.values, detail.energy, inside, boxes.astype(np.int64), found)
        return Found(found[:, :2], found[:, 2], found[:, 3])

    def settle(self, detail: Detail, cells: Array) -> tuple[Array, Array, Array]:
        """Each to a fraction of a cell; its likeness there; and the variance of its row, up to a factor.

        A slanting flank is stretched and sheared along the rows from one view to the other.
        """
        if not len(self):
            return cells, np.zeros(0), np.zeros(0)
        across, down = (
            (_cut(self._detail.values, self.cells + step) - _cut(self._detail.values, self.cells - step)) / 2
            for step in np.eye(2, dtype=np.intp)
        )
        patch = self._values * _WINDOW
        size = np.linalg.norm(patch, axis=1, keepdims=True)
        patch /= size
        slopes = (
            np.stack([across, down, across * _ACROSS, across * _DOWN], axis=1) * (_WINDOW / size)[:, None]
        )
        slopes -= (slopes @ patch[..., None]) * patch[:, None]
        spread = np.linalg.inv(slopes @ slopes.swapaxes(1, 2) + np.diag([1e-4, 1e-4, 0.1, 0.1]))
        solver = (spread @ slopes).astype(np.float32)
        warp = np.column_stack([cells, np.zeros((len(self), 2))]).astype(np.float32)
        for _ in range(ROUNDS):
            x, y, stretch, shear = warp.T[..., None]
            columns = x + (1 + stretch) * _ACROSS + shear * _DOWN
            seen = cv2.remap(detail.values, columns, y + _DOWN, cv2.INTER_LINEAR) * _WINDOW
            seen = seen / (np.linalg.norm(seen, axis=1, keepdims=True) + 1e-9)
            warp -= (solver @ seen[..., None])[..., 0].clip(-1, 1)
        likeness = np.where(np.abs(warp[:, :2] - cells).max(1) < 2, (seen * patch).sum(1), -1.0)
        return warp[:, :2].astype(float), likeness, spread[:, 1, 1] * (1 - likeness)


def _cut(values: Plane, cells: NDArray[np.intp]) -> Plane:
    width = values.shape[1]
    offsets = (_DOWN * width + _ACROSS).astype(np.intp)
    patches: Plane = values.ravel()[(cells[:, 1] * width + cells[:, 0])[:, None] + offsets]
    return patches


@kernel
def _search(
    patches: Plane, values: Plane, energy: Plane, inside: Mask, boxes: NDArray[np.int64], found: Array
) -> None:
    scores = np.empty(values.shape, np.float32)
    for n in range(len(patches)):
        left, top, right, bottom = boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3]
        best, rival, best_x, best_y = -1.0, -1.0, 0, 0
        width = right - left
        bottom = bottom if width > 0 else top
        for y in range(top, bottom):
            sums = scores[y, left:right]
            for x in range(width):
                sums[x] = 0
            for i in range(REACH + 1):
                taps, line = patches[n, i], values[y + 2 * i - REACH, left - REACH : right + REACH]
                for x in range(width):
                    total = sums[x]
                    for j in range(REACH + 1):
                        total += taps[j] * line[x + 2 * j]
                    sums[x] = total
            energies, allowed = energy[y, left:right], inside[y, left:right]
            for x in range(width):
                sums[x] *= np.float32(allowed[x]) / np.sqrt(abs(energies[x]) + np.float32(1e-3))
            for x in range(width):
                if sums[x] > best:
                    best, best_x, best_y = sums[x], x, y
        for y in range(top, bottom):
            sums = scores[y, left:right]
            for x in range(width):
                if sums[x] > rival and (abs(y - best_y) > 3 or abs(x - best_x) > 3):
                    rival = sums[x]
        found[n, 0], found[n, 1], found[n, 2], found[n, 3] = left + best_x, best_y, best, rival
