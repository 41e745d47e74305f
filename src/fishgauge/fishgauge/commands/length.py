"""fishgauge length"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fishgauge import terminal
from fishgauge.flags import parse_flags, with_flags
from fishgauge.rig_options import LENGTH_SETTINGS

app = typer.Typer()


@app.command()
@with_flags(LENGTH_SETTINGS)
def length(
    points: Annotated[
        Path,
        typer.Argument(
            metavar="POINTS",
            help="A CSV with snout_left_x, snout_left_y, snout_right_x, snout_right_y; likewise for tail.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The CSV to write: your rows, with their lengths.")
    ],
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings in YAML. Flags override it.")
    ] = None,
    **flags: Any,
) -> None:
    """Measure fish whose snout and tail were clicked in both pictures."""
    from fishgauge import clicked_lengths

    result = clicked_lengths.length(points, out=out, config=config, **parse_flags(flags, LENGTH_SETTINGS))
    for note in result.notes:
        terminal.warn(f"Note: {note}")
    rows, refused = len(result.lengths.refusals), result.refused
    terminal.say(f"{'Calibration':<15}{result.calibration}")
    terminal.say(f"{'Measured':<15}{rows - refused.total()} of {rows}")
    for reason, count in refused.most_common():
        terminal.say(f"{'No length':<15}{count}: {reason}")
    terminal.say(f"{'Results':<15}{out}")
    raise typer.Exit(1 if refused.total() == rows else 0)
