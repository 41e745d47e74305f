"""The YAML of NOAA's stereo tools. It holds another tool's numbers, in that tool's conventions."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from fish_calibration.camera import Camera
from fish_calibration.formats import seagis
from fish_calibration.formats.document import Document, number
from fish_calibration.formats.foreign import Foreign, size_around
from fish_calibration.read_settings import ReadSettings
from fish_core.arrays import Array
from fish_core.errors import CalibrationError


def recognises(document: Document) -> bool:
    first = document.fields.get("Camera1")
    return isinstance(first, dict) and "Intrinsic" in first


def read(documents: Sequence[Document], settings: ReadSettings) -> Foreign:
    entries = [documents[0].fields[name] for name in ("Camera1", "Camera2")]
    left, right = (_camera(entry["Intrinsic"]) for entry in entries)
    left_pose, right_pose = (_pose(entry["Extrinsic"]) for entry in entries)
    if not left_pose[1].any():
        return Foreign(left, right, right_pose[0] @ left_pose[0].T, right_pose[1], None)
    # Only SeaGIS puts the origin between the cameras.
    if settings.calibration_pixel_mm is None:
        raise CalibrationError(
            "it was converted from SeaGIS, and its distortion means nothing without the size of a pixel. "
            "Give SeaGIS's own text file, or that size with --calibration-pixel-mm."
        )
    pixel = settings.calibration_pixel_mm
    return seagis.rig_of(_station(left, *left_pose, pixel), _station(right, *right_pose, pixel))


def _values(fields: dict[str, Any], *names: str) -> Array:
    return np.array([number(fields, name) for name in names])


def _camera(fields: dict[str, Any]) -> Camera:
    (fx, fy), centre = (_values(fields[name], "h", "v") for name in ("focal_length", "principal_point"))
    terms = _values(
        fields["radial_distortion"] | fields["tangential_distortion"], "k1", "k2", "p1", "p2", "k3"
    )
    known = fields["image_size"]["width"] not in ("~", "", "null")
    size = size_around(centre, _values(fields["image_size"], "width", "height")) if known else None
    return Camera.pinhole(size, (fx, fy), (centre[0], centre[1]), terms)


def _pose(fields: dict[str, Any]) -> tuple[Array, Array]:
    rotation = _values(fields["R"], *(f"r{row}c{column}" for row in "123" for column in "123"))
    return rotation.reshape(3, 3), _values(fields["T"], "t1", "t2", "t3")


def _station(camera: Camera, rotation: Array, position: Array, pixel_mm: float) -> seagis.Station:
    """Undoes NOAA's conversion, which negates the three angles and takes them for a rotation vector."""
    if camera.size is None:
        raise KeyError("image_size")
    focal = camera.focal[0] * pixel_mm
    pixel, terms = focal / np.array(camera.focal), np.array(camera.distortion)
    offset = (camera.centre - np.divide(camera.size, 2)) * pixel
    angles = -np.asarray(cv2.Rodrigues(rotation)[0], float).ravel()
    lens = focal, terms[[0, 1, 4]], terms[2:4], np.zeros(2)
    return seagis.Station(camera.size, pixel, offset, *lens, position, angles)
