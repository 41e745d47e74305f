"""The settings of `fishgauge export-rig`. Imports stay light."""

from dataclasses import dataclass
from typing import Literal

from fish_core.errors import SettingsError
from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    format: Literal["ros", "opencv", "viame"] = setting(help="The tool to write for.")
    near_m: float = setting(1.0, unit="m", within=(0.05, 100), help="The range of the nearest fish.")
    far_m: float = setting(4.0, unit="m", within=(0.05, 100), help="The range of the furthest fish.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.near_m > self.far_m:
            raise SettingsError(f"near_m must not be above far_m, which is {self.far_m:g}. Give both.")
