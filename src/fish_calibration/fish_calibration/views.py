"""What a solver is given."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array

NAMED = 6


@dataclass(frozen=True, eq=False)
class View:
    """The board at one moment."""

    name: str
    points: Array  # (N, 3) on the board, in metres
    pixels: Array  # (cameras, N, 2), NaN where a camera missed a corner
    motion: Array | None = None  # (N, 2): how the right camera's pixels were moving, a second, if known

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", np.asarray(self.points, dtype=np.float64))
        object.__setattr__(self, "pixels", np.asarray(self.pixels, dtype=np.float64))
        if self.points.shape[1:] != (3,) or self.pixels.shape[1:] != (len(self.points), 2):
            raise ValueError(f"points {self.points.shape} and pixels {self.pixels.shape} do not match")

    @property
    def seen(self) -> NDArray[np.bool_]:
        """(cameras, N)"""
        seen: NDArray[np.bool_] = np.isfinite(self.pixels.sum(axis=2) + self.points.sum(axis=1))
        return seen


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMED]) + f" and {len(names) - NAMED} more" * (len(names) > NAMED)
