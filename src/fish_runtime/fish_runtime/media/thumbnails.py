"""One small picture of a fish, with its track or its fit drawn on."""

import math
import re
from typing import cast

import cv2
import numpy as np

from fish_core.frames import Image
from fish_core.pairs import Pair
from fish_runtime.media.film import shrunk
from fish_runtime.media.overlay import OUTCOME_COLOURS, WHITE, write_label
from fish_runtime.media.pen import SIZED, draw_outline, framing
from fish_runtime.media.subjects import Subject

LONGEST_SIDE_PX = 480
CROP_SIZE = (480, 300)
THUMBNAIL_QUALITY, RAW_QUALITY = 80, 90


def thumbnail(subject: Subject, time_ns: int, picture: Image, picture_size: tuple[int, int]) -> bytes:
    """`picture` is BGR, from that time, and may be a smaller copy of a raw one of `picture_size`."""
    colour = SIZED if subject.outcome == "sized" else OUTCOME_COLOURS.get(subject.outcome, WHITE)
    if subject.outline is not None and np.isfinite(subject.outline).any():
        scale, shift = framing(subject.outline, picture_size, CROP_SIZE)
        to_raw = picture_size[0] / picture.shape[1]
        warp = np.column_stack([scale * to_raw * np.eye(2), shift + scale * (to_raw - 1) / 2])
        small = cast(Image, cv2.warpAffine(picture, warp, CROP_SIZE))
        draw_outline(small, subject.outline * scale + shift, colour)
    else:
        scale = LONGEST_SIDE_PX / max(picture_size)
        width, height = (max(1, round(side * scale)) for side in picture_size)
        small = shrunk(picture, (width, height))
        _draw_track(small, subject, time_ns, scale, colour)
    write_label(small, subject.label, (0, 0), colour, 1.2)
    return _jpeg(small, THUMBNAIL_QUALITY)


def raw_jpegs(pair: Pair) -> tuple[bytes, bytes]:
    """Left and right, at full size. The right one ends in a comment that gives the pair's skew."""
    left, right = (_jpeg(f.planes[0] if len(f.planes) == 1 else f.bgr(), RAW_QUALITY) for f in pair.frames)
    said = b"skew_ns=%d" % pair.skew_ns
    return left, right[:-2] + b"\xff\xfe" + (len(said) + 2).to_bytes(2, "big") + said + right[-2:]


def skew_in(right_jpeg: bytes) -> int | None:
    said = re.search(rb"skew_ns=(-?\d+)\xff\xd9$", right_jpeg[-40:])
    return int(said[1]) if said else None


def _draw_track(
    picture: Image, subject: Subject, time_ns: int, scale: float, colour: tuple[int, ...]
) -> None:
    """Its path with a dot where it ends, and its body where it is in the picture."""
    points = subject.track.points
    if not len(points := points[np.isfinite(points["x"]) & np.isfinite(points["y"])]):
        return
    path = np.clip(np.column_stack([points["x"], points["y"]]) * scale, -1e4, 1e4).round().astype(np.int32)
    cv2.polylines(picture, [path], False, colour, 1, cv2.LINE_AA)
    cv2.circle(picture, path[-1].tolist(), 3, colour, -1, cv2.LINE_AA)
    now = int(np.abs(points["time_ns"] - time_ns).argmin())
    length, angle = 2 * scale * float(points["half_length"][now]), float(points["angle"][now])
    depth = 2 * scale * float(points["half_depth"][now]) if "half_depth" in (points.dtype.names or ()) else 0
    if math.isfinite(length + angle):
        axes = length, depth if depth > 0 else length / 4
        cv2.ellipse(picture, (path[now].tolist(), axes, math.degrees(angle)), colour, 1, cv2.LINE_AA)


def _jpeg(picture: Image, quality: int) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
