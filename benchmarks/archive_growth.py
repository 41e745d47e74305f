"""Ten times the input may take 11 times the CPU time and 10% more memory.

python benchmarks/archive_growth.py [--minutes 20]
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from archive_footage import looped, simulated, stamped
from ladder_sets import Cost, count, print_table

MOST_TIME, MOST_MEMORY = 11, 1.1
FPS = 4


def long_file(clip: Path, folder: Path, minutes: int) -> None:
    looped(clip, folder / "long.mp4", minutes)


def abutting_files(clip: Path, folder: Path, minutes: int) -> None:
    for minute in range(minutes):
        looped(clip, stamped(folder, 60 * minute))


def cost_of(folder: Path) -> Cost:
    """In CPU seconds, which other work on the machine disturbs less."""
    before = os.times()
    cost, after = count(folder, "left", folder / "out", "--threads", 2), os.times()
    used_s = after.children_user + after.children_system - before.children_user - before.children_system
    return cost._replace(seconds=used_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--minutes", type=int, default=20, help="of the smaller input; 20 keeps two cores busy"
    )
    args = parser.parse_args()
    layouts: dict[str, Callable[[Path, Path, int], None]] = {
        "one file": long_file,
        "one-minute files": abutting_files,
    }
    lines, holds = [], True
    with tempfile.TemporaryDirectory() as scratch:
        clip = simulated(Path(scratch, "clip.mp4"), 60, (160, 120), FPS)
        count(clip, "left", Path(scratch, "warm"))
        for name, make in layouts.items():
            costs = []
            for minutes in (args.minutes, 10 * args.minutes):
                make(clip, folder := Path(scratch, f"{name} {minutes}"), minutes)
                costs.append(cost_of(folder))
            longer, larger = (large / small for small, large in zip(*costs, strict=True))
            holds &= longer <= MOST_TIME and larger <= MOST_MEMORY
            shown = [f"{cost.seconds:.1f} s, {cost.peak_mb:.0f} MB" for cost in costs]
            lines.append([name, *shown, f"{longer:.1f} times", f"{larger - 1:+.1%}"])
        print_table([["input", f"{args.minutes} min", f"{10 * args.minutes} min", "time", "memory"], *lines])
    sys.exit(not holds)


if __name__ == "__main__":
    main()
