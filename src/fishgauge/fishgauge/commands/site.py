"""`fishgauge site`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import fishgauge
from fishgauge import terminal
from fishgauge.flags import parse_flags, with_flags
from fishgauge.site_options import SITE_SETTINGS

app = typer.Typer()


@app.command()
@with_flags(SITE_SETTINGS)
def site(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of an earlier run.")],
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings in YAML. Flags override it.")
    ] = None,
    **flags: Any,
) -> None:
    """Show or set the facts of a site or pen, load its tables, and correct its clock.

    Nothing is recounted, and the footage is not needed.
    """
    settings = parse_flags(flags, SITE_SETTINGS)
    described = fishgauge.describe_site(folder, config=config, **settings)
    for note in described.notes:
        terminal.warn(f"Note: {note}")
    for label, text in described.rows():
        terminal.say(f"{label:<15}{text}")
    if settings.get("source"):
        for name, start, origin in described.sources:
            terminal.say(f"{start or 'no clock':<30}{origin or '':<8}{name}")
