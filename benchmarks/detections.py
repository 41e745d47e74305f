"""Counts from true boxes, clean and with a detector's faults. It fails if a figure has grown much worse.

python benchmarks/detections.py
"""

import argparse
import sys
import tempfile
from pathlib import Path

import av
import numpy as np

from box_scenes import (
    FRAME,
    ID,
    LEFT,
    RIGHT,
    Faults,
    Scene,
    both_ways,
    counted,
    ruled,
    spoiled,
    true_track,
    weir_scenes,
)
from ladder_sets import UPSTREAM, count, folder_of, print_table, score

FAULTS = (Faults(), Faults(0.05, 0.15, 0.1), Faults(0.1, 0.3, 0.5))
MOST_COMPOSITES_ERROR = (0.02, 0.04, 0.1)  # for each of those
MOST_WEIR_ERROR = (0.07, 0.2)
WEIR_RATES = (20, 10, 30)  # the set does not state its own

Line = tuple[list[str], bool]  # and whether it is within its limit


def composite_scene(video: Path) -> Scene:
    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        size, frames = (stream.codec_context.width, stream.codec_context.height), stream.frames
    mot = np.loadtxt(video.with_suffix(".gt.txt"), delimiter=",")
    boxes = np.column_stack([mot[:, 0] - 1, mot[:, 1], mot[:, 2:4] - 1, mot[:, 2:4] - 1 + mot[:, 4:6]])
    return Scene(video.stem, size, frames, boxes, {})


def write_spoiled(scene: Scene, faults: Faults, folder: Path) -> None:
    boxes = spoiled(scene, faults)
    corners = boxes[:, LEFT:RIGHT]
    mot = np.column_stack([boxes[:, FRAME] + 1, boxes[:, ID], corners + 1, boxes[:, RIGHT:] - corners])
    folder.mkdir(exist_ok=True)
    np.savetxt(folder / f"{scene.name}.txt", mot, "%d,%d,%.1f,%.1f,%.1f,%.1f,0.8,-1,-1,-1")


def composites(scratch: Path) -> list[Line]:
    """Through the command line, with the videos."""
    footage = folder_of("composites")
    cases = [("true, with ids", footage, 0.01)]
    for number, (faults, limit) in enumerate(zip(FAULTS, MOST_COMPOSITES_ERROR, strict=True)):
        for video in footage.glob("*.mp4"):
            write_spoiled(composite_scene(video), faults, scratch / str(number))
        cases.append((str(faults), scratch / str(number), limit))
    lines = []
    for number, (label, detections, limit) in enumerate(cases):
        count(footage, UPSTREAM["composites"], scratch / f"out{number}", "--detections", detections)
        got = score(footage, scratch / f"out{number}" / "passages.csv")
        figures = f"{got.errors} in {got.passages}", f"F1 {got.f1:.3f}"
        lines.append((["composites", label, *figures], got.errors <= limit * got.passages))
    return lines


def weir(rates: tuple[int, ...]) -> list[Line]:
    scenes = weir_scenes()
    truth = np.array([scene.both_ways for scene in scenes])
    wrong = [ruled(scene)[key] != crossing for scene in scenes for key, crossing in scene.crossings.items()]
    travels = [
        np.ptp(true_track(scene, key).points["x"][[0, -1]]) / scene.size[0]
        for scene in scenes
        for key, crossing in scene.crossings.items()
        if crossing
    ]
    figures = f"{sum(wrong)} in {len(wrong)} tracks", f"shortest passage {min(travels):.2f} widths"
    lines = [(["weir", "the rule alone, on true tracks", *figures], not any(wrong))]
    cases = [(None, rates[0], 0.02), *((FAULTS[0], fps, MOST_WEIR_ERROR[0]) for fps in rates)]
    for faults, fps, limit in [*cases, (FAULTS[1], rates[0], MOST_WEIR_ERROR[1])]:
        runs = [counted(scene, spoiled(scene, faults) if faults else scene.boxes, fps) for scene in scenes]
        errors = np.array([both_ways(steps) for steps in runs]) - truth
        gross, net = np.abs(errors).sum(), np.abs(np.diff(errors)).sum()
        figures = f"{gross} in {truth.sum()}", f"{net} in the net count"
        label = str(faults or "true, with ids")
        lines.append(([f"weir at {fps} frames/s", label, *figures], gross <= limit * truth.sum()))
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("composites", "weir"))
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        lines = composites(Path(scratch)) if only != "weir" else []
    lines += weir(WEIR_RATES) if only != "composites" else []
    print_table([["set", "boxes", "errors", ""], *(cells for cells, _ in lines)])
    if failed := [", ".join(cells[:2]) for cells, is_within in lines if not is_within]:
        sys.exit(f"Past the limit: {'; '.join(failed)}.")


if __name__ == "__main__":
    main()
