"""Step 1 of the paper's iteration: each landmark's best edge, in three dimensions."""

from typing import NamedTuple

import cv2
import numpy as np

from fish_calibration.rig import Rig
from fish_core.arrays import Array
from fish_core.frames import Frame
from fish_core.landmarks import BACK, BELLY, COUNT
from fish_pdm.tillett.energy import THETA0, image_energies, residual_energies

# The paper has such limits, and does not give their values.
LEAST_MAGNITUDE = 2.0
WIDEST_TURN = 3 * THETA0
REACH = 0.5  # outward, in r.m.s. radii of the fish: 100 mm on a salmon of 570 mm
MOST_CANDIDATES = 16  # for a landmark in one picture

SOBEL_SCALE = 1 / 8  # to grey levels a pixel


class Edges(NamedTuple):
    points: Array  # (26, 3)
    energies: Array  # (26,) of equation 7; infinite where there was no candidate


class Gradients:
    def __init__(self, frame: Frame) -> None:
        grey = cv2.cvtColor(frame.bgr(), cv2.COLOR_BGR2GRAY)
        self._x, self._y = cv2.spatialGradient(grey)

    def at(self, pixels: Array, normals: Array) -> tuple[Array, Array]:
        """Magnitudes, 0 outside the picture; and angles to the normals, whichever side is brighter."""
        rounded = np.rint(pixels)
        inside = ((rounded >= 0) & (rounded < self._x.shape[::-1])).all(axis=-1)
        column, row = np.moveaxis(np.where(inside[..., None], rounded, 0).astype(int), -1, 0)
        x, y = self._x[row, column] * SOBEL_SCALE, self._y[row, column] * SOBEL_SCALE
        along, across = x * normals[..., 0] + y * normals[..., 1], x * normals[..., 1] - y * normals[..., 0]
        return np.hypot(x, y) * inside, np.arctan2(np.abs(across), np.abs(along))


def best_edges(rig: Rig, pictures: list[Gradients], landmarks: Array, d0: float) -> Edges:
    outlines = [rig.project(side, landmarks) for side in (0, 1)]
    edges = Edges(landmarks.copy(), np.full(COUNT, np.inf))
    if not np.isfinite(outlines).all():
        return edges
    normals = [_outward_normals(outline) for outline in outlines]
    left, right = map(_candidates, pictures, outlines, normals)

    # Every candidate in one picture with every one in the other.
    owner, i, j = np.nonzero(np.isfinite(left[:, :, None, 0] + right[:, None, :, 0]))
    if not len(owner):
        return edges
    points, _ = rig.triangulate(left[owner, i], right[owner, j])
    ahead = np.isfinite(points).all(axis=1)
    owner, points = owner[ahead], points[ahead]

    energies = residual_energies(landmarks[owner], points, d0)
    for side, picture in enumerate(pictures):
        energies += image_energies(*picture.at(rig.project(side, points), normals[side][owner]))
    by_energy = energies.argsort()
    served, first = np.unique(owner[by_energy], return_index=True)
    edges.points[served], edges.energies[served] = points[by_energy[first]], energies[by_energy[first]]
    return edges


def _outward_normals(outline: Array) -> Array:
    """Square to the line through each landmark's neighbours."""
    chords = np.roll(outline, -1, axis=0) - np.roll(outline, 1, axis=0)
    normals = chords[:, ::-1] * [1, -1]
    outward = np.copysign(1, (normals * outline).sum())  # the sign of the outline's area
    return np.asarray(outward * normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9))


def _candidates(picture: Gradients, outline: Array, normals: Array) -> Array:
    """(26, candidates, 2) pixels, NaN where there are fewer: peaks of the gradient along each normal."""
    reach = min(REACH * np.sqrt(outline.var(axis=0).sum()), 2000)
    # Inward only to the fish's midline, so that back and belly do not go after the same edge.
    inward = np.full(COUNT, reach)
    inward[BACK] = inward[BELLY] = np.linalg.norm(outline[BACK] - outline[BELLY], axis=1) / 2
    steps = np.arange(-int(reach) - 1, int(reach) + 2)
    pixels = outline[:, None] + steps[:, None] * normals[:, None]
    magnitudes, turns = picture.at(pixels, normals[:, None])

    kept = (magnitudes >= LEAST_MAGNITUDE) & (turns <= WIDEST_TURN) & (steps >= -inward[:, None])
    kept[:, 1:-1] &= (magnitudes[:, 1:-1] >= magnitudes[:, :-2]) & (magnitudes[:, 1:-1] > magnitudes[:, 2:])
    kept[:, [0, -1]] = False
    pixels[~kept] = np.nan
    strongest = np.argsort(-magnitudes * kept, axis=1, kind="stable")[:, :MOST_CANDIDATES]
    return np.take_along_axis(pixels, strongest[..., None], axis=1)
