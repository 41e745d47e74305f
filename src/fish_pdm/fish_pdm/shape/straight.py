"""Lays a swimming fish straight. Its outline lies on a sheet that bends sideways and does not stretch."""

import numpy as np
from numpy.polynomial import Polynomial

from fish_core.arrays import Array
from fish_core.landmarks import FORK, SNOUT
from fish_pdm.shape.pose import normalise

BEND_DEGREE = 4  # enough for one wave along the body, and too few to follow a clicked point's noise


class Sheet:
    """Through points whose coordinates are along the fish, sideways and across it."""

    def __init__(self, points: Array) -> None:
        self._bend = Polynomial.fit(points[:, 0], points[:, 1], BEND_DEGREE)
        self._along = np.linspace(points[:, 0].min(), points[:, 0].max(), 200)
        steps = np.hypot(np.diff(self._along), np.diff(self._bend(self._along)))
        self._arc = np.concatenate([[0], steps.cumsum()])

    def flatten(self, points: Array) -> Array:
        return np.column_stack([np.interp(points[:, 0], self._along, self._arc), points[:, 2]])

    def lift(self, flat: Array) -> Array:
        along = np.interp(flat[:, 0], self._arc, self._along)
        return np.column_stack([along, self._bend(along), flat[:, 1]])


def profile_of(landmarks: Array) -> Array:
    """(26, 3) in any frame to (26, 2) in the frame of `Fit.profile`, at the same scale."""
    placed = normalise(landmarks)
    tailward = placed.shape * [-1, 1, 1] * placed.scale
    flat = Sheet(tailward).flatten(tailward) @ [1, 1j]
    chord = flat[FORK] - flat[SNOUT]
    level = (flat - flat[SNOUT]) * abs(chord) / chord
    return np.column_stack([level.real, level.imag])
