"""One camera's topics, and the calibration that goes with its images."""

from typing import Any, cast

import cv2
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage
from sensor_msgs.msg import Image as ImageMessage

from fish_camera.camera_info import Calibration
from fish_camera.live.settings import PublishSettings
from fish_camera.node.camera_infos import calibration_path, info_message
from fish_core.frames import Image
from fish_runtime.health import Health
from fish_runtime.ros.conversions import filled, header, image_message

DEPTH = 30  # images kept for a subscriber that has yet to confirm them
RECEIPT_S = 10


class Camera:
    """`side` is `left`, `right`, or empty for the only one. `rig_name` begins its file's name."""

    def __init__(
        self, node: Node, settings: PublishSettings, rig_name: str, side: str, url: str | None
    ) -> None:
        self._node, self._settings, self._is_named = node, settings, bool(url)
        self.frame_id = f"{node.get_namespace()}/{side or 'camera'}_optical_frame".lstrip("/")
        self._name = f"{rig_name}_{side or 'camera'}".lstrip("_")
        self.path = calibration_path(url, self._name)
        self.calibration = Calibration.read(self.path) if self.path.exists() else None
        self._size: tuple[int, int] | None = None

        self.prefix, is_raw = f"{side}/" * bool(side), settings.transport == "raw"
        qos = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy[settings.reliability.upper()])
        self._images = node.create_publisher(
            ImageMessage if is_raw else CompressedImage,
            self.prefix + "image_raw" + "/compressed" * (not is_raw),
            qos,
        )
        self._infos = node.create_publisher(CameraInfo, self.prefix + "camera_info", qos)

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
        info = CameraInfo(width=self._size[0], height=self._size[1])
        if self.calibration and self.calibration.size == self._size:
            info = info_message(self.calibration)
        info.header = stamped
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
        values = {"file": self.path}
        if self.calibration is None:
            if self._is_named:
                return Health("WARN", f"Not calibrated: there is no {self.path} yet.", values)
            return Health("OK", "Not calibrated here. Counting needs no calibration.", values)
        if self._size not in (None, self.calibration.size):
            sizes = ["{}x{}".format(*size) for size in (self.calibration.size, self._size or ())]
            message = (
                f"{self.path} is for {sizes[0]} px, but the images are {sizes[1]} px, so it is left out. "
                "Set the camera to that size, or calibrate again."
            )
            return Health("ERROR", message, values)
        return Health("OK", "Calibrated.", values)

    def calibrate(self, calibration: Calibration) -> None:
        calibration.write(self.path, self._name)
        self.calibration = calibration


def _is_reliable(endpoint: Any) -> bool:
    return bool(endpoint.qos_profile.reliability == ReliabilityPolicy.RELIABLE)
