"""A fish's colouring, which helps to tell it from those that it meets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.compiled import kernel
from fish_core.frames import Image

BLACK = 20.0  # grey levels: ratios of what is darker are mostly noise
STEPS = 9  # along the body
CORE = 0.55  # of each half axis, which leaves out the fins and the wall
LIT_LIKE_WALL = 0.5  # the share of the wall's look that is taken for light, which falls on the fish too
SLACK = (0.06, 0.055, 0.009, 0.008)  # of each field, for one fish a second later
STRANGER = 3.5  # another fish differs this many times as much
WEIGHT = 0.5  # the fields do not err independently
USUAL = 0.8  # for one fish


class Skin(NamedTuple):
    log_tone: float
    log_belly: float  # over the back
    blue: float  # U and V, as shares of the tone
    red: float


UNKNOWN = Skin(0, 0, 0, 0)


def skin_of(picture: Image, wall: NDArray[np.float32], ellipse: Sequence[float]) -> Skin:
    """From planes of Y, U and V."""
    shape = np.array(ellipse)
    return Skin(*(_sample(picture, shape) - LIT_LIKE_WALL * _sample(wall, shape)).tolist())


@kernel
def cost_of_skins(one: Array, other: Array) -> float:
    """The log odds that two skins are of different fish. It is bounded, since the light may have changed."""
    if not one.any() or not other.any():
        return 0.0
    total = 0.0
    for field in range(len(SLACK)):
        surprise = ((one[field] - other[field]) / SLACK[field]) ** 2 / 3
        total += 2 * math.log((1 + surprise) / (1 + surprise / STRANGER**2))
    return WEIGHT * total - USUAL


@kernel
def _sample(planes: NDArray[np.uint8 | np.float32], ellipse: Array) -> Array:
    x, y, half_length, half_depth, angle = ellipse
    sin, cos, means = math.sin(angle), math.cos(angle), np.zeros((3, 3))
    for step in range(STEPS):
        along = CORE * half_length * (2 * step / (STEPS - 1) - 1)
        for line in range(3):
            across = CORE * half_depth * (line - 1)
            row = min(max(round(y + along * sin + across * cos), 0), planes.shape[1] - 1)
            column = min(max(round(x + along * cos - across * sin), 0), planes.shape[2] - 1)
            for channel in range(3):
                means[channel, line] += planes[channel, row, column] / STEPS
    tone = means[0].mean() + BLACK
    belly = (means[0, 2] + BLACK) / (means[0, 0] + BLACK)
    blue, red = (means[1].mean() - 128) / tone, (means[2].mean() - 128) / tone
    return np.array([math.log(tone), math.log(belly), blue, red])
