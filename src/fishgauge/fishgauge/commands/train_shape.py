"""fishgauge train-shape"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fishgauge import terminal
from fishgauge.flags import parse_flags, with_flags
from fishgauge.model_options import TRAIN_SETTINGS

app = typer.Typer()


@app.command()
@with_flags(TRAIN_SETTINGS)
def train_shape(
    landmarks: Annotated[
        Path,
        typer.Argument(
            metavar="LANDMARKS",
            help="Points round ten or more fish: TPS, COCO keypoints (.json), or a CSV with id, x, y and "
            "perhaps z. With --calibration, a CSV with id, left_x, left_y, right_x, right_y.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model to write, as NAME.npz.")],
    **flags: Any,
) -> None:
    """Learn a species' shape from outlines or landmarks, and draw its modes."""
    from fish_pdm.dimensions import dimensions_of
    from fishgauge import shape_training

    result = shape_training.train_shape(landmarks, out=out, **parse_flags(flags, TRAIN_SETTINGS))
    mean = dimensions_of(result.model.profile, result.model.profile_modes, result.model)
    for note in result.notes:
        terminal.warn(f"Note: {note}")
    rows = {
        "Fish": result.model.specimens,
        "Standard length": "{:.3f} fork lengths, sd {:.3f}".format(*mean.standard_length),
        "Body depth": "{:.3f} fork lengths, sd {:.3f}".format(*mean.body_depth),
        "Picture": result.picture,
        "Model": f"{out} (give it to `measure` as --shape)",
    }
    for label, value in rows.items():
        terminal.say(f"{label:<17}{value}")
