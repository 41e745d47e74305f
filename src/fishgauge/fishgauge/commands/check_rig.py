"""fishgauge check-rig"""

from typing import Any

import typer

from fishgauge import terminal
from fishgauge.commands.calibrate import BoardInputs, Config, left_and_right, show
from fishgauge.flags import parse_flags, with_flags
from fishgauge.rig_options import CHECK_SETTINGS

app = typer.Typer()


@app.command()
@with_flags(CHECK_SETTINGS)
def check_rig(inputs: BoardInputs, config: Config = None, **flags: Any) -> None:
    """Pass or fail a calibration, from a few views of a board or the clicked ends of a bar.

    The exit status is 0 for a pass, and 1 for a fail or if some input could not be read.
    """
    settings, (left, right) = parse_flags(flags, CHECK_SETTINGS), left_and_right(inputs)
    with terminal.progress() as progress:
        from fishgauge import rig_check

        result = rig_check.check_rig(left, right, config=config, progress=progress, **settings)
    show(result.figures, result.notes, result.problems)
    for fault in result.check.faults:
        terminal.say(fault)
    raise typer.Exit(0 if result.passed and not result.problems else 1)
