"""What really happened in a scene, and the files in which a scorer reads it."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2

from fish_core.frames import Image
from fish_core.results import Direction
from fish_core.window import Window


class TrueFish(NamedTuple):
    """The ellipse with the moments of the whole silhouette, hidden parts included, in picture pixels."""

    track_id: int
    x: float
    y: float
    half_length: float
    half_depth: float
    angle: float  # of the long axis, in radians from +x toward +y
    length_px: float  # of the straight fish, snout to tail tip
    visible: float  # share of the silhouette that is in the picture and behind no other fish


class TruePassage(NamedTuple):
    track_id: int
    frame: int  # the first after its last crossing of the mid-line
    direction: Direction
    length_px: float


def ellipse_of(silhouette: Image) -> tuple[float, float, float, float, float]:
    """Centre, half axes and angle."""
    moments = cv2.moments(silhouette)
    x, y, xx, xy, yy = (moments[name] / moments["m00"] for name in ("m10", "m01", "mu20", "mu11", "mu02"))
    mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    return (
        x,
        y,
        2 * math.sqrt(mean + spread),
        2 * math.sqrt(max(mean - spread, 0)),
        math.atan2(2 * xy, xx - yy) / 2,
    )


def passages_in(truth: Iterable[Sequence[TrueFish]], window: Window) -> list[TruePassage]:
    """The fish last seen on the other side of the mid-line from where they were first seen."""
    first_side: dict[int, Direction] = {}
    latest: dict[int, TruePassage] = {}
    for frame, in_view in enumerate(truth):
        for fish in in_view:
            beyond = ((fish.y if window.vertical else fish.x) - window.mid_line_px) * window.upstream_sign
            side: Direction = "upstream" if beyond > 0 else "downstream"
            if side == first_side.setdefault(fish.track_id, side):
                latest.pop(fish.track_id, None)
            else:
                latest.setdefault(fish.track_id, TruePassage(fish.track_id, frame, side, fish.length_px))
    return list(latest.values())


def write_truth(passages_by_clip: Mapping[str, Sequence[TruePassage]], folder: Path) -> None:
    """Write counts.csv and passages.csv. A clip is named as its file is."""
    counts: list[Sequence[object]] = [("clip", "upstream", "downstream", "net_min", "net_max", "confidence")]
    crossings: list[Sequence[object]] = [("clip", *TruePassage._fields)]
    for clip, passages in passages_by_clip.items():
        up = sum(passage.direction == "upstream" for passage in passages)
        down = len(passages) - up
        counts.append((clip, up, down, up - down, up - down, "exact"))
        crossings += [(clip, *passage) for passage in passages]
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in (("counts.csv", counts), ("passages.csv", crossings)):
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
