"""What a solver gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fish_calibration.camera import Camera
from fish_calibration.rig import Rig
from fish_calibration.views import View
from fish_core.arrays import Array


class Dropped(NamedTuple):
    view: str
    reason: str
    camera: int | None = None  # None for both
    corners: tuple[int, ...] = ()  # rows of the view's points; none if the whole view went


class RangeError(NamedTuple):
    """The calibration's relative standard deviation in a fish's length, over the pictures at one range."""

    range_m: float
    typical: float  # the median
    worst: float  # the 95th percentile


@dataclass(frozen=True, eq=False)
class Calibration:
    result: Rig | Camera
    views: Sequence[View]  # those that were kept, with corners put in order and dropped ones NaN
    poses: Sequence[Array]  # for each of those (4, 4), from the board to the left camera
    residuals: Sequence[Array]  # for each of those, seen less projected, shaped as its pixels
    model: str
    dropped: Sequence[Dropped] = ()
    notes: Sequence[str] = ()
    held_out_px: Mapping[str, float] = field(default_factory=dict)  # by model, on views left out of the fit
    errors: Sequence[RangeError] = ()  # near to far; none for one camera

    @property
    def cameras(self) -> tuple[Camera, ...]:
        return self.result.cameras if isinstance(self.result, Rig) else (self.result,)

    @property
    def rms_px(self) -> float:
        """Of the distance from each kept corner to its projection, as OpenCV gives it."""
        return float(np.sqrt(np.nanmean((np.concatenate(self.residuals, axis=1) ** 2).sum(axis=2))))
