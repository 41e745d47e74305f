"""How a calibration is solved."""

from dataclasses import dataclass
from typing import Literal

from fish_core.errors import SettingsError
from fish_core.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class SolveSettings(Settings):
    solver: str = setting("bundle", help="bundle, tsai (Tsai's two-stage method), or another package's.")
    model: Literal["auto", "pinhole", "fisheye", "flat_port"] = setting(
        "auto", help="The camera model. auto takes the simplest that does well on views left out of the fit."
    )
    water: Literal["unknown", "fresh", "salt", "air"] = setting(
        "unknown", help="What the board was filmed in. Needed to use the calibration in other water later."
    )
    glass_mm: float = setting(
        10.0,
        unit="mm",
        within=(0, 200),
        help="A flat port's thickness. Its fitted distance hides an error here.",
    )
    glass_index: float = setting(
        1.49, within=(1, 2.5), help="A flat port's refractive index. Acrylic's is 1.49."
    )
    max_length_error_percent: float = setting(
        1.0,
        unit="%",
        within=(0.001, 100),
        help="Refuse a calibration whose expected length error, at the board's ranges, is greater.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model == "flat_port" and self.water == "air":
            raise SettingsError("A flat port cannot be calibrated in air. Film the board in the water.")
