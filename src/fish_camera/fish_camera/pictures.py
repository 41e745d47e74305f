"""Single pictures, from image files and from messages."""

from typing import Any

import cv2
from numpy.typing import NDArray

from fish_core.errors import SourceError
from fish_core.frames import Image

MAX_MEGAPIXELS = 128  # a stills camera has more than any video


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 10**6:
        raise SourceError(
            f"it is {width}x{height}, over the limit of {MAX_MEGAPIXELS} megapixels. Scale it down."
        )


def decoded(content: Image, flags: int) -> NDArray[Any] | None:
    """None if the bytes are no whole picture."""
    try:
        picture = cv2.imdecode(content, flags)
    except cv2.error:  # there are none, or they claim a size that OpenCV will not hold
        return None
    if picture is not None:
        check_pixels(picture.shape[1], picture.shape[0])
    return picture
