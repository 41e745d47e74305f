"""Bouguet's Camera Calibration Toolbox. Its conventions became OpenCV's, and it works in millimetres."""

from collections.abc import Sequence
from typing import Any

from fish_calibration.camera import Camera
from fish_calibration.formats.document import Document, number, numbers
from fish_calibration.formats.foreign import Foreign, one_camera, rotation_from, size_around
from fish_calibration.read_settings import ReadSettings
from fish_calibration.rig import SIDES


def recognises(document: Document) -> bool:
    return "fc_left" in document.fields or "fc" in document.fields


def read(documents: Sequence[Document], settings: ReadSettings) -> Foreign:
    fields = documents[0].fields
    if "fc_left" not in fields:
        raise one_camera()
    left, right = (_camera(fields, side) for side in SIDES)
    return Foreign(left, right, rotation_from(numbers(fields, "om", 3)), numbers(fields, "T", 3), "mm")


def _camera(fields: dict[str, Any], side: str) -> Camera:
    (fx, fy), centre = numbers(fields, f"fc_{side}", 2), numbers(fields, f"cc_{side}", 2)
    size = None
    if f"image_size_{side}" in fields:  # NOAA's addition, which can differ from the toolbox's own
        size = size_around(centre, numbers(fields, f"image_size_{side}", 2))
    elif "nx" in fields:
        size = int(number(fields, "nx")), int(number(fields, "ny"))
    skew = number(fields, f"alpha_c_{side}") * fx
    return Camera.pinhole(size, (fx, fy), (centre[0], centre[1]), numbers(fields, f"kc_{side}", 5), skew)
