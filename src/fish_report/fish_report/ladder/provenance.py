"""Where the clock came from, and the settings and versions behind the results."""

import sqlite3
from collections.abc import Mapping
from typing import Any

from fish_report.ladder import words
from fish_report.page import Item, Section, Table
from fish_runtime.clocks import clock_origins
from fish_runtime.store.site_store import Site


def provenance(
    db: sqlite3.Connection, site: Site, settings: Mapping[str, Any], versions: Mapping[str, str], *method: str
) -> Section:
    """`method` is paragraphs to go first."""
    origins = [f"{origin} ({words.some(sources, 'source')})" for origin, sources in clock_origins(db).items()]
    zone = f"Times are in {site.zone}." if site.zone_stated else "The time zone was not stated."
    items: list[Item] = [
        *method,
        f"Clock times are from {'; '.join(origins)}. {zone}" if origins else "No footage has a clock time.",
    ]
    rows = [
        [kind, name, " ".join(map(str, value)) if isinstance(value, list) else str(value)]
        for kind, values in (("site", site.facts), ("setting", settings), ("version", versions))
        for name, value in values.items()
        if value not in (None, [])
    ]
    note = "Of the latest run. Settings that were not set are left out."
    items.append(Table("settings", "Settings and versions", ["kind", "name", "value"], rows, note))
    return Section("How this was made", items)
