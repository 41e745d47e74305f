"""Tells the operator how a node is doing, on /diagnostics and in the log."""

import time
from collections.abc import Callable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from fish_runtime.health import Health
from fish_runtime.ros.shell import Shell, in_ros_terms

REMIND_EVERY_S = 300


class Diagnostics:
    """`survey` gives the health of each component, by its hardware's name. It is asked once a second."""

    def __init__(self, shell: Shell, survey: Callable[[], Mapping[str, Health]]) -> None:
        self._node, self._log, self._survey = shell.node, shell.log, survey
        self._publisher = shell.node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged: dict[str, tuple[str, float]] = {}
        shell.every(1, self.publish)

    def publish(self) -> None:
        report = DiagnosticArray()
        report.header.stamp = self._node.get_clock().now().to_msg()
        for hardware, health in self._survey().items():
            message = in_ros_terms(health.message)
            report.status.append(
                DiagnosticStatus(
                    level=getattr(DiagnosticStatus, health.level),
                    name=f"{self._node.get_fully_qualified_name()}: {hardware}",
                    hardware_id=hardware,
                    message=message,
                    values=[KeyValue(key=key, value=str(value)) for key, value in health.values.items()],
                )
            )
            self._tell(hardware, health.level, message)
        self._publisher.publish(report)

    def _tell(self, hardware: str, level: str, message: str) -> None:
        last, remind_s = self._logged.get(hardware, ("", 0))
        if message == last and (level == "OK" or time.monotonic() < remind_s):
            return
        self._logged[hardware] = message, time.monotonic() + REMIND_EVERY_S
        line = f"{hardware}: {message}"
        # rclpy ties each place that logs to one severity.
        if level == "OK":
            self._log.info(line)
        elif level == "WARN":
            self._log.warning(line)
        else:
            self._log.error(line)
