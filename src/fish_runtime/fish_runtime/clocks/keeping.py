"""Gives recordings their clock times, before they are stored and after."""

import sqlite3
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from fish_core.errors import SettingsError
from fish_core.frames import NS_PER_S
from fish_core.moments import to_ns, unclear_moment, zone_named
from fish_core.settings import declarations
from fish_core.sources import Survey
from fish_runtime.clocks.cautions import clock_cautions
from fish_runtime.clocks.placing import place
from fish_runtime.clocks.plausible import latest_ns
from fish_runtime.clocks.readings import Reading
from fish_runtime.settings import ClockSettings, SiteSettings
from fish_runtime.store import site_clocks
from fish_runtime.store.site_clocks import Correction, Evidence, Placing
from fish_runtime.store.site_store import Site, connection_of, read_facts, set_facts
from fish_runtime.store.writer import Writer, storable

FACTS = tuple(name for name in declarations(ClockSettings) if name not in ("site", "start"))


class Clock(NamedTuple):
    utc_ns: int  # of the first frame
    origin: str
    resolution_ns: int


def clocks_for(
    recordings: Sequence[tuple[Path, Survey]], settings: ClockSettings, stored: Site
) -> list[Clock | None]:
    """Writes nothing. None where a recording has no clock, or may be an hour out. Checks `start`."""
    facts = {**stored.facts, **facts_in(settings)}
    sources = [
        Evidence(storable(str(path.absolute())), 0, survey.duration_ns or 0, survey.utc_ns, "recording")
        for path, survey in recordings
    ]
    corrections = _started([each.path for each in sources], settings.start, facts)
    return [
        Clock(each.utc_ns, each.origin, each.resolution_ns or NS_PER_S)
        if each and not each.is_refused and each.doubt != "repeated"
        else None
        for each in place(sources, facts, corrections)
    ]


def keep_clocks(writer: Writer, settings: SiteSettings, paths: Sequence[str] = ()) -> list[str]:
    """Store the facts that are given, place every stored source in time, and say what the user should know.

    `paths` are the stored paths of this run's inputs, which a start is for.
    """
    db = connection_of(writer)
    with writer.transaction():
        notes = keep_facts(db, facts_in(settings))
        if isinstance(settings, ClockSettings) and settings.start:
            site_clocks.set_corrections(db, _started(paths, settings.start, read_facts(db)))
        anchor_sources(db)
    return notes + clock_cautions(db)


def facts_in(settings: SiteSettings) -> dict[str, Any]:
    return {name: value for name in FACTS if (value := getattr(settings, name, None)) is not None}


def keep_facts(db: sqlite3.Connection, facts: dict[str, Any]) -> list[str]:
    """Tells of each one that replaces another."""
    earlier = read_facts(db)
    set_facts(db, facts)
    now = read_facts(db)
    return [
        f"{name} was {value}, and is now {now[name]} for all of this folder's results."
        for name, value in earlier.items()
        if name in FACTS and now.get(name, value) != value
    ]


def anchor_sources(db: sqlite3.Connection) -> None:
    """From the stored evidence alone, so the footage need not be at hand."""
    earlier = site_clocks.read_placings(db)
    placed = _placed(db, site_clocks.read_evidence(db), site_clocks.read_corrections(db))
    site_clocks.store_placings(db, (each for each in placed if earlier.get(each[0]) != each[2]))


def anchor_new_sources(writer: Writer, source_ids: Sequence[int]) -> None:
    """With their first results, so that a kill leaves none unplaced. The others are not consulted."""
    db = connection_of(writer)
    if sources := site_clocks.unplaced_evidence(db, source_ids):
        corrections = site_clocks.read_corrections(db, [each.path for each in sources.values()])
        site_clocks.store_placings(db, _placed(db, sources, corrections))


def _placed(
    db: sqlite3.Connection, sources: dict[int, Evidence], corrections: dict[str, Correction]
) -> Iterator[tuple[int, Evidence, Placing]]:
    readings = place(list(sources.values()), read_facts(db), corrections)
    return zip(sources, sources.values(), map(_placing, readings), strict=True)


def check_start(start: str, facts: dict[str, Any]) -> None:
    moment, zone = (
        datetime.fromisoformat(start),
        zone_named(facts.get("time_zone") or facts.get("recorder_zone", "UTC")),
    )
    if unclear := unclear_moment(moment, zone):
        raise SettingsError(f"start: {unclear}")
    if to_ns(moment, zone) > latest_ns():
        raise SettingsError(f"start: {moment} is in the future. Correct it, or this computer's clock.")


def _started(paths: Sequence[str], start: str | None, facts: dict[str, Any]) -> dict[str, Correction]:
    if start is None:
        return {}
    if len(paths) > 1:
        raise SettingsError(
            f"--start is the time of one recording, and there are {len(paths)}. Give them one at a time; or "
            "leave it out, and then run `fishgauge site DIR --start TIME --rest end-to-end`."
        )
    check_start(start, facts)
    return dict.fromkeys(paths, Correction(start))


def _placing(reading: Reading | None) -> Placing:
    if reading is None or reading.is_refused:
        return Placing(doubt=reading.doubt if reading else "none")
    return Placing(reading.utc_ns, reading.origin, reading.is_floating, reading.doubt)
