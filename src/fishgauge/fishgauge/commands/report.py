"""`fishgauge report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import fishgauge
from fish_core.settings import declarations
from fish_report.settings import SummarySettings
from fishgauge import terminal
from fishgauge.flags import parse_flags, with_flags

app = typer.Typer()
_SETTINGS = declarations(SummarySettings)


@app.command()
@with_flags(_SETTINGS)
def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Results folders, each of one ladder or pen.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="NAME.html, or a folder. (default DIR; for several, this folder)"),
    ] = None,
    **flags: Any,
) -> None:
    """Write one web page of results that works offline, with a CSV of each table.

    Several folders get a chapter each and a table that sets them side by side.
    """
    terminal.say(f"Wrote {fishgauge.report(folders, out=out, **parse_flags(flags, _SETTINGS)).resolve()}")
