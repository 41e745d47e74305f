"""What a detector gives, and the detectors that there are."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

from fish_core.arrays import Array
from fish_core.frames import Frame
from fish_core.plugins import Registry

_SAME_FISH = 0.2  # in lengths: how near both ends of two detections must be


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


def distinct(found: Iterable[Detection]) -> list[Detection]:
    """The best detection of each fish, best first."""
    kept: list[Detection] = []
    for each in sorted(found, key=lambda each: -each.score):
        if not any(
            _same_fish(each, other) or _is_part_of(each, other) or _shares_an_end(each, other)
            for other in kept
        ):
            kept.append(each)
    return kept


def _same_fish(one: Detection, other: Detection) -> bool:
    """Fish swim side by side far closer than nose to tail, so a step across counts for more."""
    axis = complex(*(other.fork - other.snout))
    ends = sorted((complex(*(end - other.snout)) / axis for end in one[:2]), key=lambda end: end.real)
    return all(
        math.hypot((end.real - place) / 1.7, end.imag * 1.7) < _SAME_FISH for place, end in enumerate(ends)
    )


def _is_part_of(one: Detection, other: Detection) -> bool:
    """A fin or a streak of glare. A fish that really was in front would seldom look so much smaller."""
    axis = complex(*(other.fork - other.snout))
    place = complex(*(one.middle - other.middle)) / axis
    within = abs(place.real) < 0.58 and abs(place.imag) < 0.4 * other.depth_px / abs(axis)
    return within and one.length_px < (0.75 - 0.6 * abs(place.real)) * abs(axis)


def _shares_an_end(one: Detection, other: Detection) -> bool:
    """As when a fish and another that shows beyond it are taken for one."""
    axis = complex(*(other.fork - other.snout))
    stretch = complex(*(one.fork - one.snout)) / axis
    nearest = min(math.dist(one.snout, other.snout), math.dist(one.fork, other.fork))
    return nearest < 0.13 * abs(axis) and abs(stretch.imag) < 0.2 * stretch.real
