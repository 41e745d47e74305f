"""OpenCV's matrices by their customary names: FileStorage, plain YAML, or npz as VIAME and NOAA use."""

import re
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from fish_calibration.camera import Camera, Size
from fish_calibration.formats.document import Document, number, numbers
from fish_calibration.formats.foreign import (
    Foreign,
    IncompleteError,
    camera_from_matrix,
    one_camera,
    rotation_from,
    size_around,
)
from fish_calibration.read_settings import ReadSettings
from fish_calibration.rig import SIDES, Rig
from fish_core.arrays import Array
from fish_core.errors import CalibrationError
from fish_core.tables import column_key

_MATRIX = "(?:cameramatrix|intrinsics?(?:matrix)?|mtx|k|m)"
_DISTORTION = "(?:dist(?:ortion)?(?:coeff?s?|coefficients)?|d)"
_SIZE = "(?:image|img)size"
_EITHER_SIDE = {"camera matrix": _MATRIX, "distortion": _DISTORTION, "size": _SIZE}
_NAMES = {
    **{
        f"{side} {part}": f"{name}(?:{side}|{side[0]}|{count})|{side}{name}"
        for count, side in enumerate(SIDES, 1)
        for part, name in _EITHER_SIDE.items()
    },
    "rotation": "r|rot|rotation(?:matrix)?",
    "translation": "t|trans|translation(?:vector)?",
    "camera matrix": _MATRIX,
    "size": _SIZE,
    "width": "(?:image)?width",
    "height": "(?:image)?height",
    "units": "units?",
    "square": "squaresize",
    "lens": "distortionmodel",
    "fisheye": "fisheye(?:model)?",
}
_NEEDED = [*(f"{side} {part}" for side in SIDES for part in ("camera matrix", "distortion"))]
_NEEDED += ["rotation", "translation"]


def recognises(document: Document) -> bool:
    return any(part in [*_NEEDED, "camera matrix"] for part, _ in _parts(document))


def _parts(document: Document) -> list[tuple[str, Any]]:
    """A file of one matrix may name it after the file, prefix and all: matlab_R in matlab_R.xml."""
    alone = len(document.fields) == 1
    return [
        (part, value)
        for name, value in document.fields.items()
        for part, pattern in _NAMES.items()
        if re.fullmatch(pattern, column_key(name))
        or (alone and name == document.path.stem and re.fullmatch(pattern, name.split("_")[-1].lower()))
    ]


def read(documents: Sequence[Document], settings: ReadSettings) -> Foreign:
    parts: dict[str, Any] = {}
    for part, value in (each for document in documents for each in _parts(document)):
        if part in _NEEDED and part in parts and repr(parts[part]) != repr(value):
            raise CalibrationError(f"there is more than one {part}. Keep the one that is in use.")
        parts[part] = value
    if missing := [part for part in _NEEDED if part not in parts]:
        raise one_camera() if "camera matrix" in parts else IncompleteError(f"it has no {', '.join(missing)}")
    left, right = (_camera(parts, side, settings) for side in SIDES)
    unit = str(parts["units"]) if "units" in parts else None
    if unit is None and "square" in parts and number(parts, "square") == 1:
        unit = "squares"
    return Foreign(
        left, right, rotation_from(numbers(parts, "rotation", 3, 9)), numbers(parts, "translation", 3), unit
    )


def _camera(parts: dict[str, Any], side: str, settings: ReadSettings) -> Camera:
    matrix = numbers(parts, f"{side} camera matrix", 9)
    distortion = numbers(parts, f"{side} distortion", 4, 5, 8, 12, 14)
    model = _model(parts, settings) if len(distortion) == 4 else "pinhole"
    return camera_from_matrix(_size(parts, side, matrix[[2, 5]]), matrix, distortion, model)


def _size(parts: dict[str, Any], side: str, centre: Array) -> Size | None:
    for name in (f"{side} size", "size"):
        if name in parts:
            return size_around(centre, numbers(parts, name, 2, 3)[:2])  # an array's shape ends in its colours
    if "width" in parts and "height" in parts:
        return int(number(parts, "width")), int(number(parts, "height"))
    return None


def _model(parts: dict[str, Any], settings: ReadSettings) -> str:
    if settings.calibration_lens:
        return settings.calibration_lens
    said = str(parts.get("lens", parts.get("fisheye"))).lower()
    if said in ("fisheye", "equidistant", "1", "true"):
        return "fisheye"
    if said in ("pinhole", "plumb_bob", "radtan", "0", "false"):
        return "pinhole"
    raise CalibrationError(
        "it has four distortion terms, which may be cv2.fisheye's or k1 k2 p1 p2. "
        "Give --calibration-lens fisheye or --calibration-lens pinhole."
    )


def text_of(rig: Rig, suffix: str) -> str:
    """FileStorage, with the names of OpenCV's stereo sample. The rig is of pinholes."""
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("units", "mm")
    for count, camera in enumerate(rig.cameras, 1):
        if camera.size:
            storage.write(f"image_size{count}", np.array([camera.size], np.int32))
        storage.write(f"M{count}", camera.matrix)
        storage.write(f"D{count}", np.array([camera.distortion]))
    storage.write("R", rig.rotation)
    storage.write("T", rig.translation[:, None] * 1000)
    return storage.releaseAndGetString()
