"""The tables, and how a results.db is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fish_core.errors import StoreError

FILE_NAME = "results.db"
APPLICATION_ID = int.from_bytes(b"FISH", "big")
VERSION = 2

_FORMAT_1 = f"""
CREATE TABLE sites (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    site_id INTEGER NOT NULL REFERENCES sites,
    job TEXT NOT NULL,
    started_utc_ns INTEGER NOT NULL,
    settings TEXT NOT NULL,
    versions TEXT NOT NULL,
    point_format TEXT NOT NULL
);
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    site_id INTEGER NOT NULL REFERENCES sites,
    fingerprint TEXT NOT NULL UNIQUE,
    path TEXT NOT NULL,
    opening TEXT,
    assumed_fps REAL
);
CREATE INDEX sources_by_path ON sources (path);
CREATE TABLE anchors (
    source_id INTEGER PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    utc_ns INTEGER NOT NULL,
    origin TEXT NOT NULL
);
CREATE TABLE segments (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    run_id INTEGER NOT NULL REFERENCES runs,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER,
    frames INTEGER NOT NULL,
    width_px INTEGER NOT NULL,
    height_px INTEGER NOT NULL,
    problem TEXT,
    PRIMARY KEY (source_id, start_ns)
);
CREATE TABLE effort (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    run_id INTEGER NOT NULL REFERENCES runs,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL CHECK (end_ns > start_ns),
    usable INTEGER NOT NULL
);
CREATE INDEX effort_by_end ON effort (source_id, end_ns);
CREATE TABLE tracks (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    track_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL REFERENCES runs,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    is_open INTEGER NOT NULL,
    points BLOB NOT NULL,
    PRIMARY KEY (source_id, track_id)
);
CREATE INDEX tracks_by_start ON tracks (source_id, start_ns, track_id);
CREATE INDEX open_tracks ON tracks (source_id) WHERE is_open;
CREATE TABLE passages (
    source_id INTEGER NOT NULL,
    track_id INTEGER NOT NULL,
    direction TEXT NOT NULL CHECK (direction IN ('upstream', 'downstream')),
    frame INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    x_px REAL NOT NULL,
    y_px REAL NOT NULL,
    length_px REAL NOT NULL,
    speed_px_s REAL NOT NULL,
    metres_per_px REAL,
    PRIMARY KEY (source_id, track_id),
    FOREIGN KEY (source_id, track_id) REFERENCES tracks ON DELETE CASCADE
);
CREATE TABLE refusals (
    source_id INTEGER NOT NULL,
    track_id INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (source_id, track_id),
    FOREIGN KEY (source_id, track_id) REFERENCES tracks ON DELETE CASCADE
);
CREATE TABLE outputs (name TEXT NOT NULL, fingerprint TEXT NOT NULL, PRIMARY KEY (name, fingerprint));
PRAGMA application_id = {APPLICATION_ID};
"""

# It only adds tables, so a reader can stand empty ones in for them and leave an older file untouched.
_FORMAT_2 = """
CREATE TABLE models (
    run_id INTEGER PRIMARY KEY REFERENCES runs,
    calibration TEXT NOT NULL,
    mass_error REAL,
    mass_uses_depth INTEGER NOT NULL,
    usual_depth REAL
);
CREATE TABLE setups (source_id INTEGER PRIMARY KEY REFERENCES sources ON DELETE CASCADE, setup TEXT NOT NULL);
CREATE TABLE cautions (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    name TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (source_id, name)
);
CREATE TABLE samplings (name TEXT NOT NULL PRIMARY KEY, is_open INTEGER NOT NULL);
CREATE TABLE sampled (
    source_id INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    sampling TEXT REFERENCES samplings,
    usable_ns INTEGER NOT NULL,
    unusable_ns INTEGER NOT NULL,
    UNIQUE (source_id, sampling)
);
CREATE TABLE glimpses (
    source_id INTEGER NOT NULL,
    track_id INTEGER NOT NULL,
    frame INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    x_px REAL,
    y_px REAL,
    depth_m REAL,
    sampling TEXT REFERENCES samplings,
    timing_error REAL NOT NULL,
    posture BLOB,
    outlines BLOB NOT NULL,
    PRIMARY KEY (source_id, track_id),
    FOREIGN KEY (source_id, track_id) REFERENCES tracks ON DELETE CASCADE
);
CREATE TABLE fish (
    source_id INTEGER NOT NULL,
    track_id INTEGER NOT NULL,
    fork_length_m REAL NOT NULL,
    fork_length_sd_m REAL,
    standard_length_m REAL,
    standard_length_sd_m REAL,
    body_depth_m REAL,
    body_depth_sd_m REAL,
    mass_kg REAL,
    mass_sd_kg REAL,
    calibration_error REAL,
    range_m REAL NOT NULL,
    chance REAL NOT NULL CHECK (chance > 0),
    views INTEGER NOT NULL,
    truss TEXT NOT NULL,
    PRIMARY KEY (source_id, track_id),
    FOREIGN KEY (source_id, track_id) REFERENCES tracks ON DELETE CASCADE
);
"""
_FORMATS = (_FORMAT_1, _FORMAT_2)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the system's and SQLite's refusals into one line. Mistakes in our own SQL are left alone."""
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except (OSError, sqlite3.OperationalError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StoreError(
            f"{path}: cannot be written ({cause}). Check that the folder is writable and has room, "
            "and that no other program holds the file open; then run again."
        ) from error
    except sqlite3.DatabaseError as error:
        raise StoreError(f"{path}: is damaged or not ours ({error}). Choose another --out folder.") from error


def connect(folder: Path, create: bool) -> sqlite3.Connection:
    """Transactions are explicit. A file that is not ours, or is too new, is left untouched.

    With `create`, which is for the writer, an older format is brought up to date, all or nothing.
    """
    path = folder / FILE_NAME
    if not create and not path.is_file():
        raise StoreError(f"{folder}: holds no {FILE_NAME}. Give the --out folder of an earlier run.")
    with explained(path):
        db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
        try:
            _prepare(db, path, create)
        except BaseException:
            db.close()
            raise
    return db


def _prepare(db: sqlite3.Connection, path: Path, create: bool) -> None:
    is_new = create and not db.execute("SELECT 1 FROM sqlite_master").fetchone()
    if not is_new and db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise StoreError(f"{path}: was not written by fishgauge. Choose another --out folder.")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
        raise StoreError(f"{path}: is from a newer fishgauge (format {version}). Upgrade to use it.")
    db.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")
    missing = "".join(_FORMATS[version:])
    if missing and create:
        db.executescript(
            f"PRAGMA journal_mode = WAL; BEGIN; {missing} PRAGMA user_version = {VERSION}; COMMIT;"
        )
    elif missing:
        db.executescript(missing.replace("CREATE TABLE", "CREATE TEMP TABLE"))
