"""These tests run the nodes that colcon built, as processes. `make test` sets that up."""

import os
from importlib.util import find_spec

import pytest

from fish_sim import Fish, Ladder
from fish_sim.pen.presets import random_pen, side_by_side_rig

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
_worker = os.environ.get("PYTEST_XDIST_WORKER")  # each has a domain of its own
os.environ["ROS_DOMAIN_ID"] = str(40 + (os.getppid() + int(_worker[2:]) if _worker else os.getpid()) % 60)
os.environ.pop("ROS_STATIC_PEERS", None)


class _Skipped(pytest.Module):
    def collect(self):
        why = os.environ.get("FISHGAUGE_NO_ROS", "no built workspace is sourced; run `make test-ros`")
        pytest.skip(f"needs ROS 2: {why}", allow_module_level=True)


def pytest_pycollect_makemodule(module_path, parent):
    return None if find_spec("rclpy") else _Skipped.from_parent(parent, path=module_path)


@pytest.fixture
def ros(tmp_path):
    from ros_system import RosSystem

    with RosSystem(tmp_path) as system:
        yield system


@pytest.fixture(scope="session")
def scene():
    """Two fish go up, to the left, and then one comes down."""
    fish = [
        Fish(0.25, [(0.5, -0.2, 0.3), (3.5, 1.2, 0.3)]),
        Fish(0.3, [(3, -0.2, 0.7), (6, 1.2, 0.7)]),
        Fish(0.25, [(6.5, 1.2, 0.4), (9.5, -0.2, 0.4)]),
    ]
    return Ladder(fish, 12, size=(240, 160), fps=10)


@pytest.fixture(scope="session")
def one_fish():
    """Six seconds at 10 frames a second, in which a fish goes up and is gone."""
    ladder = Ladder([Fish(0.3, [(0.5, -0.2, 0.5), (3, 1.2, 0.5)])], 6, size=(192, 128), fps=10)
    return [frame.bgr() for frame in ladder.frames()]


@pytest.fixture(scope="session")
def pen():
    """A small one, with its pairs drawn once."""
    scene = random_pen("pen", 3, 4, side_by_side_rig((512, 320)), fps=8)
    return scene, list(scene.pairs())
