"""The settings of every command that reads a calibration. Imports stay light."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    calibration: Path = setting(help="The rig's calibration, ours or another tool's: a file, or its folder.")
    calibration_with: Path | None = setting(
        None, help="The other file of a calibration that comes in two, if its name does not tell."
    )
    calibration_units: str | None = setting(
        None,
        help="The unit of length in another tool's calibration, if in doubt: mm, cm, m or in, "
        "or a length such as 25mm if it counts the board's squares.",
    )
    calibration_size: tuple[int, int] | None = setting(
        None, help="The size of the pictures that were calibrated, if the file gives none or several."
    )
    calibration_lens: Literal["pinhole", "fisheye"] | None = setting(
        None, help="The model of an OpenCV calibration with four distortion terms, which may be either."
    )
    calibration_pixel_mm: float | None = setting(
        None, unit="mm", within=(0.0001, 0.1), help="The pixel size, for NOAA's YAML of a SeaGIS calibration."
    )
    binning: int = setting(
        1, within=(1, 16), help="The pictures are this many times smaller each way than those calibrated."
    )
    water: Literal["fresh", "salt"] | None = setting(
        None, help="The water that the rig is in now. A change needs a flat-port calibration."
    )
