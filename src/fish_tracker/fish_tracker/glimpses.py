"""A fish that darts, or jerky video, leaves glimpses that are each too brief to be taken for a fish."""

import math
from collections.abc import Mapping

from fish_core.frames import NS_PER_S
from fish_core.window import Window
from fish_tracker.chains import Chain

LONGEST_GAP_S = 0.7
LEAST_FISH_LIKE = 0.15
REACH = 0.9  # half lengths from where the track leads,
REACH_PER_S = 4.0  # and its growth with the gap
ACROSS = 1.6  # a miss across the flow counts this many times
SIZE_RATIO = 1.9


def next_glimpse(chain: Chain, glimpses: Mapping[int, Chain], side: int, window: Window) -> int | None:
    """The key of the one that best carries this chain back in time (`side` -1) or on (1)."""
    end_ns, end, *_ = chain.marks[0 if side < 0 else -1]
    pace = chain.first_pace() if side < 0 else chain.pace(end_ns)
    misfits = {}
    for key, glimpse in glimpses.items():
        seen_ns, seen, *_ = glimpse.marks[-1 if side < 0 else 0]
        gap_s = side * (seen_ns - end_ns) / NS_PER_S
        if 0 < gap_s < LONGEST_GAP_S and seen.support * (1 - seen.like_debris) > LEAST_FISH_LIKE:
            miss = complex(seen.x - end.x, seen.y - end.y) - side * gap_s * pace
            along, across = (miss.imag, miss.real) if window.vertical else (miss.real, miss.imag)
            reach = max(seen.half_length, end.half_length) * (REACH + REACH_PER_S * gap_s)
            size = math.log(seen.half_length / end.half_length) / math.log(SIZE_RATIO)
            if math.hypot(along / reach, ACROSS * across / reach, size) < 1:
                misfits[key] = gap_s
    return min(misfits, key=misfits.__getitem__, default=None)
