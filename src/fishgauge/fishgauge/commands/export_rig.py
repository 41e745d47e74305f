"""fishgauge export-rig"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fishgauge import terminal
from fishgauge.flags import parse_flags, with_flags
from fishgauge.rig_options import EXPORT_SETTINGS

app = typer.Typer()


@app.command()
@with_flags(EXPORT_SETTINGS)
def export_rig(
    out: Annotated[
        Path,
        typer.Option(metavar="PATH", help="A folder for ros, a .yml or .xml for opencv, a .json for viame."),
    ],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False,
    **flags: Any,
) -> None:
    """Write a calibration for ROS, OpenCV or VIAME, and say what that costs in length."""
    from fishgauge import rig_export

    result = rig_export.export_rig(out=out, overwrite=overwrite, **parse_flags(flags, EXPORT_SETTINGS))
    for note in result.notes:
        terminal.warn(f"Note: {note}")
    terminal.say(f"Read {result.source}. Wrote {' and '.join(map(str, result.paths))}.")
    terminal.say(str(result.approximation))
