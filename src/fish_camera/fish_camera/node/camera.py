"""One camera's topics, and the service that sets its calibration."""

import os
from pathlib import Path
from typing import Any, cast

import cv2
from ament_index_python.packages import get_package_share_directory
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage
from sensor_msgs.msg import Image as ImageMessage
from sensor_msgs.srv import SetCameraInfo

from fish_camera.addresses import scheme_of, shown
from fish_camera.camera_info import Calibration
from fish_camera.live.settings import PublishSettings
from fish_core.errors import FishgaugeError, SettingsError
from fish_core.frames import Image
from fish_runtime.health import Health
from fish_runtime.ros.conversions import filled, header, image_message

DEPTH = 30  # images kept for a subscriber that has yet to confirm them
RECEIPT_S = 10


class Camera:
    """`side` is `left`, `right`, or empty for the only one."""

    def __init__(self, node: Node, settings: PublishSettings, side: str, url: str | None) -> None:
        self._node, self._settings, self._is_named = node, settings, bool(url)
        self.frame_id = f"{node.get_namespace()}/{side or 'camera'}_optical_frame".lstrip("/")
        self._name = f"{node.get_namespace()}/{side or 'camera'}".lstrip("/").replace("/", "_")
        self._path = _calibration_path(url, self._name)
        self.calibration = Calibration.read(self._path) if self._path.exists() else None
        self._size: tuple[int, int] | None = None

        prefix, is_raw = f"{side}/" * bool(side), settings.transport == "raw"
        qos = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy[settings.reliability.upper()])
        self._images = node.create_publisher(
            ImageMessage if is_raw else CompressedImage,
            prefix + "image_raw" + "/compressed" * (not is_raw),
            qos,
        )
        self._infos = node.create_publisher(CameraInfo, prefix + "camera_info", qos)
        node.create_service(SetCameraInfo, prefix + "set_camera_info", self._set_camera_info)

    def is_heard(self, by: str | None) -> bool:
        """Whether that node, or any, would get an image that was published now."""
        known = self._node.get_subscriptions_info_by_topic(self._images.topic_name)
        is_there = any(by in (None, each.node_name) for each in known)
        fitting = [
            each for each in known if self._settings.reliability == "reliable" or not _is_reliable(each)
        ]
        return is_there and self._images.get_subscription_count() >= max(len(fitting), 1)

    def publish(self, picture: Image, time_ns: int) -> None:
        stamped, self._size = header(time_ns, self.frame_id), (picture.shape[1], picture.shape[0])
        info = CameraInfo(header=stamped, width=self._size[0], height=self._size[1])
        if (known := self.calibration) and known.size == self._size:
            info.distortion_model = known.distortion_model
            info.k, info.d, info.r, info.p = (
                m.ravel().tolist() for m in (known.k, known.d, known.r, known.p)
            )
        self._infos.publish(info)
        if not self._images.get_subscription_count():
            return
        if self._settings.transport == "raw":
            self._images.publish(image_message(picture, stamped))
        else:
            _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self._settings.jpeg_quality])
            encoding = "bgr8" if picture.ndim == 3 else "mono8"
            described = f"{encoding}; jpeg compressed {encoding}"
            self._images.publish(filled(CompressedImage(header=stamped, format=described), cast(Image, jpeg)))

    def wait_for_receipt(self) -> None:
        self._images.wait_for_all_acked(Duration(seconds=RECEIPT_S))

    def health(self) -> Health:
        values = {"file": self._path}
        if self.calibration is None:
            if self._is_named:
                return Health("WARN", f"Not calibrated: there is no {self._path} yet.", values)
            return Health("OK", "Not calibrated, which counting does not need.", values)
        if self._size not in (None, self.calibration.size):
            sizes = ["{}x{}".format(*size) for size in (self.calibration.size, self._size or ())]
            message = (
                f"{self._path} is for {sizes[0]} px, but the images are {sizes[1]} px, so it is left out. "
                "Set the camera to that size, or calibrate again."
            )
            return Health("ERROR", message, values)
        return Health("OK", "Calibrated.", values)

    def _set_camera_info(self, request: Any, response: Any) -> Any:
        info = request.camera_info
        try:
            calibration = Calibration.of(
                (info.width, info.height), info.distortion_model, k=info.k, d=info.d, r=info.r, p=info.p
            )
            calibration.write(self._path, self._name)
        except (ValueError, FishgaugeError) as error:
            response.status_message = f"The calibration was not set: {error}"
        else:
            self.calibration = calibration
            response.success, response.status_message = True, f"Saved in {self._path}."
        return response


def _is_reliable(endpoint: Any) -> bool:
    return bool(endpoint.qos_profile.reliability == ReliabilityPolicy.RELIABLE)


def _calibration_path(url: str | None, name: str) -> Path:
    """As camera_info_manager reads these addresses."""
    home = os.environ.get("ROS_HOME") or str(Path.home() / ".ros")
    url = (
        (url or "${ROS_HOME}/camera_info/${NAME}.yaml").replace("${ROS_HOME}", home).replace("${NAME}", name)
    )
    if scheme_of(url) not in (None, "file", "package"):
        raise SettingsError(f"{shown(url)}: a calibration must be a path, or file:// or package://.")
    if url.startswith("package://"):
        package, _, within = url.removeprefix("package://").partition("/")
        try:
            return Path(get_package_share_directory(package), within)
        except (KeyError, ValueError) as error:
            raise SettingsError(f"{url}: there is no package {package!r}. Build and source it.") from error
    return Path(url.removeprefix("file://")).expanduser()
