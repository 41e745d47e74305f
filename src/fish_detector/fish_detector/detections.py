"""What a detector gives, and the detectors that there are."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from fish_core.arrays import Array
from fish_core.frames import Frame
from fish_core.plugins import Registry


class Detection(NamedTuple):
    """In raw-image pixels. The ends may lie outside the picture, and the tracer corrects them if swapped."""

    snout: Array
    fork: Array
    depth_px: float
    score: float  # 0 to 1

    @property
    def middle(self) -> Array:
        return (self.snout + self.fork) / 2

    @property
    def length_px(self) -> float:
        return math.dist(self.snout, self.fork)


class Detector(Protocol):
    """Made with no arguments, and called from several threads at once."""

    def detect(self, frame: Frame, shortest_px: float, around: Array | None = None) -> list[Detection]:
        """Fish shorter than `shortest_px`, and any that are not `around` a given pixel, may be left out."""


DETECTORS = Registry[Callable[[], Detector]](
    "fishgauge.detectors", {"default": "fish_detector.finder:Finder"}
)


def load_detector(name: str) -> Detector:
    """A plugin's name, or the path of a YOLO-style ONNX file."""
    if name.lower().endswith(".onnx"):
        from fish_detector.yolo import Yolo

        return Yolo(Path(name))
    return DETECTORS.load(name)()
