"""A sequence's fish, frame by frame, as the formats for tracks want them."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.arrays import Array
from fish_core.tracks import POINT
from fish_report.exports.boxes import outline_boxes, visible_boxes
from fish_report.exports.job import ExportJob
from fish_report.exports.sequences import Sequence
from fish_report.exports.track_facts import TrackFacts, facts_of, is_left_out
from fish_report.ledger import PenLedger
from fish_runtime.store.reader import unpacked_points
from fish_runtime.store.sighting_rows import WholeTrack, last_track_id, one_point, whole_tracks

MARKER_PX = 24.0  # the side of the box of an added fish whose size is not known
USUAL_DEPTH = 0.25  # over the length, where only a snout and a fork were followed
WITH_FINS = 1.2  # over the depth of the trunk, on labelled footage
SMALLEST_PX = 0.1
BATCH_BYTES = 1_000_000  # of stored tracks. A node's one sequence may be a whole season

_Shown = tuple[WholeTrack, np.void | None]  # with its row of the ledger


class Sightings(NamedTuple):
    """All the boxes of some frames, in the order of frames and then of tracks."""

    frames: NDArray[np.int64]
    times_ns: NDArray[np.int64]
    boxes: Array  # left, top, right and bottom, from the picture's corner
    owners: NDArray[np.intp]  # each box's place in `tracks`
    tracks: list[TrackFacts]
    outlines: dict[int, Array]  # by the box's place, where a pen's fish was fitted. NaN where not known


def sightings(job: ExportJob, sequence: Sequence) -> Iterator[Sightings]:
    """In batches, none of which is empty."""
    size = sequence.source.size or (math.inf, math.inf)
    shown = heapq.merge(_followed(job, sequence), _added(job, sequence), key=lambda each: each[0].start_ns)
    for batch, from_ns, until_ns in _batches(shown):
        points, owners = _as_drawn(job, [track for track, _ in batch])
        supports = np.bincount(owners, points["support"]) / np.bincount(owners)
        tracks = [facts_of(job, *each, mean) for each, mean in zip(batch, supports.tolist(), strict=True)]
        frames, times_ns, boxes = points["frame"], points["time_ns"], visible_boxes(points, size)
        if outlines := _outlines(tracks, owners, frames):
            boxes[list(outlines)] = outline_boxes(np.array([*outlines.values()]), boxes[list(outlines)], size)
        sides = boxes[:, 2:] - boxes[:, :2]
        is_seen = (np.minimum(*sides.T) >= SMALLEST_PX) & (np.maximum(*sides.T) < math.inf)
        order = np.lexsort((np.array([each.id for each in tracks])[owners], frames))
        if len(order := order[(is_seen & (from_ns <= times_ns) & (times_ns < until_ns))[order]]):
            frames, owners = frames[order], owners[order]
            yield Sightings(
                frames, times_ns[order], boxes[order], owners, tracks, _outlines(tracks, owners, frames)
            )


def _batches(shown: Iterable[_Shown]) -> Iterator[tuple[list[_Shown], int, int]]:
    """Spans of time that abut, each with all the tracks that reach into it."""
    batch: list[_Shown] = []
    from_ns, size_bytes = np.iinfo(np.int64).min, 0
    for track, row in shown:
        if size_bytes >= BATCH_BYTES:
            yield batch, from_ns, track.start_ns
            from_ns, size_bytes = track.start_ns, 0
            batch = [each for each in batch if each[0].end_ns >= from_ns]
        batch.append((track, row))
        size_bytes += len(track.points) + len(track.outlines)
    if batch:
        yield batch, from_ns, np.iinfo(np.int64).max


def _followed(job: ExportJob, sequence: Sequence) -> Iterator[_Shown]:
    ledger, rows, source_id = job.ledger, job.ledger.rows, sequence.source.id
    for track in whole_tracks(job.db, source_id, sequence.run_id):
        index = ledger.index_of(*track.judged_in or (source_id, track.track_id))
        row = None if index is None else rows[index]
        if not is_left_out(job, track, row):
            yield track, row


def _added(job: ExportJob, sequence: Sequence) -> list[_Shown]:
    """A fish that only a reviewer found is a track of one frame, numbered after the machine's."""
    rows, source_id = job.ledger.added(), sequence.source.id
    found: list[_Shown] = []
    if not len(rows := rows[(rows["source_id"] == source_id) & (rows["track_id"] < 0)]):
        return found
    first_id = last_track_id(job.db, source_id, sequence.run_id) + 1
    for row in rows:
        track = one_point(first_id + len(found), *row[["frame", "time_ns", "x_px", "y_px"]].item())
        if bisect_right(sequence.span_ns, track.start_ns) == 1 and not is_left_out(job, track, row):
            job.note(
                "A fish that only a reviewer found has one box, which marks its place and not its outline."
            )
            found.append((track, row))
    return sorted(found, key=lambda each: each[0].start_ns)


def _as_drawn(job: ExportJob, tracks: list[WholeTrack]) -> tuple[NDArray[np.void], NDArray[np.intp]]:
    """All their points as `POINT`, each with an ellipse; and the place of each point's track."""
    parts, counts = [], []
    for point_format, alike in groupby(tracks, attrgetter("point_format")):
        packed = b"".join(blobs := [each.points for each in alike])
        stored = unpacked_points(packed, point_format)
        counts += [len(blob) * len(stored) // len(packed) for blob in blobs]
        if stored.dtype != POINT:
            parts.append(stored[list(POINT.names or ())].astype(POINT))
            continue
        parts.append(stored.copy())
        if not isinstance(job.ledger, PenLedger):
            # The counter's own ellipse is the trunk's, while people's boxes take in the fins.
            parts[-1]["half_depth"] *= WITH_FINS
    points = np.concatenate(parts) if parts[1:] else parts[0]
    np.copyto(points["half_depth"], USUAL_DEPTH * points["half_length"], where=np.isnan(points["half_depth"]))
    for name, unknown in (("half_length", MARKER_PX / 2), ("half_depth", MARKER_PX / 2), ("angle", 0)):
        np.copyto(points[name], unknown, where=np.isnan(points[name]))
    return points, np.repeat(np.arange(len(tracks)), counts)


def _outlines(
    tracks: list[TrackFacts], owners: NDArray[np.intp], frames: NDArray[np.int64]
) -> dict[int, Array]:
    if not any(each.outlines for each in tracks):
        return {}
    found = (
        tracks[at].outlines.get(frame) for at, frame in zip(owners.tolist(), frames.tolist(), strict=True)
    )
    return {place: outline for place, outline in enumerate(found) if outline is not None}
