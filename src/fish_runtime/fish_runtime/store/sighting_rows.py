"""Every track of one source with all its points, for the exports."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_runtime.pen.trails import OUTLINE
from fish_runtime.store.judged_legs import joined_tracks, judged_leg
from fish_runtime.store.reader import unpacked_points


class WholeTrack(NamedTuple):
    track_id: int
    points: NDArray[np.void]  # `POINT`
    outlines: NDArray[np.void]  # `OUTLINE`, of a pen's fish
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
    """Of one run, or of all."""
    query = """
        SELECT track_id, points, point_format, outlines, reason, is_open
        FROM tracks JOIN runs ON runs.id = run_id
        LEFT JOIN refusals USING (source_id, track_id) LEFT JOIN glimpses USING (source_id, track_id)
        WHERE source_id = :id AND (:run IS NULL OR run_id = :run) ORDER BY track_id"""
    joined = joined_tracks(db, source_id)
    for row in db.execute(query, {"id": source_id, "run": run_id}):
        outlines = np.frombuffer(row[3] or b"", OUTLINE)
        track = WholeTrack(row[0], unpacked_points(row[1], row[2]), outlines, row[4], bool(row[5]))
        if (
            track.track_id in joined
            and (leg := judged_leg(db, source_id, track.track_id)).key[0] != source_id
        ):
            track = track._replace(reason=leg.reason, judged_in=leg.key)
        yield track
