"""`ros2 run fish_camera driver`."""

from fish_camera.addresses import shown
from fish_camera.live.opening import open_feeds
from fish_camera.live.settings import DriverSettings
from fish_camera.node.rig import Rig
from fish_runtime.ros.parameters import read_settings
from fish_runtime.ros.shell import Shell, run_node


def main() -> None:
    run_node("driver", _drive)


def _drive(shell: Shell) -> None:
    settings = read_settings(shell.node, DriverSettings, shown_as={"source": shown, "right_source": shown})
    Rig(shell, settings, open_feeds(settings, shell.now_ns)).run()
