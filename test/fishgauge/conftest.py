import subprocess
import sys

import pytest

from fish_sim import Fish, Ladder, write_video


def ladder(seed=0):
    """Two fish go up, to the left, and then one comes down."""
    fish = [
        Fish(0.25, [(0.5, -0.2, 0.3), (3.5, 1.2, 0.3)]),
        Fish(0.25, [(4, -0.2, 0.7), (7, 1.2, 0.7)]),
        Fish(0.25, [(8, 1.2, 0.65), (11, -0.2, 0.65)]),
    ]
    return Ladder(fish, 12, size=(240, 160), fps=10, seed=seed)


@pytest.fixture(scope="session")
def scene():
    return ladder()


@pytest.fixture(scope="session")
def clip(tmp_path_factory, scene):
    return write_video(scene, tmp_path_factory.mktemp("footage") / "ladder.mkv")


@pytest.fixture(scope="session")
def other_clip(tmp_path_factory):
    return write_video(ladder(seed=1), tmp_path_factory.mktemp("footage") / "ladder.mkv")


@pytest.fixture
def command():
    def run(*arguments, **options):
        line = [sys.executable, "-m", "fishgauge", *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
