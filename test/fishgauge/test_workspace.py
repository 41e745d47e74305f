"""What can be checked of the ROS 2 workspace with no ROS."""

import re
from pathlib import Path

import pytest
import yaml

import fishgauge
from fish_camera.live.settings import DriverSettings
from fish_core.settings import declarations, reject_unknown
from fish_sim.settings import SimulatorSettings
from fish_tracker.node_settings import CounterSettings
from launch_files import Launch

ROOT = Path(__file__).parents[2]
NODES = {"counter": CounterSettings, "driver": DriverSettings, "simulator": SimulatorSettings}


def launched(environment=(), **arguments):
    return Launch(ROOT / "launch/ladder.launch.xml", lambda _: ROOT / "launch", environment, **arguments)


def started(**arguments):
    return {start.executable: start for start in launched(**arguments).starts}


def test_every_package_has_the_projects_version():
    for path in [*ROOT.glob("src/*/package.xml"), *ROOT.glob("src/*/setup.py")]:
        assert re.search(r'(?:<version>|    version=")([^<"]+)', path.read_text())[1] == fishgauge.__version__


@pytest.mark.parametrize("name", ["ladder.yaml", "simulated.yaml"])
def test_the_parameter_files_are_valid_with_every_example_switched_on(name):
    text = re.sub(r"(?m)^(    )# (\w+:)", r"\1\2", (ROOT / "launch/config" / name).read_text())

    for node, section in yaml.safe_load(text).items():
        known = declarations(NODES[node.removeprefix("/**/")])
        reject_unknown(section["ros__parameters"], known)
        for key, value in section["ros__parameters"].items():
            known[key].parse(value if isinstance(value, list) else str(value))


@pytest.mark.parametrize(
    ("arguments", "others"),
    [
        ({}, {"simulator"}),
        ({"environment": {"DISPLAY": ":0"}}, {"simulator", "rviz2"}),
        ({"environment": {"DISPLAY": ":0"}, "rviz": "false"}, {"simulator"}),
        ({"source": "/dev/video0"}, {"driver"}),
        ({"bag": "day", "image": "/left"}, {"driver"}),
        ({"image": "/theirs", "record": "day"}, {"ros2"}),
    ],
)
def test_each_argument_starts_what_it_should(arguments, others):
    assert set(started(**arguments)) == {"counter", *others}


def test_a_real_camera_gets_no_default_direction():
    assert {"upstream": ""} in started(source="/dev/video0")["counter"].parameters


@pytest.mark.parametrize(("namespace", "prefix"), [("weir/north", "/weir/north"), ("", "")])
def test_the_recorder_takes_the_images_that_the_counter_takes(namespace, prefix):
    starts = started(namespace=namespace, record="a day")

    assert f"image_raw:={prefix}/image_raw" in starts["counter"].arguments
    assert {"a day", f"{prefix}/image_raw", f"{prefix}/passages"} <= set(starts["ros2"].arguments)


def test_the_large_image_profile_gives_way_to_the_users_own():
    name = "FASTRTPS_DEFAULT_PROFILES_FILE"

    assert launched().environment[name].endswith("config/large_images.xml")
    assert launched({name: "mine.xml"}).environment[name] == "mine.xml"


def test_rviz_looks_where_the_counter_draws():
    view = yaml.safe_load((ROOT / "launch/config/ladder.rviz").read_text())["Visualization Manager"]

    assert view["Global Options"]["Fixed Frame"] == declarations(CounterSettings)["marker_frame"].default
    assert [each["Topic"]["Value"] for each in view["Displays"]] == ["overlay", "markers"]
