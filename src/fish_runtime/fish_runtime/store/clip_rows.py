"""What cutting a clip needs of results.db."""

import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

from fish_core.arrays import Array
from fish_core.errors import StoreError
from fish_core.tracks import Track
from fish_runtime.reused_names import path_on_disk
from fish_runtime.store.pen_reader import PenReader
from fish_runtime.store.pen_rows import unpacked_posture
from fish_runtime.store.reader import unpacked_points


class Origin(NamedTuple):
    """Where a source's pictures came from."""

    fingerprint: str
    path: str
    assumed_fps: float | None
    is_pen: bool
    setup: dict[str, Any]
    cautions: list[str]

    @property
    def is_live(self) -> bool:
        return self.fingerprint.startswith("stream:")


class TrackFacts(NamedTuple):
    track: Track
    outline: Array | None  # as fitted at its best view, in the left picture
    time_ns: int | None  # of its crossing or its best view
    direction: str | None
    reason: str | None
    fork_length_m: float | None
    mass_kg: float | None


def origin_of(db: sqlite3.Connection, source_id: int) -> Origin:
    query = """
        SELECT fingerprint, path, assumed_fps, (SELECT job = 'measure' FROM runs) FROM sources WHERE id = ?"""
    if not (row := db.execute(query, [source_id]).fetchone()):
        raise StoreError(f"The results hold no recording {source_id}. It may have been counted again.")
    pen = PenReader(db)
    return Origin(
        row[0], path_on_disk(row[1]), row[2], bool(row[3]), pen.setup(source_id), pen.cautions(source_id)
    )


def track_facts(db: sqlite3.Connection, source_id: int, track_id: int) -> TrackFacts:
    query = """
        SELECT points, point_format, posture,
            coalesce(passages.time_ns, refused_crossings.time_ns, glimpses.time_ns),
            passages.direction, reason, fork_length_m, mass_kg
        FROM tracks JOIN runs ON runs.id = run_id
        LEFT JOIN passages USING (source_id, track_id) LEFT JOIN refusals USING (source_id, track_id)
        LEFT JOIN refused_crossings USING (source_id, track_id)
        LEFT JOIN glimpses USING (source_id, track_id) LEFT JOIN fish USING (source_id, track_id)
        WHERE source_id = ? AND track_id = ?"""
    if not (row := db.execute(query, (source_id, track_id)).fetchone()):
        raise StoreError(f"The results hold no track {track_id} there. It may have been counted again.")
    outline = unpacked_posture(row[2]).pixels[0] if row[2] else None
    return TrackFacts(Track(track_id, unpacked_points(row[0], row[1])), outline, *row[3:])


def tracks_with_results(db: sqlite3.Connection, source_id: int, set_aside: bool) -> list[int]:
    """The passages and measured fish, in the order in which they came into view."""
    query = """
        SELECT track_id FROM tracks WHERE source_id = :id AND track_id IN (
            SELECT track_id FROM passages WHERE source_id = :id
            UNION SELECT track_id FROM fish WHERE source_id = :id
            UNION SELECT track_id FROM refusals WHERE source_id = :id AND :set_aside)
        ORDER BY start_ns, track_id"""
    return [track_id for (track_id,) in db.execute(query, {"id": source_id, "set_aside": set_aside})]


def times_of_view(db: sqlite3.Connection, source_id: int, frame: int) -> list[int]:
    """Of best views with this frame number. A node counts its frames afresh at each start."""
    query = "SELECT DISTINCT time_ns FROM glimpses WHERE source_id = ? AND frame = ?"
    return [time_ns for (time_ns,) in db.execute(query, (source_id, frame))]


def places_seen(db: sqlite3.Connection, fingerprint: str) -> list[Path]:
    """Wherever `count` has met this recording."""
    query = "SELECT files.path FROM files JOIN sources ON id = source_id WHERE fingerprint = ?"
    return [Path(path) for (path,) in db.execute(query, [fingerprint])]
