"""Sends a calibration to the driver that publishes the images, whether it is ours or another."""

from collections.abc import Sequence
from typing import Any

from fish_msgs.srv import SetCalibration
from rclpy.node import Node
from sensor_msgs.srv import SetCameraInfo

from fish_calibration.camera import Camera
from fish_calibration.node.served import nearest_infos
from fish_calibration.rig import SIDES, Rig
from fish_calibration.rig_file import rig_text
from fish_camera.node.camera_infos import info_message
from fish_camera.node.inputs import beside
from fish_core.errors import CalibrationError

ANSWER_S = 30


class DriverLink:
    def __init__(self, node: Node, images: Sequence[str]) -> None:
        prefixes = [f"{side}/" for side in SIDES] if len(images) == 2 else [""]
        self._whole = node.create_client(
            SetCalibration, beside(node, "set_calibration", images[0], len(images))
        )
        self._each = [
            node.create_client(SetCameraInfo, beside(node, f"{prefix}set_camera_info", topic))
            for prefix, topic in zip(prefixes, images, strict=True)
        ]

    def send(self, optics: Rig | Camera) -> str:
        """From a worker, as it waits for the answers. Says what the driver now has."""
        calibrations, loss = nearest_infos(optics)
        infos = list(map(info_message, calibrations))
        if self._whole.service_is_ready():
            request = SetCalibration.Request(rig_file=rig_text(optics), camera_infos=infos)
            _call(self._whole, request, "message")
            return "The driver now serves it." + f" As for its camera_info: {loss}" * bool(loss)
        if absent := [client.srv_name for client in self._each if not client.service_is_ready()]:
            return f"No driver offers {absent[0]}, so give the file to the sizer as its calibration."
        for client, info in zip(self._each, infos, strict=True):
            _call(client, SetCameraInfo.Request(camera_info=info), "status_message")
        return "The driver took only camera_info." + f" {loss} Give the sizer the file itself." * bool(loss)


def _call(client: Any, request: Any, field: str) -> None:
    response = client.call(request, ANSWER_S)
    if response is None or not response.success:
        cause = "it gave no answer." if response is None else getattr(response, field)
        raise CalibrationError(f"{client.srv_name} failed: {cause}")
