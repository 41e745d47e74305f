"""A fish that swims from one file into the next has a track in each, and its verdict on one of them."""

import sqlite3
from typing import NamedTuple

_JUDGED = """
    WITH RECURSIVE
        later(source_id, track_id) AS (VALUES (:source, :track) UNION
            SELECT next_source_id, next_track_id FROM later JOIN track_joins USING (source_id, track_id)),
        earlier(next_source_id, next_track_id) AS (VALUES (:source, :track) UNION
            SELECT source_id, track_id FROM earlier JOIN track_joins USING (next_source_id, next_track_id))
    SELECT source_id, track_id, passages.direction IS NOT NULL, reason
    FROM (SELECT * FROM later UNION SELECT * FROM earlier) AS legs
    LEFT JOIN passages USING (source_id, track_id) LEFT JOIN refusals USING (source_id, track_id)
    LEFT JOIN refused_crossings AS crossing USING (source_id, track_id)
    WHERE passages.direction IS NOT NULL OR reason IS NOT NULL
    ORDER BY crossing.time_ns IS NULL"""


class JudgedLeg(NamedTuple):
    key: tuple[int, int]  # the source's id and the track's
    is_passage: bool = False
    reason: str | None = None  # why it was set aside


def judged_leg(db: sqlite3.Connection, source_id: int, track_id: int) -> JudgedLeg:
    """The track itself, if no leg of its path has a verdict."""
    row = db.execute(_JUDGED, {"source": source_id, "track": track_id}).fetchone()
    return JudgedLeg(row[:2], bool(row[2]), row[3]) if row else JudgedLeg((source_id, track_id))


def joined_tracks(db: sqlite3.Connection, source_id: int) -> set[int]:
    """Those that go on from, or into, another file."""
    query = """
        SELECT track_id FROM track_joins WHERE source_id = :id
        UNION SELECT next_track_id FROM track_joins WHERE next_source_id = :id"""
    return {track_id for (track_id,) in db.execute(query, {"id": source_id})}
