"""What a ladder's report reads besides the passages."""

import sqlite3
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fish_runtime.store.reader import unpacked_points

Key = tuple[int, int]  # a source's id and a track's


def problems(db: sqlite3.Connection) -> dict[int, str]:
    """By source: why it could not be read to its end."""
    return dict(db.execute("SELECT source_id, problem FROM segments WHERE problem IS NOT NULL"))


def reasons_set_aside(db: sqlite3.Connection) -> list[tuple[str, int]]:
    return db.execute("SELECT reason, count(*) FROM refusals GROUP BY 1 ORDER BY 2 DESC, 1").fetchall()


class Paths:
    """Whole paths of fish, followed through recordings that abut."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        query = "SELECT source_id, track_id, next_source_id, next_track_id, shift_ns FROM track_joins"
        self._next = {row[:2]: (row[2:4], row[4]) for row in db.execute(query)}
        self._previous = {later: key for key, (later, _) in self._next.items()}

    def without_verdict(self) -> list[Key]:
        """The first track of each path that neither passed nor was set aside."""
        query = """
            SELECT source_id, track_id FROM tracks EXCEPT SELECT source_id, track_id FROM passages
            EXCEPT SELECT source_id, track_id FROM refusals ORDER BY 1, 2"""
        unfinished = set(self._db.execute("SELECT source_id, track_id FROM tracks WHERE is_open"))
        keys = dict.fromkeys(key for key in self._db.execute(query) if key not in unfinished)
        return [
            key
            for key in keys
            if key not in self._previous and (key not in self._next or keys.keys() >= set(self._legs(key)))
        ]

    def points(self, key: Key) -> NDArray[np.void] | None:
        """Of the path that this track is a part of, timed from its first recording's start."""
        while key in self._previous:
            key = self._previous[key]
        query = """
            SELECT points, point_format FROM tracks JOIN runs ON runs.id = run_id
            WHERE source_id = ? AND track_id = ?"""
        legs, offset_ns = [], 0
        for leg in self._legs(key):
            if (row := self._db.execute(query, leg).fetchone()) is None:
                return None
            legs.append(unpacked_points(*row).copy())
            legs[-1]["time_ns"] += offset_ns
            offset_ns += self._next.get(leg, (leg, 0))[1]
        return np.concatenate(legs) if legs[1:] else legs[0]

    def _legs(self, key: Key) -> Iterable[Key]:
        yield key
        while key in self._next:
            yield (key := self._next[key][0])
