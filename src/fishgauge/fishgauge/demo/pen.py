"""Calibrates a simulated rig from a board, sizes a pen with it, and prints the result beside the truth."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import Any, cast

from fish_calibration.rig import Rig
from fish_sim import write_images, write_video
from fish_sim.boards import still_boards
from fish_sim.pen.presets import random_pen, side_by_side_rig
from fish_sim.pen.shoal import Shoal
from fish_sim.pen.truth import identify
from fishgauge import calibrate, measure
from fishgauge.demo.results import emptied
from fishgauge.terminal import say

BOARD = "chessboard:9x6:60mm"
SIDES = ("left", "right")
SHOAL = Shoal(fish_per_s=2.5, ranges_m=(1.4, 3.6), height_m=1.8)
PEN = random_pen("pen", seed=1, duration_s=16, rig=side_by_side_rig((800, 500)), shoal=SHOAL, fps=8)


def size_a_pen(folder: Path) -> list[str]:
    say("Simulating a stereo rig behind flat ports: a chessboard, and then a pen of salmon.")
    boards = still_boards(PEN.rig, BOARD)
    pictures = [write_images(boards.camera(side), folder / "boards" / SIDES[side]) for side in (0, 1)]
    with ThreadPoolExecutor(2) as pool:
        videos = list(
            pool.map(lambda side: write_video(PEN.camera(side), folder / f"{SIDES[side]}.mp4"), (0, 1))
        )
    say("Calibrating from the board, and measuring the pen.")
    rig_file, results = folder / "rig.yaml", emptied(folder / "pen")
    rig = calibrate(pictures[0], pictures[1], board=BOARD, out=rig_file).calibration.result
    assert isinstance(rig, Rig)
    result = measure(
        videos[0], videos[1], calibration=rig_file, out=results, video=True, site="Simulated pen"
    )

    rows = cast(list[dict[str, Any]], result.fish)
    matched = [(row, identify(PEN, row["frame"], (row["x_px"], row["y_px"]))) for row in rows]
    known = [(row, swimmer.individual.anatomy) for row, swimmer in matched if swimmer]
    lines = [("baseline, mm", rig.baseline * 1000, PEN.rig.baseline * 1000)]
    for label, column, name in (
        ("length, mm", "fork_length_mm", "fork_length"),
        ("depth, mm", "body_depth_mm", "body_depth"),
        ("weight, g", "mass_g", "mass"),
    ):
        pairs = [(float(row[column]), 1000 * getattr(true, name)) for row, true in known if row[column]]
        if pairs:
            lines.append((label, fmean(pair[0] for pair in pairs), fmean(pair[1] for pair in pairs)))
    print(f"\n{f'means of {len(known)} fish':<18}{'measured':>9}{'true':>9}")
    for label, measured, true_value in lines:
        print(f"{label:<18}{measured:>9.1f}{true_value:>9.1f}")
    if interval := result.pen.mean_mass_interval_g:
        whole_pen = 1000 * fmean(swimmer.individual.anatomy.mass for swimmer in PEN.fish)
        print(f"The pen's mean is put at {interval[0]:.0f} to {interval[1]:.0f} g, and is {whole_pen:.0f} g.")
    print()
    say(f"The fish and the summary are in {results}, and the calibration's report is beside {rig_file}.")
    say(f"Open {result.report}, or run: fishgauge review {results}")
    for overlay in result.videos:
        say(f"To see the fish fitted, play {overlay}.")
    return result.problems
