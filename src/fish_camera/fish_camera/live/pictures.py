"""Turns a frame into the pictures that the driver publishes."""

from typing import cast

import cv2

from fish_camera.halves import half_of
from fish_core.frames import Frame, Image


def pictures_in(frame: Frame, split: str) -> list[Image]:
    """BGR or grey: the whole, or its two halves."""
    picture = _picture(frame)
    return [picture] if split == "none" else [half_of(picture, split, side) for side in (0, 1)]


def _picture(frame: Frame) -> Image:
    first, *chroma = frame.planes
    if not chroma:
        return first
    if frame.layout == "yuv" and first.shape == tuple(2 * side for side in chroma[0].shape):
        # What most cameras send, and several times quicker this way.
        return cast(Image, cv2.cvtColorTwoPlane(first, cv2.merge(chroma), cv2.COLOR_YUV2BGR_NV12))
    return frame.bgr()
