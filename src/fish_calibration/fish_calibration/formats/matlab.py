"""MATLAB's stereoParameters, as an object or after toStruct. Pixels start at 1, and vectors are rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fish_calibration.camera import Camera
from fish_calibration.formats.document import Document, numbers
from fish_calibration.formats.foreign import Foreign, camera_from_matrix, one_camera
from fish_calibration.read_settings import ReadSettings
from fish_core.errors import CalibrationError


def _holding(document: Document, name: str) -> list[dict[str, Any]]:
    values = [document.fields, *document.fields.values(), *document.fields.get("__objects__", ())]
    return [value for value in values if isinstance(value, dict) and name in value]


def recognises(document: Document) -> bool:
    return bool(_holding(document, "CameraParameters1") or _holding(document, "RadialDistortion"))


def read(documents: Sequence[Document], settings: ReadSettings) -> Foreign:
    rigs = _holding(documents[0], "CameraParameters1")
    if not rigs:
        raise one_camera()
    if len({numbers(rig, "TranslationOfCamera2").tobytes() for rig in rigs}) > 1:
        raise CalibrationError("it holds several stereoParameters. Save the one in use to a file of its own.")
    rig = rigs[0]
    return Foreign(
        _camera(rig["CameraParameters1"]),
        _camera(rig["CameraParameters2"]),
        numbers(rig, "RotationOfCamera2", 9).reshape(3, 3).T,
        numbers(rig, "TranslationOfCamera2", 3),
        str(rig["CameraParameters1"]["WorldUnits"]),
    )


def _camera(fields: dict[str, Any]) -> Camera:
    if "K" in fields:  # since R2022b, and the usual way up
        matrix = numbers(fields, "K", 9).reshape(3, 3)
    else:
        matrix = numbers(fields, "IntrinsicMatrix", 9).reshape(3, 3).T
    matrix[:2, 2] -= 1
    k1, k2, *higher = numbers(fields, "RadialDistortion", 2, 3, 6)
    shape = numbers(fields, "ImageSize", 0, 2) if "ImageSize" in fields else np.empty(0)
    size = (int(shape[1]), int(shape[0])) if len(shape) else None
    return camera_from_matrix(size, matrix, [k1, k2, *numbers(fields, "TangentialDistortion", 2), *higher])
