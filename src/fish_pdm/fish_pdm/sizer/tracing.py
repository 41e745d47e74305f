"""Traces a fish in both pictures as it was at one moment, even if the cameras fired apart."""

from dataclasses import replace

from fish_core.arrays import Array
from fish_core.frames import NS_PER_S, Frame
from fish_core.pairs import Pair
from fish_detector.detections import Detection
from fish_detector.tracer import Trace, retrace, trace
from fish_pdm.default import reasons
from fish_pdm.default.views import obstruction
from fish_pdm.fits import Failure

_NEGLIGIBLE_SKEW_NS = 300_000
_LONGEST_INTERVAL_NS = 150_000_000  # over which a fish can be taken to move straight


def trace_both(
    pair: Pair, earlier: Pair | None, found: tuple[Detection, Detection], velocity_px: Array
) -> tuple[Trace, Trace] | Failure:
    """The camera that fired later is wound back toward its `earlier` picture."""
    traces = []
    for side, frame in enumerate(pair.frames):
        traced = trace(frame, found[side])
        if traced is None:
            return Failure(reasons.UNMATCHED if side else reasons.NO_FISH)
        if reason := obstruction(traced, frame.size):
            return Failure(reason)
        traces.append(traced)
    if abs(pair.skew_ns) > _NEGLIGIBLE_SKEW_NS:
        late = int(pair.skew_ns > 0)
        frame = pair.frames[late]
        interval_ns = frame.time_ns - earlier.frames[late].time_ns if earlier else 0
        if not earlier or not abs(pair.skew_ns) <= interval_ns <= _LONGEST_INTERVAL_NS:
            return Failure(reasons.OUT_OF_STEP)
        before = _before(traces[late], earlier.frames[late], velocity_px * interval_ns / NS_PER_S)
        if reason := obstruction(before, frame.size):
            return Failure(reason)
        outline = traces[late].outline
        traces[late] = replace(
            traces[late], outline=outline + abs(pair.skew_ns) / interval_ns * (before.outline - outline)
        )
    return traces[0], traces[1]


def _before(now: Trace, frame: Frame, travel_px: Array) -> Trace:
    return retrace(frame, now.ends - travel_px, now.back)
