"""Fits a fish to both pictures as it was at one moment, even if the cameras fired apart."""

from dataclasses import replace

import numpy as np

from fish_core.arrays import Array
from fish_core.frames import NS_PER_S
from fish_core.pairs import Pair
from fish_detector.detections import Detection
from fish_detector.tracer import retrace, trace
from fish_pdm.default import reasons
from fish_pdm.default.edges import sharpened
from fish_pdm.default.flanks import Exposure
from fish_pdm.default.views import View, ViewFitter, obstruction
from fish_pdm.fits import Failure
from fish_pdm.retiming import LONGEST_INTERVAL_NS, NEGLIGIBLE_NS


def fit_pair(
    fitter: ViewFitter,
    pair: Pair,
    earlier: Pair | None,
    found: tuple[Detection, Detection],
    velocity_px: Array,
) -> View | Failure:
    """The camera that fired later is wound back toward its `earlier` picture."""
    traces = []
    for side, frame in enumerate(pair.frames):
        traced = trace(frame, found[side])
        if traced is None:
            return Failure(reasons.UNMATCHED if side else reasons.NO_FISH)
        if reason := obstruction(traced, frame.size):
            return Failure(reason)
        traces.append(sharpened(frame, traced))
    if abs(pair.skew_ns) <= NEGLIGIBLE_NS:
        return fitter.fit((traces[0], traces[1]), [Exposure(pair)])

    late = int(pair.skew_ns > 0)
    interval_ns = pair.frames[late].time_ns - earlier.frames[late].time_ns if earlier else 0
    if not earlier or not abs(pair.skew_ns) <= interval_ns <= LONGEST_INTERVAL_NS:
        return Failure(reasons.OUT_OF_STEP)
    now, frame = traces[late], earlier.frames[late]
    before = retrace(frame, now.ends - velocity_px * interval_ns / NS_PER_S, now.back)
    if reason := obstruction(before, frame.size):
        return Failure(reason)
    travel_px = np.zeros((2, *now.outline.shape))
    travel_px[late] = now.outline - sharpened(frame, before).outline
    share = abs(pair.skew_ns) / interval_ns
    traces[late] = replace(now, outline=now.outline - share * travel_px[late])
    crossed = Pair(pair.left, frame) if late else Pair(frame, pair.right)
    exposures = (
        Exposure(pair, share * travel_px, 1 - share),
        Exposure(crossed, (share - 1) * travel_px, share),
    )
    return fitter.fit((traces[0], traces[1]), exposures)
