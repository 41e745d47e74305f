"""The random numbers and random fields of one stream of training scenes."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]

ROWS, COLUMNS = 112, 144
X, Y = np.arange(COLUMNS, dtype=np.float32)[None], np.arange(ROWS, dtype=np.float32)[:, None]


class Dice:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self._white = self.rng.standard_normal(1 << 21, np.float32)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def log_between(self, low: float, high: float) -> float:
        return math.exp(self.between(math.log(low), math.log(high)))

    def normal(self, spread: float = 1) -> float:
        return spread * self.rng.standard_normal()

    def chance(self, odds: float) -> bool:
        return self.rng.random() < odds

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def tint(self, spread: float) -> Plane:
        """A factor for each of blue, green and red."""
        return np.exp(spread * self.white(3))

    def white(self, *shape: int) -> Plane:
        """A random stretch of one long run: far cheaper than drawing afresh. Do not write to it."""
        start = int(self.rng.random() * (len(self._white) - math.prod(shape)))
        return self._white[start : start + math.prod(shape)].reshape(shape)

    def field(self, reach_x: float, reach_y: float, *channels: int) -> Plane:
        """Smooth noise of about unit spread, whose features are about two reaches across."""
        knots = self.white(int(ROWS / reach_y / 2.5) + 2, int(COLUMNS / reach_x / 2.5) + 2, *channels)
        return cv2.resize(knots, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)

    def blotches(self, low: float, high: float, *channels: int) -> Plane:
        reach, stretch = self.log_between(low, high), math.exp(self.normal(0.3))
        return self.field(reach * stretch, reach / stretch, *channels)


def blur(plane: Plane, sigma_x: float, sigma_y: float | None = None) -> Plane:
    return cv2.GaussianBlur(
        plane, (0, 0), sigma_x + 0.01, sigmaY=(sigma_x if sigma_y is None else sigma_y) + 0.01
    )


def wide_blur(plane: Plane, sigma: float) -> Plane:
    box = (2 * round(sigma * 1.2) + 1,) * 2
    return cv2.blur(cv2.blur(plane, box), box)


def ramp(values: Plane) -> Plane:
    """A soft step from 0 to 1 about 0."""
    return 0.5 + 0.5 * np.tanh(values / 2)


def coloured(plane: Plane, colour: Plane) -> Plane:
    return cv2.merge([plane * level for level in colour])
