"""Fits the weights of a passage's confidence on simulated scenes, for fish_tracker/confidence.py.

python training/ladder/confidence.py [--check]
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize
from scipy.special import expit, log_expit

from fish_core.results import Passage, Refusal
from fish_sim import PRESETS, random_ladder
from fish_sim.ladder.truth import passages_in
from fish_tracker.confidence import signs_of
from fish_tracker.counter import Counter
from fish_tracker.settings import CountSettings

FIRST_SEED = 1000
RIDGE = 1.5


def crossings(preset: str, seed: int) -> list[tuple[dict[str, float], float | None, bool]]:
    """The signs and confidence of each track that crossed, and whether a true passage is its own."""
    ladder = random_ladder(preset, seed, 45, size=(288, 192), fps=(6, 10, 15)[seed % 3])
    if seed % 2:  # easy scenes make too few mistakes to learn from
        scenery = ladder.scenery
        harder = replace(scenery, loose_weed_per_s=0.35, debris_per_s=0.4, weeds=2, haze=scenery.haze + 0.4)
        ladder = replace(ladder, scenery=harder)
    counter, steps, truth = Counter(CountSettings(upstream=ladder.upstream), ladder.size), [], []
    for frame, in_view in ladder.frames_with_truth():
        steps += counter.step(frame)
        truth.append(in_view)
    found = []
    for track in (track for step in steps + counter.finish() for track in step.ended):
        verdict = counter.judge(track)
        if isinstance(crossing := verdict.crossing if isinstance(verdict, Refusal) else verdict, Passage):
            found.append((track, crossing))
    true = passages_in(truth, ladder.window)
    together = np.zeros((len(found), len(true)))
    for (row, (track, crossing)), (column, passage) in product(enumerate(found), enumerate(true)):
        together[row, column] = (crossing.direction == passage.direction) * sum(
            point["support"] * (np.hypot(point["x"] - fish.x, 2 * (point["y"] - fish.y)) < fish.half_length)
            for point in track.points
            for fish in truth[point["frame"]]
            if fish.track_id == passage.track_id
        )
    right = {
        row
        for row, column in zip(*linear_sum_assignment(-np.sqrt(together)), strict=True)
        if together[row, column]
    }
    return [
        (signs_of(track, ladder.window), crossing.confidence, row in right)
        for row, (track, crossing) in enumerate(found)
    ]


def fitted(signs: np.ndarray, right: np.ndarray) -> np.ndarray:
    ridge, side = RIDGE * signs.var(axis=0), 2 * right - 1

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = side * (signs @ weights)
        return ridge @ weights**2 / 2 - log_expit(odds).sum(), ridge * weights - (side * expit(-odds)) @ signs

    # Every sign is one of a fish, so none but the constant may count against it.
    bounds = [(None, None), *[(0, None)] * (signs.shape[1] - 1)]
    return minimize(cost, np.zeros(signs.shape[1]), jac=True, bounds=bounds).x


def print_check(confidence: np.ndarray, right: np.ndarray) -> None:
    print("| confidence | crossings | mean confidence | right |\n|---|---|---|---|")
    for low, high in pairwise((0, 0.5, 0.8, 0.95, 0.99, 1)):
        if (chosen := (confidence >= low) & (confidence < high)).any():
            said, was = confidence[chosen].mean(), right[chosen].mean()
            print(f"| {low} to {high} | {chosen.sum()} | {said:.1%} | {was:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--check", action="store_true", help="try the shipped weights on other scenes")
    args = parser.parse_args()
    first = FIRST_SEED * (1 + args.check)
    presets, seeds = zip(*product(PRESETS, range(first, first + args.seeds)), strict=True)
    with ProcessPoolExecutor() as pool:
        found = [each for scene in pool.map(crossings, presets, seeds) for each in scene]
    signs, confidence, right = zip(*found, strict=True)
    print(f"{len(right)} crossings, {len(right) - sum(right)} false")
    if args.check:
        print_check(np.array(confidence), np.array(right))
        return
    weights = fitted(np.array([list(each.values()) for each in signs]), np.array(right))
    print(json.dumps(dict(zip(signs[0], weights.round(2).tolist(), strict=True)), indent=4))


if __name__ == "__main__":
    main()
