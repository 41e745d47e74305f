"""Wraps a decoder's picture as a `Frame`, with no copy where its format allows."""

from typing import Any, NamedTuple, cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from fish_core.frames import Frame, Image, Layout

_LAYOUTS: dict[str, Layout] = {"gray": "grey", "bgr24": "bgr"}
for _subsampling in ("410", "411", "420", "422", "440", "444"):
    _LAYOUTS |= {f"yuv{_subsampling}p": "yuv", f"yuvj{_subsampling}p": "yuv_full"}

# The display matrix turns anticlockwise.
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class Turn(NamedTuple):
    """What a player does to a picture: it swaps top and bottom if it is mirrored, and then turns it."""

    quarters: int = 0
    is_mirrored: bool = False

    @classmethod
    def of(cls, picture: av.VideoFrame) -> "Turn":
        quarters = round(picture.rotation / 90) % 4
        try:
            matrix = bytes(picture.side_data["DISPLAYMATRIX"])
        except (KeyError, ValueError):  # an older PyAV cannot list side data of kinds that it does not know
            return cls(quarters)
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        return cls(quarters, a * d < b * c)


class FrameMaker:
    """For the pictures of one stream."""

    def __init__(self, turn: Turn | None = None) -> None:
        quarters, self._is_mirrored = turn or Turn()
        self._turn = _TURNS.get(quarters)
        self._reformatter = VideoReformatter()

    def __call__(self, picture: av.VideoFrame, index: int, time_ns: int) -> Frame:
        layout = _LAYOUTS.get(picture.format.name)
        if layout is None:
            picture = self._reformatter.reformat(picture, format=_nearest_format(picture.format))
            layout = _LAYOUTS[picture.format.name]
        if layout == "yuv" and picture.color_range == ColorRange.JPEG:
            layout = "yuv_full"
        depth = (3,) if layout == "bgr" else ()
        steps = (3, 1) if layout == "bgr" else (1,)
        planes: list[Image] = [
            np.ndarray((plane.height, plane.width, *depth), np.uint8, plane, 0, (plane.line_size, *steps))
            for plane in cast(Any, picture.planes)  # they are buffers
        ]
        if self._is_mirrored:
            planes = [cast(Image, cv2.flip(plane, 0)) for plane in planes]
        if self._turn is not None:
            planes = [cast(Image, cv2.rotate(plane, self._turn)) for plane in planes]
        return Frame(index, time_ns, layout, tuple(planes))


def _nearest_format(source: av.VideoFormat) -> str:
    if source.is_rgb or source.has_palette:
        return "bgr24"
    if len(source.components) < 3:
        return "gray"
    # Halving the chroma of packed formats leaves the last row of an odd height unwritten.
    return "yuv420p" if source.chroma_height(2) == 1 else "yuv422p"
