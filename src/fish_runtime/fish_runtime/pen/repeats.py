"""A fish that is in view as one recording ends and the next begins is measured in both. One size is kept."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fish_core.frames import NS_PER_S
from fish_runtime.archive.cameras import naming
from fish_runtime.seams import Points, apart
from fish_runtime.store.pen_writer import PenWriter

MEASURED_BEFORE = "measured in the recording before"

NEAR_CUT_NS = NS_PER_S  # a fish is followed only once it has been found a few times
SAME_PLACE_HALF_LENGTHS = 0.5
SAME_LENGTH_SHARE = 0.05


class _AtCut(NamedTuple):
    track_id: int
    length_m: float | None  # None if it was refused
    place: Points  # one point: where it was, or would have been, at the cut


def refuse_repeats(writer: PenWriter, source_ids: Collection[int]) -> None:
    """At the cuts on both sides of these recordings. It needs only what is stored, and can be done again.

    No clock is asked: two fish as alike, in one place, are rare, and to lose one of them biases nothing.
    """
    rigs = defaultdict[str, list[int]](list)
    for _, source in writer.named_sources():
        rigs[naming(source.path).camera].append(source.id)
    with writer.transaction():
        for earlier, later in (cut for recordings in rigs.values() for cut in pairwise(recordings)):
            if earlier in source_ids or later in source_ids:
                for track_id in set(_repeats(writer, earlier, later)):
                    writer.take_back_size(later, track_id, MEASURED_BEFORE)


def _repeats(store: PenWriter, earlier: int, later: int) -> Iterator[int]:
    """Each of the earlier's fish stands only for its nearest, so that a neighbour is not taken for it."""
    watched = store.effort(earlier)
    if not watched or store.resumes_at(earlier) is not None or not store.effort(later):
        return
    arrived = list(_at_cut(store, later, 0))
    for fish in _at_cut(store, earlier, watched[-1].end_ns):
        distances = [(float(apart(fish.place, each.place)[0]), each) for each in arrived]
        near = [pair for pair in distances if pair[0] < SAME_PLACE_HALF_LENGTHS]
        if fish.length_m and near:
            same = min(near, key=lambda pair: pair[0])[1]
            if same.length_m and abs(same.length_m / fish.length_m - 1) < SAME_LENGTH_SHARE:
                yield same.track_id


def _at_cut(store: PenWriter, source_id: int, cut_ns: int) -> Iterator[_AtCut]:
    for track, _, _ in store.tracks(source_id, from_ns=max(0, cut_ns - NEAR_CUT_NS)):
        if track.points["time_ns"][0] > cut_ns + NEAR_CUT_NS:
            return
        if not np.isfinite(track.points["x"] + track.points["y"]).all():
            continue
        away_ns = np.abs(track.points["time_ns"] - cut_ns)
        near = track.points[away_ns <= away_ns.min() + NEAR_CUT_NS]
        place, seconds = near[:1].copy(), (near["time_ns"] - cut_ns) / NS_PER_S
        for axis in "xy":
            place[axis] = np.polyfit(seconds, near[axis], min(1, len(near) - 1))[-1]
        size = store.length_and_mass(source_id, track.track_id)
        yield _AtCut(track.track_id, size[0] if size else None, place)
