"""`python -m fishgauge.demo`."""

import sys
from collections.abc import Callable
from pathlib import Path

from fish_core.errors import FishgaugeError
from fishgauge.demo.ladder import count_a_ladder
from fishgauge.demo.pen import size_a_pen
from fishgauge.terminal import warn

Part = Callable[[Path], list[str]]  # gives its problems


def main(folder: Path = Path("out", "demo"), parts: tuple[Part, ...] = (count_a_ladder, size_a_pen)) -> int:
    try:
        problems = [problem for part in parts for problem in part(folder)]
    except FishgaugeError as error:
        problems = [str(error)]
    except OSError as error:
        problems = [f"The demo cannot write in {folder} ({error.strerror}). Run it from another folder."]
    for problem in problems:
        warn(problem)
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
