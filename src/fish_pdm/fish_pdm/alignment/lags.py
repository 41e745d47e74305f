"""Looks through many seconds of one camera for the moment that the other saw."""

from itertools import dropwhile, takewhile

import numpy as np

from fish_core.arrays import Array
from fish_core.frames import Frame
from fish_pdm.alignment.matching import BURST_STEP_S, CELLS, WIDE, epipolar_boxes
from fish_pdm.alignment.patches import Patches, corners
from fish_pdm.alignment.rectifying import Rectifier
from fish_pdm.alignment.sampling import Sampler, seconds

MOMENTS_S = (-0.9, -0.3, 0.3, 0.9)
CORNERS = 25  # at each
DISTINCT_S = 0.2


def likely_offsets(
    sampler: Sampler, time_s: float, about_s: float, reach_s: float, count: int
) -> list[float]:
    """The offsets within `reach_s` of `about_s` at which moving things look most alike, best first."""
    coarse, (left, right) = Rectifier(sampler.rectifier.rig, CELLS // 4), sampler.reels
    probes = [_probe(coarse, burst) for moment in MOMENTS_S if (burst := left.burst(time_s + moment))]
    first_s, last_s = (time_s - about_s + sign * (reach_s + MOMENTS_S[-1]) for sign in (-1, 1))
    frames = takewhile(lambda frame: seconds(frame) <= last_s, right.since(first_s))
    times: list[float] = []
    likeness: list[list[Array]] = []
    for frame in dropwhile(lambda frame: seconds(frame) < first_s, frames):
        if not times or seconds(frame) - times[-1] > 0.75 * BURST_STEP_S:
            detail = coarse.detail(1, frame)
            times.append(seconds(frame))
            likeness.append([each.search(detail, coarse.inside[1], *box).likeness for _, each, box in probes])
    if not times:
        return []

    offsets = about_s + np.arange(-reach_s, reach_s, BURST_STEP_S / 4)
    votes = np.zeros(len(offsets))
    for number, (seen_s, _, _) in enumerate(probes):
        alike = -np.log(1.01 - np.array([each[number] for each in likeness]).clip(0, 1))
        # A speck is like any other speck at any time. Only a likeness that stands out is a vote.
        standing_out = np.maximum(alike - np.percentile(alike, 75, axis=0), 0) ** 2
        votes += np.interp(seen_s - offsets, times, standing_out.sum(1), left=0, right=0)
    best: list[float] = []
    while len(best) < count and votes.max() > 0:
        best.append(float(offsets[votes.argmax()]))
        votes[np.abs(offsets - best[-1]) < DISTINCT_S] = 0
    return best


def _probe(coarse: Rectifier, burst: list[Frame]) -> tuple[float, Patches, tuple[Array, Array]]:
    before, middle = (coarse.detail(0, frame) for frame in burst[:2])
    cells = corners(middle, coarse.inside[0], before, CORNERS, 0)
    return seconds(burst[1]), Patches(middle, cells), epipolar_boxes(coarse, cells, WIDE.angle / coarse.step)
