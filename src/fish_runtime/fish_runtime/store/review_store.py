"""Saves and reads reviews. They name a recording by its content, never by a key that a recount may reuse."""

import json
import math
import sqlite3
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from fish_runtime.store.ledger_rows import EDITION, latest_run
from fish_runtime.store.review_rows import NO_SOURCE, Edit, ReviewError, Scene, StoredEdit, Subject
from fish_runtime.store.schema import changing
from fish_runtime.store.spots import spots_at
from fish_runtime.store.writer import storable

__all__ = ["NO_SOURCE", "Edit", "ReviewError", "StoredEdit", "edits", "save_edit"]

_COLUMNS = (
    "who, when_utc_ns, fingerprint, opening, path, action, time_ns, frame, x_px, y_px, track_id, direction, "
    "species, note, details, undoes, follows, scene"
)
_CROSSING = """
    SELECT time_ns, frame, x_px, y_px, CASE direction WHEN 'upstream' THEN 1 ELSE -1 END, {counted},
        length_px, speed_px_s, metres_per_px FROM {table} WHERE source_id = :source AND track_id = :track"""
_SUBJECT = " UNION ALL ".join(
    [
        _CROSSING.format(table="passages", counted=1),
        _CROSSING.format(table="refused_crossings", counted=0),
        """SELECT time_ns, frame, x_px, y_px, 0, 0, NULL, NULL, NULL FROM glimpses
        WHERE source_id = :source AND track_id = :track AND x_px + y_px IS NOT NULL""",
    ]
)
_SAME_MOMENT_NS = 1_000_000  # a page's numbers cannot hold every nanosecond since 1970


def save_edit(folder: Path, edit: Edit, who: str, edition: str | None = None) -> StoredEdit:
    """On the disk when it returns, also during a run. `edition` is that of the source as it was shown."""
    edit.check()
    if not (name := _name(who)):
        raise ReviewError("The edit has no reviewer. Give your name.")
    with changing(folder) as db:
        row = (
            name,
            time.time_ns(),
            *_recording_of(db, edit, edition),
            edit.action,
            int(edit.time_ns),
            int(edit.frame),
            float(edit.x_px),
            float(edit.y_px),
            _plain(edit.track_id),
            edit.direction,
            _name(edit.species),
            storable(edit.note) if edit.note else None,
            json.dumps(dict(edit.details), default=lambda array: array.tolist()),
            _plain(edit.undoes),
            _plain(edit.follows),
            _packed(_scene_of(db, edit)),
        )
        into = f"INSERT INTO reviews ({_COLUMNS}) VALUES (?{', ?' * (len(row) - 1)})"
        return edits(db, from_id=db.execute(into, row).lastrowid or 0)[0]


def edits(db: sqlite3.Connection, from_id: int = 0) -> list[StoredEdit]:
    """In the order in which they were made, undone ones too."""

    @cache
    def source_now(fingerprint: str, opening: str | None, path: str, had_twin: bool) -> int:
        query = "SELECT id, fingerprint, path FROM sources WHERE fingerprint = ? OR opening = ?"
        alike = db.execute(query, (fingerprint, opening)).fetchall()
        same = [each for each in alike if each[1] == fingerprint]
        grown = [each for each in alike if each[2] == path]
        grown_and_renamed = alike if len(alike) == 1 and not had_twin else []
        return next((each[0] for each in (*same, *grown, *grown_and_renamed)), NO_SOURCE)

    stored = []
    for row in db.execute(f"SELECT id, {_COLUMNS} FROM reviews WHERE id >= ? ORDER BY id", [from_id]):
        edit_id, who, when_ns, fingerprint, opening, path, action, *said, details, undoes, follows, seen = row
        scene = _unpacked(seen)
        edit = Edit(action, source_now(fingerprint, opening, path, scene.has_twin), *said)
        edit = replace(edit, details=json.loads(details), undoes=undoes, follows=follows)
        stored.append(StoredEdit(edit_id, who, when_ns, edit, path, scene))
    return stored


def _recording_of(db: sqlite3.Connection, edit: Edit, edition: str | None) -> tuple[Any, ...]:
    if edit.undoes is not None:
        query = "SELECT fingerprint, opening, path FROM reviews WHERE id = ?"
        if not (row := db.execute(query, [int(edit.undoes)]).fetchone()):
            raise ReviewError(f"There is no edit {edit.undoes} to undo. Reload the review.")
        return tuple(row)
    query = f"SELECT {EDITION}, fingerprint, opening, path FROM sources WHERE id = ?"
    row = db.execute(query, [int(edit.source_id)]).fetchone()
    if not row or edition not in (None, row[0]):
        raise ReviewError("The recording has been counted again since it was shown. Reload the review.")
    return tuple(row[1:])


def _scene_of(db: sqlite3.Connection, edit: Edit) -> Scene:
    query = f"""
        SELECT {EDITION},
            EXISTS (SELECT 1 FROM sources twin WHERE opening = sources.opening AND id != sources.id)
        FROM sources WHERE id = ?"""
    source_id = int(edit.source_id)
    edition, has_twin = db.execute(query, [source_id]).fetchone() or ("", True)
    subject = None if edit.action in ("add", "undo") else _subject_of(db, edit)
    places = {}
    if subject:
        places = {each.track_id: (each.x, each.y) for each in spots_at(db, source_id, subject.time_ns)}
    elif edit.action == "add":
        spots = spots_at(db, source_id, int(edit.time_ns))
        places = {each.track_id: (each.x, each.y) for each in spots if each.is_result}
    own = places.pop(edit.track_id, None) if subject and edit.track_id is not None else None
    upstream = latest_run(db).settings.get("upstream", "")
    return Scene(edition, subject, list(places.values()), bool(has_twin), own, upstream)


def _subject_of(db: sqlite3.Connection, edit: Edit) -> Subject | None:
    """A track's id is believed only if the track is where the edit says."""
    source_id = int(edit.source_id)
    if not (row := db.execute(_SUBJECT, {"source": source_id, "track": _plain(edit.track_id)}).fetchone()):
        return None
    subject, place = Subject(*row), (edit.x_px, edit.y_px)
    if abs(subject.time_ns - edit.time_ns) < _SAME_MOMENT_NS and math.dist(row[2:4], place) < 1:
        return subject
    if edit.action in ("measure", "landmarks") and edit.frame == subject.frame:
        return subject  # clicks give a middle of their own, and a fish in a still has no outline to be inside
    nearest = min(
        ((each.distance_to(*place), each.track_id) for each in spots_at(db, source_id, int(edit.time_ns))),
        default=(math.inf, None),
    )
    return subject if nearest[0] <= 1 and nearest[1] == edit.track_id else None


def _packed(scene: Scene) -> str:
    return json.dumps({**scene._asdict(), "subject": scene.subject and scene.subject._asdict()})


def _unpacked(text: str) -> Scene:
    scene = json.loads(text)
    return Scene(**{**scene, "subject": scene["subject"] and Subject(**scene["subject"])})


def _name(text: str | None) -> str | None:
    return storable(" ".join((text or "").split())) or None


def _plain(number: int | None) -> int | None:
    """SQLite would store one of NumPy's integers as bytes."""
    return None if number is None else int(number)
