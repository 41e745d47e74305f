"""The rig's depth, from a topic."""

import time

from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Float64

from fish_camera.node.inputs import CameraInput
from fish_core.frames import NS_PER_S
from fish_runtime.health import Health, Trouble
from fish_runtime.pen.live import DEPTH_HOLDS_NS, LiveSizing
from fish_runtime.ros.shell import Shell

PLAUSIBLE_M = (-1, 1000)  # a sensor at the surface may read a little under 0
IMPLAUSIBLE = "Readings are being left out. Publish metres below the surface, positive down."
SILENT = "No readings are coming, so fish take depth_m, if that is set. Publish a std_msgs/Float64."


class DepthInput:
    """A reading takes the time of the latest image, and so shares the cameras' clock whatever that is."""

    def __init__(self, shell: Shell, live: LiveSizing, camera: CameraInput) -> None:
        self._shell, self._live, self._camera, self._wrong = shell, live, camera, Trouble()
        self._topic: str = shell.node.resolve_topic_name("depth")
        self._depth_m: float | None = None
        self._read_s = time.monotonic()
        shell.node.create_subscription(Float64, "depth", self._on_depth, qos_profile_sensor_data)

    def health(self) -> dict[str, Health]:
        """Nothing for a rig that has no such sensor."""
        is_expected = self._topic != self._shell.node.resolve_topic_name("depth", only_expand=True)
        if self._depth_m is None and not (is_expected or self._shell.node.count_publishers(self._topic)):
            return {}
        is_silent = time.monotonic() - self._read_s > DEPTH_HOLDS_NS / NS_PER_S
        warning = self._wrong.message or SILENT * is_silent
        return {
            self._topic: Health("WARN" if warning else "OK", warning or "Listening.", {"m": self._depth_m})
        }

    def _on_depth(self, message: Float64) -> None:
        if not PLAUSIBLE_M[0] <= message.data <= PLAUSIBLE_M[1]:
            self._wrong.note(IMPLAUSIBLE)
            return
        self._depth_m, self._read_s = max(message.data, 0.0), time.monotonic()
        self._live.note_depth(self._camera.latest_ns or self._shell.now_ns(), self._depth_m)
