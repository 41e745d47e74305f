"""The evidence for each source's clock, the user's corrections, and the anchors that follow from them."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_IS_LIVE = "fingerprint GLOB 'stream:*'"


class Correction(NamedTuple):
    """Kept by path, so that it outlives the recount of a file that has grown."""

    start: str | None = None  # as the user gave it
    offset_ns: int = 0  # from that start; with none, from the source's own clock
    is_unknown: bool = False


class Evidence(NamedTuple):
    path: str
    first_ns: int  # the span of its own times that is known
    last_ns: int
    stamp_ns: int | None = None  # the time of its zero, by its own account
    stamp_origin: str | None = None
    is_live: bool = False


class Placing(NamedTuple):
    utc_ns: int | None = None  # of its zero
    origin: str | None = None
    is_floating: bool = False  # a wall-clock time in no known zone, held as if it were UTC
    doubt: str | None = None  # why it has no clock, or why its clock may be wrong


class Kind(NamedTuple):
    """The sources whose clocks are alike."""

    origin: str | None
    is_floating: bool
    doubt: str | None
    sources: int
    first_path: str


def read_evidence(db: sqlite3.Connection) -> dict[int, Evidence]:
    """A source is stored with its own stamp as its anchor. From its first placing, `clocks` holds that."""
    query = f"""
        SELECT id, path, coalesce(first_ns, 0), coalesce(last_ns, 0),
            CASE WHEN clocks.source_id IS NULL THEN utc_ns ELSE stamp_ns END,
            CASE WHEN clocks.source_id IS NULL THEN origin ELSE stamp_origin END, {_IS_LIVE}
        FROM sources LEFT JOIN anchors ON anchors.source_id = id LEFT JOIN clocks ON clocks.source_id = id
        LEFT JOIN (
            SELECT source_id, min(start_ns) AS first_ns, max(end_ns) AS last_ns FROM effort GROUP BY source_id
        ) AS spans ON spans.source_id = id"""
    return {row[0]: Evidence._make(row[1:]) for row in db.execute(query)}


def read_placings(db: sqlite3.Connection) -> dict[int, Placing]:
    """Of the sources that have been placed."""
    query = (
        "SELECT source_id, utc_ns, origin, is_floating, doubt FROM clocks LEFT JOIN anchors USING (source_id)"
    )
    return {row[0]: Placing._make(row[1:]) for row in db.execute(query)}


def read_kinds(db: sqlite3.Connection) -> list[Kind]:
    """The commonest first."""
    query = """
        SELECT origin, coalesce(is_floating, 0), doubt, count(*), min(path)
        FROM sources LEFT JOIN anchors ON anchors.source_id = id LEFT JOIN clocks ON clocks.source_id = id
        GROUP BY 1, 2, 3 ORDER BY 4 DESC"""
    return [Kind(*row) for row in db.execute(query)]


def store_placings(db: sqlite3.Connection, placed: Iterable[tuple[int, Evidence, Placing]]) -> None:
    """Only those that have changed are written."""
    earlier = read_placings(db)
    for source_id, evidence, placing in placed:
        if earlier.get(source_id) == placing:
            continue
        row = source_id, evidence.stamp_ns, evidence.stamp_origin, placing.is_floating, placing.doubt
        db.execute("REPLACE INTO clocks VALUES (?, ?, ?, ?, ?)", row)
        if placing.utc_ns is None:
            db.execute("DELETE FROM anchors WHERE source_id = ?", [source_id])
        else:
            db.execute("REPLACE INTO anchors VALUES (?, ?, ?)", (source_id, placing.utc_ns, placing.origin))


def read_corrections(db: sqlite3.Connection) -> dict[str, Correction]:
    return {path: Correction(*rest) for path, *rest in db.execute("SELECT * FROM clock_corrections")}


def set_corrections(db: sqlite3.Connection, corrections: Mapping[str, Correction | None]) -> None:
    for path, correction in corrections.items():
        if correction is None:
            db.execute("DELETE FROM clock_corrections WHERE path = ?", [path])
        else:
            db.execute("REPLACE INTO clock_corrections VALUES (?, ?, ?, ?)", (path, *correction))


def read_anchors(db: sqlite3.Connection) -> NDArray[np.int64]:
    """Rows of source id and UTC ns."""
    return np.fromiter(db.execute("SELECT source_id, utc_ns FROM anchors"), np.dtype((np.int64, 2)))


def floating_sources(db: sqlite3.Connection) -> set[int]:
    """Those whose times are a wall clock's in no known zone. They must not be given out as UTC."""
    return {source_id for (source_id,) in db.execute("SELECT source_id FROM clocks WHERE is_floating")}


def live_sources(db: sqlite3.Connection) -> list[tuple[int, str, bool]]:
    """Id, name, and whether the user has corrected its clock."""
    corrected = "path IN (SELECT path FROM clock_corrections)"
    query = f"SELECT id, path, {corrected} FROM sources WHERE {_IS_LIVE}"
    return db.execute(query).fetchall()


def read_effort(db: sqlite3.Connection, only_live: bool = False) -> NDArray[np.int64]:
    """Rows of source id, start, end and usable, in the order in which they were stored."""
    live = f"WHERE source_id IN (SELECT id FROM sources WHERE {_IS_LIVE})" * only_live
    rows = db.execute(f"SELECT source_id, start_ns, end_ns, usable FROM effort {live} ORDER BY rowid")
    return np.fromiter(rows, np.dtype((np.int64, 4)))


def path_of(db: sqlite3.Connection, source_id: int) -> str:
    return str(db.execute("SELECT path FROM sources WHERE id = ?", [int(source_id)]).fetchone()[0])


def paths_stored_since(db: sqlite3.Connection, utc_ns: int) -> list[str]:
    """Of the sources that runs begun since then have worked on."""
    query = """
        SELECT path FROM sources WHERE id IN (
            SELECT source_id FROM segments JOIN runs ON runs.id = run_id WHERE started_utc_ns >= ?)"""
    return [path for (path,) in db.execute(query, [utc_ns])]
