"""Recordings cut into pieces at random frames, against the whole. It fails if the counts differ by over 1%.

python benchmarks/archive_cuts.py [--cuts 12] [--crf 0] [--segment-s 600] [--scenes clear rush ...]
"""

import argparse
import os
import random
import sys
import tempfile
from pathlib import Path

import fishgauge
from archive_footage import cut, frames_and_rate, segments_of, simulated, stamped
from ladder_sets import folder_of, print_table

COMPOSITES = ["clear", "rush", "turbid", "night", "milling"]
MOST_DIFFERENCE = 0.01


def counts(inputs: Path, out: Path, **settings: str) -> tuple[int, int]:
    result = fishgauge.count(inputs, out=out, upstream="left", **settings)
    if result.problems:
        sys.exit(result.problems[0])
    return result.upstream, result.downstream


def figures(video: Path, folder: Path, args: argparse.Namespace) -> list[tuple[int, int]]:
    """Of the whole, and of the pieces with numbers and with clocks. Some pieces are a few frames long."""
    (frames, rate), chance = frames_and_rate(video), random.Random(video.name)
    cuts = chance.sample(range(1, frames - 5), args.cuts)
    cuts = sorted({*cuts, *(each + chance.randint(1, 5) for each in cuts[:2])})
    (clocked := folder / "clocked").mkdir(parents=True)
    for start, part in zip([0, *cuts], cut(video, cuts, folder / "numbered", args.crf), strict=True):
        os.link(part, stamped(clocked, start / rate, part.stem.removeprefix("part")))
    whole = counts(video, folder / "out-whole")
    with segments_of(args.segment_s):
        return [whole, *(counts(folder / name, folder / f"out-{name}") for name in ("numbered", "clocked"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuts", type=int, default=12)
    parser.add_argument("--crf", type=int, default=0, help="0 keeps the pictures exactly")
    parser.add_argument("--segment-s", type=float, default=600, help="of the pieces")
    parser.add_argument("--scenes", nargs="+", default=[*COMPOSITES, "simulated"])
    args = parser.parse_args()
    found = {}
    for scene in args.scenes:
        with tempfile.TemporaryDirectory() as scratch:
            video = folder_of("composites") / f"{scene}.mp4"
            if scene == "simulated":
                video = simulated(Path(scratch, "simulated.mp4"), 240, (320, 240), 10, "rush")
            found[scene] = figures(video, Path(scratch), args)
    lines = [[scene, *(f"{up} up, {down} down" for up, down in each)] for scene, each in found.items()]
    passages = sum(sum(each[0]) for each in found.values())
    off = [
        sum(abs(a - b) for each in found.values() for a, b in zip(each[0], each[n], strict=True))
        for n in (1, 2)
    ]
    lines.append(["difference", f"{passages} passages", *(f"{each} ({each / passages:.1%})" for each in off)])
    print_table([["scene", "whole", "numbered pieces", "pieces with clocks"], *lines])
    sys.exit(max(off) > MOST_DIFFERENCE * passages)


if __name__ == "__main__":
    main()
