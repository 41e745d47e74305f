"""The settings of `fishgauge train-shape`. Imports stay light."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    species: str | None = setting(None, help="A name to keep in the model. By default, the model file's.")
    anchors: Path | None = setting(
        None,
        help="A CSV with a row for each fish, and the numbers of its points in the columns snout, fork, "
        "caudal_dorsal, caudal_ventral or eye.",
    )
    order: str | None = setting(
        None, help="The numbers of the points that go round the outline, as 1,8,9,2, if not all do in turn."
    )
    y_axis: Literal["up", "down"] | None = setting(
        None,
        help="Which way y runs, for upright fish. By default: up in TPS, down in COCO and stereo pixels, "
        "and otherwise judged from the fish.",
    )
