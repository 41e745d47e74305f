"""Every track of one source with all its points, for the exports."""

import json
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fish_runtime.store.judged_legs import joined_tracks, judged_leg

_PLACE = np.dtype([("frame", "<i8"), ("time_ns", "<i8"), ("x", "<f8"), ("y", "<f8")])
_OF_THE_RUN = "source_id = :id AND (:run IS NULL OR run_id = :run)"


class WholeTrack(NamedTuple):
    """Its arrays are still packed, as many tracks are much quicker to unpack together."""

    track_id: int
    start_ns: int
    end_ns: int
    points: bytes
    point_format: str
    outlines: bytes  # `OUTLINE` records, of a pen's fish
    reason: str | None  # why it was set aside
    is_open: bool
    judged_in: tuple[int, int] | None = None  # the source and track with its verdict, if in another file


class Stint(NamedTuple):
    """One run's part of a source. A node numbers its frames afresh at each start."""

    run_id: int
    start_ns: int


def stints(db: sqlite3.Connection, source_id: int) -> list[Stint]:
    query = """
        SELECT run_id, min(start_ns) FROM (
            SELECT run_id, start_ns FROM effort WHERE source_id = :id
            UNION ALL SELECT run_id, start_ns FROM tracks WHERE source_id = :id)
        GROUP BY 1 ORDER BY 2"""
    return [Stint(*row) for row in db.execute(query, {"id": source_id})]


def whole_tracks(db: sqlite3.Connection, source_id: int, run_id: int | None) -> Iterator[WholeTrack]:
    """Of one run, or of all, in the order in which they start."""
    query = f"""
        SELECT track_id, start_ns, end_ns, points, point_format, coalesce(outlines, x''), reason, is_open
        FROM tracks JOIN runs ON runs.id = run_id
        LEFT JOIN refusals USING (source_id, track_id) LEFT JOIN glimpses USING (source_id, track_id)
        WHERE {_OF_THE_RUN} ORDER BY start_ns"""
    joined = joined_tracks(db, source_id)
    for row in db.execute(query, {"id": source_id, "run": run_id}):
        track = WholeTrack(*row)
        if (
            track.track_id in joined
            and (leg := judged_leg(db, source_id, track.track_id)).key[0] != source_id
        ):
            track = track._replace(reason=leg.reason, judged_in=leg.key)
        yield track


def last_track_id(db: sqlite3.Connection, source_id: int, run_id: int | None) -> int:
    """Of those that `whole_tracks` gives; 0 if there are none."""
    query = f"SELECT max(track_id) FROM tracks WHERE {_OF_THE_RUN}"
    return db.execute(query, {"id": source_id, "run": run_id}).fetchone()[0] or 0


def one_point(track_id: int, frame: int, time_ns: int, x: float, y: float) -> WholeTrack:
    """The track of a fish of which only a place is known."""
    packed = np.array((frame, time_ns, x, y), _PLACE).tobytes()
    return WholeTrack(track_id, time_ns, time_ns, packed, json.dumps(_PLACE.descr), b"", None, False)
