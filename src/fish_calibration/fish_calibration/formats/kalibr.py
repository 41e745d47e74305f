"""Kalibr's camera chain. T_cn_cnm1 takes a point from the camera before to this one, in metres."""

from collections.abc import Sequence
from typing import Any

from fish_calibration.camera import Camera
from fish_calibration.formats.document import Document, numbers
from fish_calibration.formats.foreign import Foreign, one_camera
from fish_calibration.read_settings import ReadSettings
from fish_core.errors import CalibrationError

_MODELS = {"radtan": "pinhole", "none": "pinhole", "equidistant": "fisheye"}


def recognises(document: Document) -> bool:
    return isinstance(document.fields.get("cam0"), dict)


def read(documents: Sequence[Document], settings: ReadSettings) -> Foreign:
    chain = documents[0].fields
    if "cam1" not in chain:
        raise one_camera()
    step = numbers(chain["cam1"], "T_cn_cnm1", 16).reshape(4, 4)
    notes = ("The chain has more than two cameras. cam0 is taken as left, and cam1 as right.",)
    left, right = _camera(chain["cam0"]), _camera(chain["cam1"])
    return Foreign(left, right, step[:3, :3], step[:3, 3], "m", notes if "cam2" in chain else ())


def _camera(fields: dict[str, Any]) -> Camera:
    projection, distortion = fields["camera_model"], fields["distortion_model"]
    if projection != "pinhole" or distortion not in _MODELS:
        raise CalibrationError(
            f"its model {projection}-{distortion} cannot be read. "
            "Calibrate with pinhole-radtan or pinhole-equi."
        )
    fx, fy, cx, cy = numbers(fields, "intrinsics", 4)
    width, height = map(int, numbers(fields, "resolution", 2))
    terms = tuple(numbers(fields, "distortion_coeffs", 0, 4))
    return Camera(_MODELS[distortion], (width, height), (fx, fy), (cx, cy), terms)
