"""A rig from and to ROS's pair of CameraInfo, without ROS. Lengths are metres."""

from collections.abc import Sequence

import cv2
import numpy as np

from fish_calibration.camera import Camera
from fish_calibration.formats.approximation import known_size
from fish_calibration.formats.document import Document
from fish_calibration.formats.foreign import Foreign, between, both, camera_from_matrix
from fish_calibration.read_settings import ReadSettings
from fish_calibration.rig import Rig
from fish_camera.camera_info import Calibration, pose_of_right
from fish_core.arrays import Array
from fish_core.errors import CalibrationError

_MODELS = {"plumb_bob": "pinhole", "rational_polynomial": "pinhole", "equidistant": "fisheye"}


def recognises(document: Document) -> bool:
    return "projection_matrix" in document.fields and "camera_matrix" in document.fields


def read(documents: Sequence[Document], settings: ReadSettings) -> Foreign:
    """The right camera is the one whose projection matrix holds the baseline."""
    infos = [Calibration.read(document.path) for document in documents]
    return _foreign(*both(sorted(infos, key=lambda info: bool(info.p[:2, 3].any()))))


def rig_of(left: Calibration, right: Calibration) -> Rig:
    """`Calibration.of` makes each from a message's fields. Its binning and roi are not applied."""
    found = _foreign(left, right)
    return Rig(found.left, found.right, found.rotation, found.translation)


def _foreign(left: Calibration, right: Calibration) -> Foreign:
    pose = pose_of_right(left, right)
    if pose is None or left.p[:2, 3].any():
        raise CalibrationError(
            "the right camera's projection matrix, and only that, must hold the baseline. "
            "Calibrate the two cameras together, as a stereo pair."
        )
    rotation, translation = between([np.eye(3), right.r.T @ left.r], [np.zeros(3), pose[0]])
    return Foreign(_camera(left), _camera(right), rotation, translation, "m")


def _camera(info: Calibration) -> Camera:
    if info.distortion_model not in _MODELS:
        raise CalibrationError(
            f"the distortion model {info.distortion_model!r} cannot be read. Use one of {', '.join(_MODELS)}."
        )
    return camera_from_matrix(info.size, info.k, info.d.ravel(), _MODELS[info.distortion_model])


def infos_of(rig: Rig) -> tuple[Calibration, Calibration]:
    """Give it `approximate(rig, ROS).rig`: CameraInfo holds no port. A vertical rig stays vertical."""
    (left, left_size), (right, right_size) = ((each, known_size(each)) for each in rig.cameras)
    left_r, right_r, left_p, right_p, *_ = cv2.stereoRectify(
        *_lens(left), *_lens(right), left_size, rig.rotation, rig.translation[:, None]
    )
    return (
        Calibration.of(left_size, _model(left), k=left.matrix, d=left.distortion, r=left_r, p=left_p),
        Calibration.of(right_size, _model(right), k=right.matrix, d=right.distortion, r=right_r, p=right_p),
    )


def info_of(camera: Camera) -> Calibration:
    """Of one camera alone. Give it `nearest_camera(camera, ROS, ...).camera`."""
    k, p = camera.matrix, np.column_stack([camera.matrix, np.zeros(3)])
    return Calibration.of(known_size(camera), _model(camera), k=k, d=camera.distortion, r=np.eye(3), p=p)


def _lens(camera: Camera) -> tuple[Array, Array]:
    """A fisheye's rectified picture keeps what a pinhole of its focal length would see."""
    return camera.matrix, np.array(camera.distortion) if camera.model == "pinhole" else np.zeros(5)


def _model(camera: Camera) -> str:
    names = {
        ("pinhole", 5): "plumb_bob",
        ("pinhole", 8): "rational_polynomial",
        ("fisheye", 4): "equidistant",
    }
    return names[camera.model, len(camera.distortion)]
