"""What the writer keeps about an archive: its files, their blocks, and the tracks that span them."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.errors import StoreError
from fish_core.results import Passage, Refusal
from fish_core.sources import Survey
from fish_runtime.store.reader import SOURCES, StoredSource, unpacked_points
from fish_runtime.store.schema import FILE_NAME, VERSION, connect, explained
from fish_runtime.store.writer import Run, Writer, locked

TrackKey = tuple[int, int]  # the source's id, and the track's

_POINTS = "FROM tracks JOIN runs ON runs.id = run_id"
_NEXT = "SELECT next_source_id, next_track_id, shift_ns FROM track_joins WHERE source_id = ? AND track_id = ?"
_PREVIOUS = "SELECT source_id, track_id FROM track_joins WHERE next_source_id = ? AND next_track_id = ?"


class Leg(NamedTuple):
    """One recording's part of a fish's path."""

    key: TrackKey
    points: NDArray[np.void]
    offset_ns: int  # of that recording's start


class StoredPiece(NamedTuple):
    source: StoredSource
    survey: Survey
    block: str | None


@contextmanager
def known_files(folder: Path) -> Iterator[Callable[[str, str], tuple[str, Survey] | None] | None]:
    """From a path and stamp, the fingerprint and survey of a file that has not changed since it was counted.

    It has a connection of its own, for another thread than the writer's.
    """
    query = """
        SELECT fingerprint, survey FROM files JOIN sources ON id = source_id JOIN pieces USING (source_id)
        WHERE files.path = ? AND stamp = ?"""

    def known(path: str, stamp: str) -> tuple[str, Survey] | None:
        with explained(folder / FILE_NAME):
            rows = db.execute(query, (path, stamp)).fetchall()
        return (rows[0][0], Survey(**json.loads(rows[0][1]))) if rows else None

    try:
        db = connect(folder, create=False)
    except StoreError:  # there is none yet, or the writer will say what is wrong with it
        db = sqlite3.connect(":memory:")
    with closing(db):
        yield known if db.execute("PRAGMA user_version").fetchone()[0] == VERSION else None


class ArchiveWriter(Writer):
    def pieces(self) -> Iterator[StoredPiece]:
        query = """
            SELECT id, fingerprint, path, opening, assumed_fps, survey, block
            FROM pieces JOIN sources ON id = source_id"""
        for *source, survey, block in self._db.execute(query):
            yield StoredPiece(StoredSource(*source), Survey(**json.loads(survey)), block)

    def unsurveyed(self) -> list[StoredSource]:
        """The recordings that were counted before pieces were kept, and have not been given since."""
        query = f"{SOURCES} WHERE opening IS NOT NULL AND id NOT IN (SELECT source_id FROM pieces)"
        return [StoredSource(*row) for row in self._db.execute(query)]

    def add_piece(self, source_id: int, survey: Survey, block: str | None) -> None:
        """`block` is the key of the one that its results were made in."""
        self.add_survey(source_id, survey, block)
        self._db.execute("DELETE FROM source_detections WHERE source_id = ?", [source_id])
        if survey.detections:
            self._insert("source_detections VALUES (?, ?)", (source_id, survey.detections))
        self._db.execute("UPDATE sources SET assumed_fps = ? WHERE id = ?", (survey.assumed_fps, source_id))

    def add_file(self, path: str, stamp: str, source_id: int) -> None:
        self._db.execute("REPLACE INTO files VALUES (?, ?, ?)", (path, stamp, source_id))

    def paths_of(self, source_id: int) -> list[str]:
        """Wherever it has been seen."""
        query = "SELECT path FROM files WHERE source_id = :id UNION SELECT path FROM sources WHERE id = :id"
        return [path for (path,) in self._db.execute(query, {"id": source_id})]

    def is_smooth_cut(self, earlier: str, later: str) -> bool | None:
        """By fingerprints. None if the pictures have not been compared."""
        query = "SELECT is_smooth FROM cuts WHERE earlier = ? AND later = ?"
        row = self._db.execute(query, (earlier, later)).fetchone()
        return bool(row[0]) if row else None

    def add_cut(self, earlier: str, later: str, is_smooth: bool) -> None:
        self._db.execute("REPLACE INTO cuts VALUES (?, ?, ?)", (earlier, later, is_smooth))

    def picture_size(self, source_id: int) -> tuple[int, int]:
        return max(((each.width_px, each.height_px) for each in self.segments(source_id)), default=(0, 0))

    def add_arrival(self, key: TrackKey, points: NDArray[np.void]) -> None:
        """A track that may go on from the block before, with its points in the overlap, if it has any."""
        self._insert("arrivals VALUES (?, ?, ?)", (*key, points.tobytes()))

    def arrivals(self, source_id: int) -> list[tuple[TrackKey, NDArray[np.void]]]:
        """Their times are from the block's start, and so below 0."""
        query = f"""
            SELECT track_id, arrivals.points, point_format {_POINTS} JOIN arrivals USING (source_id, track_id)
            WHERE source_id = ? ORDER BY track_id"""
        rows = self._db.execute(query, [source_id])
        return [((source_id, track_id), unpacked_points(*packed)) for track_id, *packed in rows]

    def ends(self, source_id: int, from_ns: int) -> list[TrackKey]:
        """The tracks that end at `from_ns` or later, and go on in no other."""
        query = """
            SELECT source_id, track_id FROM tracks LEFT JOIN track_joins USING (source_id, track_id)
            WHERE source_id = ? AND end_ns >= ? AND shift_ns IS NULL ORDER BY track_id"""
        return self._db.execute(query, (source_id, from_ns)).fetchall()

    def add_join(self, key: TrackKey, goes_on_as: TrackKey, shift_ns: int) -> None:
        """`shift_ns` is how much later the second's recording starts. A track keeps its first join."""
        row = (*key, *goes_on_as, shift_ns)
        self._db.execute("INSERT OR IGNORE INTO track_joins VALUES (?, ?, ?, ?, ?)", row)

    def legs(self, key: TrackKey) -> list[Leg]:
        """The whole path that this track is a part of, timed from its first recording's start."""
        while previous := self._db.execute(_PREVIOUS, key).fetchone():
            key = previous
        query = f"SELECT points, point_format {_POINTS} WHERE source_id = ? AND track_id = ?"
        legs, offset_ns = [], 0
        while True:
            legs.append(Leg(key, unpacked_points(*self._db.execute(query, key).fetchone()), offset_ns))
            if not (then := self._db.execute(_NEXT, key).fetchone()):
                return legs
            key, offset_ns = then[:2], offset_ns + then[2]

    def joined_to(self, source_ids: Collection[int]) -> list[TrackKey]:
        """Other sources' tracks that are joined to those of these."""
        query = """
            SELECT next_source_id, next_track_id FROM track_joins WHERE source_id = :id
            UNION SELECT source_id, track_id FROM track_joins WHERE next_source_id = :id"""
        keys = (key for source_id in source_ids for key in self._db.execute(query, {"id": source_id}))
        return [key for key in keys if key[0] not in source_ids]

    def set_verdict(self, key: TrackKey, verdict: Passage | Refusal | None) -> None:
        for table in ("passages", "refusals"):
            self._db.execute(f"DELETE FROM {table} WHERE source_id = ? AND track_id = ?", key)
        self._add_verdict(*key, verdict)


@contextmanager
def write_archive(folder: Path, run: Run) -> Iterator[ArchiveWriter]:
    """As `write_results`."""
    with locked(folder) as db:
        yield ArchiveWriter(db, folder, run)
