"""What the user has said of a site or pen: its facts, and the tables that go with it."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fish_core.moments import to_ns, zone_named
from fish_runtime.settings import RecordingMode
from fish_runtime.store.reader import Reader

SITE_TABLES = ("outages", "hand_counts", "stock", "temperatures")


class HandCount(NamedTuple):
    start_ns: int
    end_ns: int
    upstream: int
    downstream: int | None = None
    species: str | None = None


@dataclass(frozen=True)
class Site:
    """Times are UTC ns. With no zone stated, a time that had no offset is held as if it were UTC."""

    name: str
    job: Literal["count", "measure"] | None = None
    latitude: float | None = None
    longitude: float | None = None
    zone: tzinfo = field(default_factory=lambda: zone_named("UTC"))  # `str` gives its name
    zone_stated: bool = False
    recording: RecordingMode | None = None
    outages: list[tuple[int, int]] = field(default_factory=list)
    hand_counts: list[HandCount] = field(default_factory=list)
    stock: list[tuple[date, int]] = field(default_factory=list)
    temperatures: list[tuple[date, float]] = field(default_factory=list)  # each day's mean, in °C
    length_classes_mm: tuple[float, ...] = ()
    target_mass_g: float | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)  # as stored, by their settings' names


def read_site(db: sqlite3.Connection) -> Site:
    facts = read_facts(db)
    zone = zone_named(facts.get("time_zone", "UTC"))

    def periods(table: str) -> list[tuple[Any, ...]]:
        """They are stored as typed, so that they move with the footage when the zone is corrected."""
        rows = [
            (*(to_ns(datetime.fromisoformat(text), zone) for text in row[:2]), *row[2:])
            for row in db.execute(f"SELECT * FROM {table}")
        ]
        return sorted(rows, key=lambda row: row[:2])

    def days(table: str) -> list[tuple[date, Any]]:
        rows = db.execute(f"SELECT * FROM {table} ORDER BY day")
        return [(date.fromisoformat(day), value) for day, value in rows]

    query = "SELECT name, job FROM runs JOIN sites ON sites.id = site_id ORDER BY runs.id DESC"
    name, job = db.execute(query).fetchone() or (_folder_name(db), None)
    return Site(
        name,
        job,
        facts.get("latitude"),
        facts.get("longitude"),
        zone,
        "time_zone" in facts,
        facts.get("recording"),
        periods("outages"),
        [HandCount(*row) for row in periods("hand_counts")],
        days("stock"),
        days("temperatures"),
        tuple(facts.get("length_classes_mm", ())),
        facts.get("target_mass_g"),
        facts,
    )


def site_of(reader: Reader) -> Site:
    return read_site(connection_of(reader))


def connection_of(reader: Reader) -> sqlite3.Connection:
    return reader._db


def species_named(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT species FROM passages WHERE species IS NOT NULL")]


def read_facts(db: sqlite3.Connection) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in db.execute("SELECT name, value FROM facts")}


def set_facts(db: sqlite3.Connection, facts: Mapping[str, Any]) -> None:
    """A value of None forgets the fact."""
    for name, value in facts.items():
        if value is None:
            db.execute("DELETE FROM facts WHERE name = ?", [name])
        else:
            db.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))


def rename_site(db: sqlite3.Connection, name: str) -> None:
    db.execute("UPDATE sites SET name = ? WHERE id = (SELECT site_id FROM runs ORDER BY id DESC)", [name])


def replace_table(db: sqlite3.Connection, table: str, rows: Iterable[Sequence[Any]]) -> None:
    """One of `SITE_TABLES`. Its dates and times are `date` and `datetime`."""
    db.execute(f"DELETE FROM {table}")
    for row in rows:
        cells = [cell.isoformat() if isinstance(cell, date) else cell for cell in row]
        db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(cells))})", cells)


def _folder_name(db: sqlite3.Connection) -> str:
    file = db.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'").fetchone()[0]
    return Path(file.decode(errors="backslashreplace")).parent.name
