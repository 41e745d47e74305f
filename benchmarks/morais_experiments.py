"""Repeats the experiments of Morais et al. (2005) on simulated footage, and prints the figures.

python benchmarks/morais_experiments.py [--seeds 10]
"""

import argparse
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fish_camera import open_frames
from fish_core.frames import Frame
from fish_core.results import Passage, Step
from fish_sim import Fish, Ladder, Look, TrueFish, TruePassage, random_ladder, write_video
from fish_tracker.counter import Counter
from fish_tracker.settings import CountSettings

SIZE = (320, 240)
FPS = 30
EMPTY_FRAMES = 184
FISH_FRAMES = 107
MATCH_FRAMES = 30
LENGTH = 0.14  # 45 px, near the 40 px at which the paper's ellipses are born

ONE_FISH = Ladder(
    [Fish(LENGTH, [(0.5, -0.1, 0.6), (2.3, 0.4, 0.4), (4.5, 1.1, 0.55)])], 5, size=SIZE, fps=FPS
)
CROSSING = replace(
    ONE_FISH,
    fish=[
        Fish(LENGTH, [(0.5, -0.1, 0.35), (4.5, 1.1, 0.65)], distance=0.2),
        Fish(LENGTH, [(0.5, 1.1, 0.35), (4.5, -0.1, 0.65)], Look("shad"), distance=0.5),
    ],
)
SHARP_TURN = replace(ONE_FISH, fish=[Fish(LENGTH, [(0.3, -0.1, 0.3), (2.7, 0.65, 0.4), (4.5, -0.1, 0.7)])])


class Outcome(NamedTuple):
    errors_px: list[float]  # from each fish that is clear of the edges to the nearest ellipse, frame by frame
    kept: bool  # one and the same ellipse lay on each fish for all that time
    counted: bool  # the passages are the true ones


def count(frames: Iterable[Frame], **settings: Any) -> list[Step]:
    held = list(frames)
    counter = Counter(CountSettings(**{"upstream": "left", "method": "morais2005", **settings}), held[0].size)
    return [step for frame in held for step in counter.step(frame)] + counter.finish()


def filmed(ladder: Ladder, folder: Path) -> list[Frame]:
    """Through H.264, as the training frames are."""
    return list(open_frames(write_video(ladder, folder / "footage.mp4")))


def training_videos(ladder: Ladder, folder: Path) -> dict[str, Path]:
    """As in the paper: 184 frames of the same window empty, and the 107 in which most fish show."""
    shown = np.convolve(
        [sum(fish.visible for fish in frame) for frame in ladder.truth()], np.ones(FISH_FRAMES)
    )
    start_s = max(0, int(shown.argmax()) - FISH_FRAMES + 1) / FPS
    earlier = [replace(fish, path=[(t - start_s, x, y) for t, x, y in fish.path]) for fish in ladder.fish]
    empty = replace(ladder, fish=[], duration_s=EMPTY_FRAMES / FPS)
    with_fish = replace(ladder, fish=earlier, duration_s=FISH_FRAMES / FPS)
    return {
        "morais_empty": write_video(empty, folder / "empty.mp4"),
        "morais_fish": write_video(with_fish, folder / "fish.mp4"),
    }


def passages_of(steps: Sequence[Step]) -> list[Passage]:
    return [passage for step in steps for passage in step.passages]


def matched(true: Sequence[TruePassage], found: Sequence[Passage]) -> int:
    """True passages that have a found one of their own, the same way, within `MATCH_FRAMES`."""
    left = sorted(found, key=lambda passage: passage.frame)
    for passage in true:
        near = [
            p
            for p in left
            if p.direction == passage.direction and abs(p.frame - passage.frame) <= MATCH_FRAMES
        ]
        if near:
            left.remove(near[0])
    return len(found) - len(left)


def outcome(ladder: Ladder, steps: Sequence[Step]) -> Outcome:
    errors: list[float] = []
    riders: dict[int, set[int]] = {}
    for step, in_view in zip(steps, ladder.truth(), strict=False):
        for fish in filter(_clear_of_edges, in_view):
            gaps = {seen.track_id: float(np.hypot(seen.x - fish.x, seen.y - fish.y)) for seen in step.live}
            errors.append(min(gaps.values(), default=np.inf))
            on_it = {track_id for track_id, gap in gaps.items() if gap < fish.length_px / 2}
            riders[fish.track_id] = riders.get(fish.track_id, on_it) & on_it
    true, found = ladder.passages(), passages_of(steps)
    return Outcome(errors, all(riders.values()), matched(true, found) == len(true) == len(found))


def _clear_of_edges(fish: TrueFish) -> bool:
    return fish.length_px < fish.x < SIZE[0] - fish.length_px


def tracking_table(seeds: int, folder: Path) -> None:
    print("| scene | particles | median error, px | 95th percentile | fish kept | count right | ms a frame |")
    print("|---|---|---|---|---|---|---|")
    for name, scene in {"one fish": ONE_FISH, "two crossing": CROSSING, "sharp turn": SHARP_TURN}.items():
        outcomes: dict[int, list[Outcome]] = {200: [], 2000: []}
        costs: dict[int, list[float]] = {200: [], 2000: []}
        for seed in range(seeds):
            ladder = replace(scene, seed=seed)
            frames, given = filmed(ladder, folder), training_videos(ladder, folder / f"{name} {seed}")
            count(frames[:1], seed=seed, **given)  # so that learning and compiling are not timed
            for particles in outcomes:
                began = time.thread_time()
                steps = count(frames, seed=seed, morais_particles=particles, **given)
                costs[particles].append(1000 * (time.thread_time() - began) / len(frames))
                outcomes[particles].append(outcome(ladder, steps))
        for particles, runs in outcomes.items():
            errors, kept, counted = zip(*runs, strict=True)
            median, worst = np.quantile(np.concatenate(errors), [0.5, 0.95], method="higher")
            print(
                f"| {name} | {particles} | {median:.1f} | {worst:.1f} | {sum(kept)}/{seeds} "
                f"| {sum(counted)}/{seeds} | {np.median(costs[particles]):.1f} |",
                flush=True,
            )


def counting_table(seeds: int, folder: Path) -> None:
    print("| preset | learnt from | particles | passages | found | missed | false |")
    print("|---|---|---|---|---|---|---|")
    for preset in ("clear", "rush", "turbid"):
        totals = {
            key: np.zeros(3, int)
            for key in (("given frames", 200), ("given frames", 2000), ("warm-up", 2000))
        }
        for seed in range(seeds):
            ladder = random_ladder(preset, seed, 20, size=SIZE, fps=FPS)
            frames, true = filmed(ladder, folder), ladder.passages()
            given = training_videos(ladder, folder / f"{preset} {seed}")
            for (source, particles), total in totals.items():
                lessons = given if source == "given frames" else {}
                found = passages_of(count(frames, seed=seed, morais_particles=particles, **lessons))
                total += len(true), len(found), matched(true, found)
        for (source, particles), (passages, reported, hits) in totals.items():
            print(
                f"| {preset} | {source} | {particles} | {passages} | {hits / max(passages, 1):.0%} "
                f"| {passages - hits} | {reported - hits} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="runs of each experiment")
    seeds = parser.parse_args().seeds
    with tempfile.TemporaryDirectory() as folder:
        tracking_table(seeds, Path(folder))
        print()
        counting_table(seeds, Path(folder))


if __name__ == "__main__":
    main()
