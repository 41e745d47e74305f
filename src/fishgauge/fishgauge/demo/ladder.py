"""Simulates a ladder, counts it, and prints the counts beside the truth."""

from pathlib import Path
from typing import get_args

from fish_core.results import Direction
from fish_sim import Fish, Ladder, Look, Scenery, write_truth, write_video
from fishgauge import count
from fishgauge.demo.results import emptied
from fishgauge.terminal import say

TROUT = Look()
SHAD = Look("shad", back=(70, 65, 50), belly=(225, 225, 220), markings="plain")
PERCH = Look("deep", back=(30, 60, 55), belly=(120, 185, 180), markings="bars")
EEL = Look("eel", back=(35, 35, 40), belly=(105, 110, 120), markings="plain")

IN_VIEW_AT_THE_START = Fish(0.3, [(0, 0.2, 0.4), (4, 1.2, 0.5)], TROUT)
SCHOOL = [
    Fish(0.15, [(start_s, -0.1, level), (start_s + 3.5, 1.1, level + 0.05)], SHAD, distance=level)
    for start_s, level in ((3.5, 0.25), (4.0, 0.6), (4.6, 0.42))
]
HOVERS_ON_THE_LINE = Fish(
    0.2,
    [
        (7, -0.15, 0.3),
        (9.5, 0.55, 0.3),
        (11, 0.45, 0.33),
        (12.5, 0.55, 0.28),
        (14, 0.46, 0.3),
        (16.5, 1.15, 0.2),
    ],
    PERCH,
    faces_upstream=True,
)
TURNS_BACK = Fish(0.24, [(10, -0.15, 0.7), (13, 0.7, 0.65), (16, -0.15, 0.6)], TROUT, distance=0.6)
DRIFTS_DOWN = Fish(0.2, [(17, 1.15, 0.3), (22, -0.15, 0.4)], TROUT, faces_upstream=True)
ALONG_THE_FLOOR = Fish(0.4, [(18, -0.25, 0.7), (24, 1.25, 0.6)], EEL)

LADDER = Ladder(
    [IN_VIEW_AT_THE_START, *SCHOOL, HOVERS_ON_THE_LINE, TURNS_BACK, DRIFTS_DOWN, ALONG_THE_FLOOR],
    duration_s=25,
    size=(640, 480),
    fps=20,
    scenery=Scenery(weeds=1, debris_per_s=0.15, specks=8, ripple=0.02, exposure_shifts=0.04),
)


def count_a_ladder(folder: Path) -> list[str]:
    say("Simulating a ladder: fish pass, school, hover on the line, turn back and drift down tail first.")
    video = write_video(LADDER, folder / "ladder.mp4")
    truth = LADDER.passages()
    write_truth({video.name: truth}, folder / "truth")
    results = emptied(folder / "results")
    say(f"Counting {video}. The first run also compiles the kernels.")
    result = count(
        video,
        out=results,
        upstream=LADDER.upstream,
        video=True,
        site="Simulated ladder",
        window_width_mm=1500,
    )

    print(f"\n{'':<12}{'counted':>8}{'true':>6}")
    for direction in get_args(Direction):
        true = sum(passage.direction == direction for passage in truth)
        print(f"{direction:<12}{getattr(result, direction):>8}{true:>6}")
    print()
    say(f"Passages and tracks are in {results}. Open {result.report}, or run: fishgauge review {results}")
    for overlay in result.videos:
        say(f"To see the fish followed, play {overlay}.")
    print()
    return result.problems
