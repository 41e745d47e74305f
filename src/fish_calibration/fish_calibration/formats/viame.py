"""VIAME's JSON: OpenCV's conventions, one name to a number. Its npz is read as OpenCV's."""

import json
from collections.abc import Sequence
from typing import Any

from fish_calibration.camera import Camera
from fish_calibration.formats.document import Document, number, numbers
from fish_calibration.formats.foreign import Foreign, rotation_from
from fish_calibration.read_settings import ReadSettings
from fish_calibration.rig import SIDES, Rig

_NAMES = ("fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3")


def recognises(document: Document) -> bool:
    return "fx_left" in document.fields


def read(documents: Sequence[Document], settings: ReadSettings) -> Foreign:
    fields: dict[str, Any] = {"k3_left": 0, "k3_right": 0} | documents[0].fields
    size = None
    if fields.get("image_width") and fields.get("image_height"):
        size = int(number(fields, "image_width")), int(number(fields, "image_height"))
    lenses = ([number(fields, f"{name}_{side}") for name in _NAMES] for side in SIDES)
    left, right = (Camera.pinhole(size, (fx, fy), (cx, cy), terms) for fx, fy, cx, cy, *terms in lenses)
    unit = fields.get("units", "mm" if "square_size_mm" in fields else None)
    return Foreign(left, right, rotation_from(numbers(fields, "R", 9)), numbers(fields, "T", 3), unit)


def text_of(rig: Rig) -> str:
    """The rig is of pinholes with five terms. VIAME reports lengths in the unit of T."""
    fields: dict[str, Any] = {"units": "mm"}
    if rig.left.size and rig.left.size == rig.right.size:
        fields["image_width"], fields["image_height"] = rig.left.size
    for side, camera in zip(SIDES, rig.cameras, strict=True):
        values = (*camera.focal, *camera.centre, *camera.distortion)
        fields |= {f"{name}_{side}": value for name, value in zip(_NAMES, values, strict=True)}
    fields |= {"T": (rig.translation * 1000).tolist(), "R": rig.rotation.ravel().tolist()}
    return json.dumps(fields, indent=2) + "\n"
