"""A workbook: the report's tables, then every fish and every edit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fish_core.frames import NS_PER_S
from fish_core.moments import from_ns
from fish_report.exports.job import ExportJob, Part
from fish_report.exports.workbook import Sheet, write_workbook
from fish_report.kept_settings import kept_settings
from fish_report.ledger import DIRECTIONS, NO_CLOCK, REJECTED, STATES, PenLedger
from fish_report.page import Chapter, Figure, Table

Columns = Mapping[str, Sequence[Any]]

_CHUNK = 10_000
_AS_OUR_OWN = "reviewed-passages"  # the report's table that says what the sheet of passages does


def parts(job: ExportJob) -> list[Part]:
    return [Part(job.ledger.site.name, partial(write_workbook, _sheets(job)))]


def _sheets(job: ExportJob) -> Iterator[Sheet]:
    ledger = job.ledger
    if isinstance(ledger, PenLedger):
        from fish_report.pen import pen_chapter

        chapter, title = pen_chapter(job.db, ledger.folder, kept_settings(job.db, ledger.folder)), "Fish"
        left_out = ledger.rows["state"] == REJECTED
    else:
        from fish_report.ladder.chapter import ladder_chapter

        chapter, title = ladder_chapter(job.db, ledger.folder)[0], "Passages"
        left_out = ledger.rows["direction"] == 0
    yield Sheet("Summary", ("item", "value", "detail"), _summary(job, chapter))
    for name, rows in ((title, ledger.counted()), ("Not counted", ledger.rows[left_out])):
        yield Sheet(name, list(_columns(job, rows[:0])), _rows(job, job.in_order(rows)))
    yield Sheet("Edits", _EDIT_COLUMNS, _edits(job))
    for table in _tables(chapter):
        yield Sheet(re.sub("[_-]", " ", table.name).capitalize(), table.columns, table.rows)


def _tables(chapter: Chapter) -> list[Table]:
    items = (item for section in chapter.sections for item in section.items)
    return [item for item in items if isinstance(item, Table) and item.name != _AS_OUR_OWN]


def _summary(job: ExportJob, chapter: Chapter) -> Iterator[Sequence[Any]]:
    site = job.ledger.site
    yield "Site", site.name, chapter.subtitle
    yield "Latitude", site.latitude, None
    yield "Longitude", site.longitude, None
    yield "Time zone", str(site.zone) if site.zone_stated else "not stated", None
    for item in (item for section in chapter.sections for item in section.items):
        if not isinstance(item, str):
            yield from (each for each in item if isinstance(each, Figure))
    yield from (("Caution", None, caution) for caution in chapter.cautions)
    yield from (("Table", table.title, table.note) for table in _tables(chapter) if table.note)
    yield from (("Version", name, version) for name, version in job.ledger.versions.items())


def _rows(job: ExportJob, rows: NDArray[np.void]) -> Iterator[Sequence[Any]]:
    for start in range(0, len(rows), _CHUNK):
        yield from zip(*_columns(job, rows[start : start + _CHUNK]).values(), strict=True)


def _columns(job: ExportJob, rows: NDArray[np.void]) -> Columns:
    ledger = job.ledger
    sources = [ledger.sources[each] for each in rows["source_id"].tolist()]
    moments = [_moment(job, *each) for each in rows[["source_id", "utc_ns"]].tolist()]
    return {
        "source": [each.name for each in sources],
        "track_id": [each if each >= 0 else None for each in rows["track_id"].tolist()],
        "frame": rows["frame"].tolist(),
        "time_s": _rounded(rows["time_ns"] / NS_PER_S, 3),
        "clock_time": moments,
        "utc_offset": [each and each.isoformat(timespec="seconds")[19:] for each in moments],
        **(_of_fish(ledger, rows) if isinstance(ledger, PenLedger) else _of_passages(rows)),
        "species": [job.species_of(each) for each in rows["species"].tolist()],
        "review": [STATES[each] for each in rows["state"].tolist()],
        "x_px": _rounded(rows["x_px"], 1),
        "y_px": _rounded(rows["y_px"], 1),
    }


def _of_passages(rows: NDArray[np.void]) -> Columns:
    return {
        "direction": [DIRECTIONS.get(each) for each in rows["direction"].tolist()],
        "machine_direction": [DIRECTIONS.get(each) for each in rows["machine"].tolist()],
        "confidence": _rounded(rows["confidence"], 3),
        "length_px": _rounded(rows["length_px"], 1),
        "speed_px_s": _rounded(rows["speed_px_s"], 1),
        "length_mm": _rounded(1000 * rows["length_px"] * rows["metres_per_px"], 1),
        "speed_mm_s": _rounded(1000 * rows["speed_px_s"] * rows["metres_per_px"], 1),
    }


def _of_fish(ledger: PenLedger, rows: NDArray[np.void]) -> Columns:
    lengths = ("fork_length", "standard_length", "body_depth")
    return {
        **{f"{name}_mm": _rounded(1000 * rows[name], 1) for name in lengths},
        "mass_g": _rounded(1000 * rows["mass"], 1),
        "range_mm": _rounded(1000 * rows["range_m"], 0),
        "chance": _rounded(rows["chance"], 3),
        "rig_depth_m": _rounded(rows["depth_m"], 2),
        "sampling": [ledger.samplings[each] if each >= 0 else None for each in rows["sampling"].tolist()],
        "by_hand": rows["by_hand"].tolist(),
    }


_EDIT_COLUMNS = (
    *("edit", "who", "when_utc", "action", "source", "frame", "time_s", "x_px", "y_px", "direction"),
    *("species", "note", "undoes", "status"),
)


def _edits(job: ExportJob) -> Iterator[Sequence[Any]]:
    ledger = job.ledger
    statuses = dict.fromkeys(ledger.undone, "undone") | {each.id: "unmatched" for each in ledger.unmatched}
    for number, who, when_ns, edit, path, _ in ledger.edits:
        source = ledger.sources[edit.source_id].name if edit.source_id in ledger.sources else path
        place = edit.frame, round(edit.time_ns / NS_PER_S, 3), round(edit.x_px, 1), round(edit.y_px, 1)
        said = edit.direction, edit.species, edit.note, edit.undoes
        yield (
            number,
            who,
            from_ns(when_ns),
            edit.action,
            source,
            *place,
            *said,
            statuses.get(number, "applied"),
        )


def _moment(job: ExportJob, source_id: int, utc_ns: int) -> datetime | None:
    if utc_ns == NO_CLOCK:
        return None
    moment = from_ns(utc_ns, job.ledger.site.zone)
    return moment.replace(tzinfo=None) if source_id in job.ledger.clocks.floating else moment


def _rounded(values: NDArray[np.float64], digits: int) -> list[float]:
    return list(values.round(digits).tolist())
