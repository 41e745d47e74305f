"""fishgauge calibrate"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from fish_core.errors import SettingsError
from fishgauge import terminal
from fishgauge.flags import parse_flags, with_flags
from fishgauge.rig_options import CALIBRATE_SETTINGS

BoardInputs = Annotated[
    list[str],
    typer.Argument(
        metavar="LEFT [RIGHT]",
        help="Each camera's video, image folder or quoted pattern; or one bag, side-by-side video or CSV.",
    ),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Settings in YAML. Flags override it.")]

app = typer.Typer()


@app.command()
@with_flags(CALIBRATE_SETTINGS)
def calibrate(
    inputs: BoardInputs,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The rig file to write. A report goes beside it.")
    ],
    config: Config = None,
    **flags: Any,
) -> None:
    """Calibrate a stereo rig, or one camera, from views of a board.

    A calibration that the views cannot pin down is refused, with the views to add.
    """
    settings, (left, right) = parse_flags(flags, CALIBRATE_SETTINGS), left_and_right(inputs)
    with terminal.progress() as progress:
        from fishgauge import calibrating

        result = calibrating.calibrate(left, right, out=out, config=config, progress=progress, **settings)
    show(
        {**result.figures, "Rig file": str(result.out), "Report": str(result.report)},
        result.notes,
        result.problems,
    )
    raise typer.Exit(terminal.INCOMPLETE if result.problems else 0)


def left_and_right(inputs: list[str]) -> tuple[str, str | None]:
    if len(inputs) > 2:
        raise SettingsError(
            f'There are {len(inputs)} inputs, for two cameras. Put a pattern in quotes, as in "left*.jpg".'
        )
    return inputs[0], inputs[1] if inputs[1:] else None


def show(figures: Mapping[str, str], notes: Sequence[str], problems: Sequence[str]) -> None:
    for line in (*(f"Note: {note}" for note in notes), *(f"Problem: {problem}" for problem in problems)):
        terminal.warn(line)
    for label, text in figures.items():
        terminal.say(f"{label:<15}{text}")
