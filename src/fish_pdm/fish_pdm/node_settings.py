"""What a user can set about the sizer node."""

from dataclasses import dataclass
from pathlib import Path

from fish_calibration.read_settings import ReadSettings
from fish_camera.stereo_settings import PairingSettings
from fish_core.settings import setting
from fish_pdm.mass.settings import MassSettings
from fish_pdm.settings import SizeSettings
from fish_runtime.node_settings import KeepSettings
from fish_runtime.settings import SamplingSettings, ThreadSettings


@dataclass(frozen=True, kw_only=True)
class LivePenSettings(PairingSettings, SamplingSettings, KeepSettings):
    marker_frame: str = setting(
        "rig", help="The frame of the markers: at the left camera, with x ahead, y to the left and z up."
    )


@dataclass(frozen=True, kw_only=True)
class SizerSettings(LivePenSettings, SizeSettings, MassSettings, ReadSettings, ThreadSettings):
    calibration: Path | None = setting(  # type: ignore[assignment]
        None, help="The rig's calibration, ours or another tool's. By default, what the driver serves."
    )
