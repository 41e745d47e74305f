"""A smooth map from the board to one picture of it, which needs no calibration."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fish_core.arrays import Array

_POWERS = np.array([(across, down) for across in range(4) for down in range(4 - across)])


class Warp:
    """A homography, and a cubic for the lens's distortion. It is NaN if the places are in a line."""

    def __init__(self, places: ArrayLike, pixels: Array, enough_to_bend: int = 16) -> None:
        places = np.asarray(places, np.float64)
        homography = cv2.findHomography(places, pixels)[0]
        self._homography = np.full((3, 3), np.nan) if homography is None else homography
        self._middle, self._extent = places.mean(axis=0), np.ptp(places, axis=0).max() / 2
        self._bend: NDArray[np.floating[Any]] = np.zeros((len(_POWERS), 2))
        if len(places) >= enough_to_bend:
            terms = self._terms(places)
            normal = terms.T @ terms + 1e-3 * np.eye(len(_POWERS))
            self._bend = np.linalg.solve(normal, terms.T @ (pixels - self.flat(places)))

    def __call__(self, places: Array) -> Array:
        return self.flat(places) + self._terms(places) @ self._bend

    def flat(self, places: Array) -> Array:
        """By the homography alone."""
        mapped: Array = places @ self._homography[:, :2].T + self._homography[:, 2]
        return mapped[..., :2] / mapped[..., 2:]

    def local(self, places: Array, reach: float) -> Array:
        """(N, 5, 2): how a pixel moves with u, v, u², uv and v², in a step of `reach` times (u, v)."""
        steps = reach * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1)])
        here, right, left, down, up, ahead, behind = self(places + steps[:, None])
        across, along = (right + left) / 2 - here, (down + up) / 2 - here
        twist = (ahead + behind) / 2 - here - across - along
        return np.stack([(right - left) / 2, (down - up) / 2, across, twist, along], axis=1)

    def _terms(self, places: Array) -> Array:
        near = (places - self._middle) / self._extent
        powers = np.stack([np.ones_like(near), near, near * near, near * near * near], axis=-1)
        return np.asarray(powers[..., 0, _POWERS[:, 0]] * powers[..., 1, _POWERS[:, 1]])
