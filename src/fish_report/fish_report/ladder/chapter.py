"""A ladder's chapter, and the table that sets several ladders side by side."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fish_report.ladder import words
from fish_report.ladder.agreement import agreement_section
from fish_report.ladder.behaviour import behaviour_section
from fish_report.ladder.counts import counts_section, season_table
from fish_report.ladder.expansion import LEAST_SHARE
from fish_report.ladder.groups import groups_section
from fish_report.ladder.headline import cautions, is_expanded, opening
from fish_report.ladder.provenance import provenance
from fish_report.ladder.recordings import recordings_section, unclocked_section
from fish_report.ladder.reviewed import review_section
from fish_report.ladder.season import Season
from fish_report.ladder.timing import run_timing, time_of_day_section, timing_section
from fish_report.page import Chapter, Section, Table
from fish_report.sampled import sampled_totals
from fish_runtime.store.season_rows import problems

_MODES = {
    None: "recording mode not declared",
    "continuous": "continuous recording",
    "scheduled": "scheduled recording",
    "triggered": "motion-triggered recording",
}
_TRIGGERED = (
    "The gaps between triggered clips count as watched, apart from the listed outages and any gap with "
    "footage in it that was not counted."
)
_EXPANSION = (
    "Each day's count is divided by the share of a normal day's fish that pass in the time watched. "
    f"If that is under {LEAST_SHARE:.0%} of the usual, the day is filled from those nearby. "
    "The interval is measured by "
    "laying each outage over days that were watched, and by the scatter within and between sampled hours. It "
    "covers the time not watched, and not the counter's own mistakes: review and hand counts measure those."
)


class Overview(NamedTuple):
    """A ladder's row beside the others."""

    site: str
    folder: str
    first_day: Any = None
    last_day: Any = None
    watched_h: float = 0
    up_seen: int | None = None
    down_seen: int | None = None
    net_seen: int | None = None
    net_expanded: int | None = None
    low: int | None = None
    high: int | None = None
    peak_day: Any = None
    cautions: int = 0


def ladder_chapter(db: sqlite3.Connection, folder: Path) -> tuple[Chapter, Overview]:
    season = Season(db, folder)
    site, line, ledger = season.site, season.timeline, season.ledger
    if not ledger.sources:
        text = "Nothing has been counted or measured in this folder yet. That is not a count of zero."
        return Chapter(site.name, "No results", [], [Section("", [text])]), Overview(site.name, str(folder))
    sampled, damaged = sampled_totals(db, ledger), problems(db)
    unclocked = unclocked_section(season)
    if unclocked and not line:
        unclocked = unclocked._replace(items=[*unclocked.items, season_table(season)])
    has_run = season.clocked.any()
    method = [_TRIGGERED] * (site.recording == "triggered") + [_EXPANSION] * is_expanded(season)
    sections = [
        opening(season, sampled),
        counts_section(season, line) if line else None,
        unclocked,
        timing_section(season, line) if line and has_run else None,
        time_of_day_section(season, line) if line and has_run and line.days[1:] else None,
        groups_section(season),
        behaviour_section(db, season),
        agreement_section(season),
        review_section(db, season, sampled),
        recordings_section(season, damaged),
        provenance(db, site, ledger.settings, ledger.versions, *method),
    ]
    notes = list(cautions(db, folder, season, damaged))
    chapter = Chapter(site.name, _subtitle(season), notes, [each for each in sections if each])
    return chapter, _overview(season, folder, len(notes))


def side_by_side(ladders: Sequence[Overview]) -> Chapter:
    note = (
        "They are not added up: one fish may pass several ladders, and their dates and effort differ. "
        "Low and high are the ends of the 95% interval. Each ladder's chapter has its cautions."
    )
    table = Table("ladders", "Side by side", Overview._fields, ladders, note)
    return Chapter("Ladders", f"{len(ladders)} folders, each on its own", [], [Section("", [table])])


def _subtitle(season: Season) -> str:
    site, line = season.site, season.timeline
    parts = ["Fish ladder"]
    if site.latitude is not None and site.longitude is not None:
        parts.append(f"{site.latitude:.4f}°, {site.longitude:.4f}°")
    if line:
        parts += [words.dates(line.days[0], line.days[-1]), season.zone_text, _MODES[site.recording]]
    else:
        parts.append("no clock: times are into each recording")
    return " · ".join(parts)


def _overview(season: Season, folder: Path, cautions: int) -> Overview:
    line, expansion, timing = season.timeline, season.all.expansion, run_timing(season, season.all, 0)
    seen = season.all.seen if season.has_count else [None] * 3
    return Overview._make(
        [
            season.site.name,
            str(folder),
            *((line.days[0], line.days[-1]) if line else (None, None)),
            round(words.minutes(season.watched_ns) / 60, 2),
            *seen,
            *words.cells(expansion.season[2] if expansion else None),
            timing and timing.peak,
            cautions,
        ]
    )
