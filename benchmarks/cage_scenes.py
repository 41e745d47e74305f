"""The reference stereo footage, and how a fish.csv is scored on it."""

import re
import subprocess
import sys
from pathlib import Path

from ladder_sets import SHARED, Cost, run

CAGE = SHARED / "data" / "cage-scenes"
BOARDS = {"tank": "tank", "pen": "pen", "murky": "pen"}
FISHGAUGE = [sys.executable, "-m", "fishgauge"]


def calibrated(scene: str, folder: Path) -> Path:
    rig, boards = folder / f"{BOARDS[scene]}.yaml", CAGE / BOARDS[scene] / "boards"
    if not rig.exists():
        run(
            [
                *FISHGAUGE,
                "calibrate",
                boards / "left",
                boards / "right",
                "--board",
                "chessboard:9x6:60mm",
                "--out",
                rig,
            ]
        )
    return rig


def measure(footage: Path, rig: Path, out: Path, *flags: object) -> Cost:
    videos = footage / "left.mp4", footage / "right.mp4"
    return run([*FISHGAUGE, "measure", *videos, "--calibration", rig, "--out", out, *flags])


def score(scene: str, fish: Path, *flags: str) -> dict[str, str]:
    """By the reference scorer: its figures by name, and its lines on bias and on the pen's mean."""
    scorer = [sys.executable, SHARED / "bench" / "score_sizes.py", CAGE / scene, fish, *flags]
    *lines, last = subprocess.run(scorer, capture_output=True, text=True, check=False).stdout.splitlines()
    figures = dict(re.findall(r"(\w+) (-?[\d.]+%?)", last))
    for line in lines:
        if line.startswith("bias: "):
            figures |= {f"{name} bias": value for name, value in re.findall(r"(\w+) ([+-][\d.]+%)", line)}
        elif line.startswith("pen mean "):
            figures["pen mean"] = line.removeprefix("pen mean ") + ": MISSED" * last.endswith("interval")
    return figures
