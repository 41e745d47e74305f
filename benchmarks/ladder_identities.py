"""Scores tracks against the true boxes of ladder-composites, and gives each wrong passage a cause."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import motmetrics
import numpy as np
from scipy.optimize import linear_sum_assignment

from ladder_sets import folder_of, rows, run

SAME_FISH_IOU = 0.5  # as the MOTChallenge has it
NEAR_IOU = 0.25
TOLERANCE_FRAMES = 30  # as the reference scorer has it
FRAME, ID, VISIBLE = 0, 1, 8


def exported(results: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each scene's name, its true boxes and ours, through `fishgauge export`."""
    for clip in sorted(folder_of("composites").glob("*.mp4")):
        path = results / f"{clip.stem}.txt"
        export = ["export", results, "--format", "mot", "--source", clip.name, "--out", path]
        run([sys.executable, "-m", "fishgauge", *export])
        yield clip.name, *(np.loadtxt(each, delimiter=",") for each in (clip.with_suffix(".gt.txt"), path))


def overlaps(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    return motmetrics.distances.boxiou(ones[:, None, 2:6], others[None, :, 2:6])


def idf1(scenes: list[tuple[str, np.ndarray, np.ndarray]]) -> float:
    """By motmetrics, over every true box, however little of the fish shows."""
    accumulators = []
    for _, true, ours in scenes:
        accumulators.append(motmetrics.MOTAccumulator(auto_id=True))
        for frame in np.union1d(true[:, FRAME], ours[:, FRAME]):
            one, other = (each[each[:, FRAME] == frame] for each in (true, ours))
            iou = overlaps(one, other)
            accumulators[-1].update(one[:, ID], other[:, ID], np.where(iou >= SAME_FISH_IOU, 1 - iou, np.nan))
    scores = motmetrics.metrics.create().compute_many(accumulators, metrics=["idf1"], generate_overall=True)
    return float(scores["idf1"]["OVERALL"])


def judged_passages(
    results: Path, clip: str, true: np.ndarray, ours: np.ndarray
) -> Iterator[tuple[str, dict]]:
    """Each of our passages and each true one that we missed, with "right" or the cause."""
    together: Counter[tuple[int, int]] = Counter()  # frames, for a true fish and a track
    for frame in np.unique(ours[:, FRAME]):
        one, other = (each[each[:, FRAME] == frame] for each in (true, ours))
        together.update((one[a, ID], other[b, ID]) for a, b in np.argwhere(overlaps(one, other) > NEAR_IOU))
    wanted = [row for row in rows(folder_of("composites") / "passages.csv") if row["clip"] == clip]
    found = [row for row in rows(results / "passages.csv") if row["source"] == clip]

    def fit(fish: dict, track: dict) -> float:
        is_near = abs(int(fish["frame"]) - int(track["frame"])) <= TOLERANCE_FRAMES
        frames = together[int(fish["track_id"]), int(track["track_id"])]
        return (1000 + frames) * (is_near and frames > 0 and fish["direction"] == track["direction"])

    fits = np.array([[fit(fish, track) for track in found] for fish in wanted])
    pairs = {a: b for a, b in zip(*linear_sum_assignment(-fits), strict=True) if fits[a, b]}
    for index, track in enumerate(found):
        is_on_fish = any(frames > 5 for (_, key), frames in together.items() if key == int(track["track_id"]))
        yield (
            "right" if index in pairs.values() else "split fish" if is_on_fish else "debris or shadow",
            track,
        )
    for index, fish in enumerate(wanted):
        if index not in pairs:
            yield _why_missed(true[true[:, ID] == int(fish["track_id"])], together), fish


def _why_missed(boxes: np.ndarray, together: Counter[tuple[int, int]]) -> str:
    followed = [frames / len(boxes) for (fish, _), frames in together.items() if fish == boxes[0, ID]]
    if (boxes[:, VISIBLE] < 0.5).mean() > 0.25:
        return "merged fish"
    if sum(followed) < 0.5:
        return "lost in murk, or set aside"
    return "lost at an edge" if max(followed) > 0.7 else "split or swapped fish"
