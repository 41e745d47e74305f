"""What a user can set about a pen's summary. None of it changes a stored result. Imports stay light."""

from dataclasses import dataclass
from typing import Literal

from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class GuttingSettings(Settings):
    gutted_share: float = setting(
        0.83, within=(0.3, 1), help="Head-on gutted weight as a share of live weight."
    )


@dataclass(frozen=True, kw_only=True)
class SummarySettings(GuttingSettings):
    stock: int | None = setting(
        None, unit="fish", within=(1, 1e9), help="How many fish the pen holds, to give its biomass."
    )
    classes: Literal["live", "gutted"] = setting("live", help="The weight that the classes are of.")
    class_width_g: float = setting(
        1000.0, unit="g", within=(1, 100_000), help="There are ten classes this wide, the last with no top."
    )
