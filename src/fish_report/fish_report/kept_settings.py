"""The settings of a pen's last summary or report, so that writing it again changes only what has changed.

They are in a file of their own, since a report never writes to results.db.
"""

import json
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from fish_core.errors import FishgaugeError
from fish_core.fingerprints import digest
from fish_core.settings import choose, declarations
from fish_report.settings import SummarySettings
from fish_runtime.outputs import replacing
from fish_runtime.store.site_clocks import read_effort
from fish_runtime.store.site_store import read_site

FILE_NAME = ".summary-settings"


def keep_settings(db: sqlite3.Connection, folder: Path, settings: SummarySettings) -> None:
    chosen = {name: getattr(settings, name) for name in declarations(SummarySettings)}
    if SummarySettings(**chosen) == SummarySettings() and not (folder / FILE_NAME).exists():
        return
    with replacing(folder / FILE_NAME) as draft:
        draft.write_text(json.dumps({**chosen, "stock_holds_for": _state(db)}), "ascii")


def kept_settings(db: sqlite3.Connection, folder: Path, **given: Any) -> SummarySettings:
    """Those that are given come first. A stock has no date, so it lapses with new footage or stock counts."""
    kept = SummarySettings()
    with suppress(OSError, ValueError, KeyError, FishgaugeError):
        values = json.loads((folder / FILE_NAME).read_bytes())
        lapsed = {"stock": None} if values["stock_holds_for"] != _state(db) else {}
        kept = choose(SummarySettings, values | lapsed)
    return choose(
        SummarySettings, vars(kept) | {name: each for name, each in given.items() if each is not None}
    )


def _state(db: sqlite3.Connection) -> str:
    effort = read_effort(db)
    return digest([f"{(effort[:, 2] - effort[:, 1]).sum()} {read_site(db).stock}".encode()])
