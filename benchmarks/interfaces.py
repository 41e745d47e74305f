"""Each feature through the command line and through Python, on small and large inputs.

python benchmarks/interfaces.py [--keep FOLDER] [--only WORD] [--passages 50000]

The command's time is a whole process's. Python's is a call in a process that has already made one.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fishgauge
from archive_footage import looped, stamped
from cage_scenes import FISHGAUGE
from fish_calibration.rig_file import write_rig
from fish_sim import Fish, Ladder, random_ladder, write_video
from fish_sim.pen.presets import random_pen
from fishgauge.reviewing import serving
from ladder_sets import print_table, run
from season_report import make_season

SEED = 910  # of scenes that nothing was tuned on
SIZES = ((320, 240), (1280, 720), (1920, 1080), (3840, 2160))
CROWDS = (1, 10, 50)
FILES, FILE_S = 100, 3
PENS = ("tank", "pen")
EXPORTS = ("xlsx", "darwin-core", "viame", "mot", "coco")


class Case(NamedTuple):
    label: str
    command: str
    inputs: list[Path]
    settings: dict[str, Any]
    is_afresh: bool = True  # its `out` is removed first


def crowd(in_view: int) -> Ladder:
    rng, crossing_s, seconds = np.random.default_rng(SEED), 4, 20
    starts_s = np.arange(-crossing_s, seconds, crossing_s / in_view).tolist()
    levels = rng.uniform(0.08, 0.92, len(starts_s)).tolist()
    fish = [
        Fish(0.1, [(at, -0.05, y), (at + crossing_s, 1.05, y)])
        for at, y in zip(starts_s, levels, strict=True)
    ]
    return Ladder(fish, seconds, size=(640, 480), seed=SEED)


def make_footage(folder: Path) -> None:
    """A few seconds of each scene are rendered, and repeated."""
    lap = folder / "lap.mp4"
    for size in SIZES:
        write_video(random_ladder("rush", SEED, 4, size=size, fps=25), lap, crf=26)
        looped(lap, folder / f"{size[1]}.mp4", 8)
    for in_view in CROWDS:
        write_video(crowd(in_view), folder / f"crowd-{in_view}.mp4")
    for number in range(FILES):
        scene = random_ladder("rush", SEED + number, FILE_S, size=SIZES[0], fps=15)
        write_video(scene, stamped(folder / "clips", 60 * number))
    write_video(random_ladder("rush", SEED, FILES * FILE_S / 10, size=SIZES[0], fps=15), lap)
    looped(lap, folder / "long.mp4", 10)
    for preset in PENS:
        pen = random_pen(preset, SEED, 3)
        for side in (0, 1):
            looped(write_video(pen.camera(side), lap), folder / f"{preset}-{side}.mp4", 5)
        write_rig(pen.rig, folder / f"{preset}.yaml")


def cases(footage: Path, season: Path, passages: int, scratch: Path) -> Iterator[Case]:
    counting = {"upstream": "left", "out": scratch / "counted"}
    for width, height in SIZES:
        yield Case(f"32 s of {width}x{height}", "count", [footage / f"{height}.mp4"], counting)
    for in_view in CROWDS:
        yield Case(f"20 s, {in_view} in view", "count", [footage / f"crowd-{in_view}.mp4"], counting)
    yield Case(f"one file of {FILES * FILE_S} s", "count", [footage / "long.mp4"], counting)
    yield Case(f"{FILES} files of {FILE_S} s", "count", [footage / "clips"], counting)
    yield Case(f"{FILES} files again", "count", [footage / "clips"], counting, is_afresh=False)
    for preset in PENS:
        rig = {"calibration": footage / f"{preset}.yaml", "offset_ms": 0, "out": scratch / "measured"}
        yield Case(
            f"15 s of a {preset}", "measure", [footage / f"{preset}-{side}.mp4" for side in (0, 1)], rig
        )
    for label, folder in ("a small folder", scratch / "small"), (f"{passages:,} passages", season):
        yield Case(label, "site", [folder], {"latitude": 60, "longitude": 5})
        yield Case(label, "report", [folder], {})
        yield Case(f"{label}, until it listens", "review", [folder], {})
        for name in EXPORTS:
            yield Case(f"{label}, {name}", "export", [folder], {"format": name, "out": scratch / name})


def by_command(case: Case) -> None:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in case.settings.items()]
    command = [*FISHGAUGE, case.command, *case.inputs, *flags]
    if case.command != "review":
        run(command)
        return
    with subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        if not any("http://" in line for line in server.stdout):
            sys.exit("The review page did not start.")
        server.kill()


def by_python(case: Case) -> None:
    if case.command == "review":
        with serving(*case.inputs):
            return
    getattr(fishgauge, "describe_site" if case.command == "site" else case.command)(
        *case.inputs, **case.settings
    )


def timed(work: Callable[[], object]) -> list[str]:
    started, cpu_s = time.perf_counter(), sum(os.times()[:4])
    work()
    return [f"{time.perf_counter() - started:.2f}", f"{sum(os.times()[:4]) - cpu_s:.2f}"]


def row_of(case: Case, is_first: bool) -> list[str]:
    times = []
    for how in [by_python] * is_first + [by_command, by_python]:
        if case.is_afresh and "out" in case.settings:
            shutil.rmtree(case.settings["out"], ignore_errors=True)
        times += timed(partial(how, case))
    return [f"`{case.command}`", case.label, *times[-4:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which footage is kept for the next run")
    parser.add_argument("--only", default="", help="the cases whose command or input holds this")
    parser.add_argument("--passages", type=int, default=50_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        footage = args.keep or scratch / "footage"
        if not (footage / "rendered").exists():
            make_footage(footage)
            (footage / "rendered").touch()
        make_season(scratch / "season", args.passages)
        fishgauge.count(
            footage / "crowd-1.mp4", upstream="left", start="2026-06-01T06:00Z", out=scratch / "small"
        )
        table = [["", "input", "command, s", "its CPU, s", "Python, s", "its CPU, s"]]
        helping, importing = [*FISHGAUGE, "--help"], [sys.executable, "-c", "from fishgauge import count"]
        table.append(
            [
                "start-up",
                "`--help`; importing `count`",
                *timed(partial(run, helping)),
                *timed(partial(run, importing)),
            ]
        )
        for case in cases(footage, scratch / "season", args.passages, scratch):
            if case.command == "site" or args.only in f"{case.command} {case.label}":  # exports need it
                table.append(row_of(case, is_first=f"`{case.command}`" != table[-1][0]))
    print_table(table)


if __name__ == "__main__":
    main()
