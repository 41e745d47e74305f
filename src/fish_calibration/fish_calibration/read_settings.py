"""The settings of every command that reads a calibration. Imports stay light."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    calibration: Path = setting(help="The rig's calibration, ours or another tool's: a file, or its folder.")
    calibration_with: Path | None = setting(
        None,
        help="The other file of a calibration that comes in two: the right camera's, or the extrinsics. "
        "Needed only if it is not found by its name.",
    )
    calibration_units: Literal["mm", "cm", "m", "in"] | None = setting(
        None, help="The unit of length in another tool's calibration, if the file leaves it in doubt."
    )
    calibration_size: tuple[int, int] | None = setting(
        None, help="The size of the pictures that were calibrated, if the file gives none or several."
    )
    binning: int = setting(
        1, within=(1, 16), help="The pictures are this many times smaller each way than those calibrated."
    )
    water: Literal["fresh", "salt"] | None = setting(
        None,
        help="The water that the rig is in now, if it was calibrated in the other. Needs a flat-port model.",
    )
